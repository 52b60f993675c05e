// zstd-napi, through its documented low-level API. It is optional, since it must be compiled or downloaded as it installs.
import { inGrowingRoom, lazyLibrary } from '../codec.ts';
import type { ZstdLibrary } from './library.ts';

// Not the package's own types, because the sources must also build where it is not installed.
interface HighLevel {
  compress(plain: Buffer, options?: { compressionLevel: number }): Buffer;
}
interface Context {
  decompress(target: Buffer, packed: Buffer): number;
  decompressStream(target: Buffer, packed: Buffer): [hint: number, producedBytes: number, consumedBytes: number];
  reset(directive: number): void;
}
interface LowLevel {
  DCtx: new () => Context;
  ResetDirective: { sessionOnly: number };
}

const highLevel = lazyLibrary<HighLevel>('zstd-napi');
const lowLevel = lazyLibrary<LowLevel>('zstd-napi/binding.js');

/** Output beyond this is first only counted, so that a batch which proves too large has cost time but no memory. */
const UNCOUNTED_BYTES = 8 * 1024 * 1024;

let ownContext: Context | undefined;
let scratch = Buffer.alloc(0);

function context(): Context {
  ownContext ??= new (lowLevel().DCtx)();
  return ownContext;
}

function scratchOf(bytes: number): Buffer {
  if (scratch.length < bytes) scratch = Buffer.allocUnsafeSlow(bytes);
  return scratch.subarray(0, bytes);
}

function decompressInto(target: Buffer, packed: Buffer): Buffer | undefined {
  try {
    return target.subarray(0, context().decompress(target, packed));
  } catch (error) {
    if (/buffer is too small/i.test((error as Error).message)) return undefined;
    throw error;
  }
}

/** Stops once it has passed `maxBytes`. It does not notice that the input is cut off. */
function countOutput(packed: Buffer, maxBytes: number): number {
  const target = scratchOf(UNCOUNTED_BYTES);
  context().reset(lowLevel().ResetDirective.sessionOnly);
  let [bytes, rest] = [0, packed];
  while (bytes <= maxBytes) {
    const [, producedBytes, consumedBytes] = context().decompressStream(target, rest);
    if (producedBytes === 0 && consumedBytes === 0) break;
    bytes += producedBytes;
    rest = rest.subarray(consumedBytes);
  }
  return bytes;
}

const native: ZstdLibrary = {
  compress: (plain, level) =>
    highLevel().compress(plain, level === undefined ? undefined : { compressionLevel: level }),
  decompress: (packed, maxBytes) => inGrowingRoom(maxBytes, (room) => decompressInto(scratchOf(room), packed)),
  decompressLarge(packed, maxBytes): Buffer | undefined {
    const plain = decompressInto(scratchOf(Math.min(maxBytes, UNCOUNTED_BYTES)), packed);
    if (plain !== undefined) return Buffer.from(plain);
    const bytes = countOutput(packed, maxBytes);
    return bytes > maxBytes ? undefined : decompressInto(Buffer.allocUnsafeSlow(bytes), packed);
  },
};

/** Undefined where the package is not installed, or not compiled. */
export function loadNative(): ZstdLibrary | undefined {
  try {
    lowLevel();
    return native;
  } catch {
    return undefined;
  }
}
