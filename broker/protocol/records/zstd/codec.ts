import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { decompressByStream, type OpenStream } from './bounded-stream.ts';
import { type Codec, inGrowingRoom, joined, lazyLibrary } from './codec.ts';
import { portableZstd } from './portable-zstd.ts';

// Not the library's own types, because the sources must also build where it is not installed.
interface Library {
  compress(plain: Buffer, options?: { compressionLevel: number }): Buffer;
}
interface Binding {
  DCtx: new () => { decompress(target: Buffer, packed: Buffer): number };
  findFrameCompressedSize(packed: Buffer): number;
}

const library = lazyLibrary<Library>('zstd-napi');
const binding = lazyLibrary<Binding>('zstd-napi/binding.js');
/** Node has zstd from 22.15 on. Unlike the library it works off the loop, but it accepts a frame that is cut off. */
const { zstdCompress: nodeCompress, createZstdDecompress: nodeDecompress } = zlib as {
  zstdCompress?: (plain: Buffer, options: object, done: zlib.CompressCallback) => void;
  createZstdDecompress?: OpenStream;
};
const LEVEL_PARAMETER = 100;

let context: InstanceType<Binding['DCtx']> | undefined;
let scratch = Buffer.alloc(0);

function decompressInto(target: Buffer, packed: Buffer): Buffer | undefined {
  context ??= new (binding().DCtx)();
  try {
    return target.subarray(0, context.decompress(target, packed));
  } catch (error) {
    if (/buffer is too small/i.test((error as Error).message)) return undefined;
    throw error;
  }
}

const nativeZstd: Codec = {
  compress: (plain) => library().compress(plain),
  async compressOffLoop(plain, level = 3): Promise<Buffer> {
    if (!nodeCompress) return library().compress(plain, { compressionLevel: level });
    // With its size known, a small input does not cost the whole window of a high level.
    return promisify(nodeCompress)(plain, { params: { [LEVEL_PARAMETER]: level }, pledgedSrcSize: plain.length });
  },
  decompress: (packed, maxBytes) =>
    inGrowingRoom(maxBytes, (room) => {
      if (scratch.length < room) scratch = Buffer.allocUnsafeSlow(room);
      return decompressInto(scratch.subarray(0, room), packed);
    }),
  async decompressOffLoop(packed, maxBytes): Promise<Buffer | undefined> {
    if (!nodeDecompress) return inGrowingRoom(maxBytes, (room) => decompressInto(Buffer.allocUnsafeSlow(room), packed));
    const parts: Buffer[] = [];
    let bytes = 0;
    for (let rest = packed; rest.length > 0; ) {
      const frame = rest.subarray(0, binding().findFrameCompressedSize(rest));
      const part = await decompressByStream(nodeDecompress, frame, maxBytes - bytes);
      if (!part) return undefined;
      // A copy, because a small part would pin a whole chunk.
      parts.push(frame.length < packed.length ? Buffer.from(part) : part);
      bytes += part.length;
      rest = rest.subarray(frame.length);
    }
    return joined(parts);
  },
};

let chosen: Codec | undefined;

/** zstd-napi is optional, since it must be compiled or downloaded as it installs. */
function available(): Codec {
  if (chosen) return chosen;
  try {
    binding();
    chosen = nativeZstd;
  } catch {
    chosen = portableZstd;
  }
  return chosen;
}

export const zstd: Codec = {
  compress: (plain) => available().compress(plain),
  compressOffLoop: (plain, level) => available().compressOffLoop(plain, level),
  decompress: (packed, maxBytes) => available().decompress(packed, maxBytes),
  decompressOffLoop: (packed, maxBytes) => available().decompressOffLoop(packed, maxBytes),
};
