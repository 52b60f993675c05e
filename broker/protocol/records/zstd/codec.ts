// Node's own zstd is not used: Node 20 has none, and a call costs some 20 µs more than one of zstd-napi.
import type { Codec } from '../codec.ts';
import type { ZstdLibrary } from './library.ts';
import { loadNative } from './native.ts';
import { runOnThread } from './thread-pool.ts';
import { loadWasm } from './wasm.ts';

let library: ZstdLibrary | undefined;
let loading: Promise<void> | undefined;

/** The native build is there as soon as this returns. WebAssembly is there once the promise resolves. */
export function loadZstd(): Promise<void> {
  loading ??= load();
  return loading;
}

async function load(): Promise<void> {
  library = loadNative() ?? (await loadWasm());
}

function libraryIfLoaded(): ZstdLibrary | undefined {
  // A failure is reported to the next job off the loop, which awaits the same promise.
  if (library === undefined) loadZstd().catch(() => undefined);
  return library;
}

/**
 * While WebAssembly loads, `decompress` gives undefined, which sends a broker's batch off the loop. Call `compress`
 * only after a batch has been decompressed, or after `loadZstd`.
 */
export const zstd: Codec = {
  compress(plain): Buffer {
    const loaded = libraryIfLoaded();
    if (loaded === undefined) throw new Error('zstd has not been loaded yet');
    return loaded.compress(plain);
  },
  compressOffLoop: (plain, level) => runOnThread(plain, { level }) as Promise<Buffer>,
  decompress: (packed, maxBytes) => libraryIfLoaded()?.decompress(packed, maxBytes),
  async decompressOffLoop(packed, maxBytes): Promise<Buffer | undefined> {
    await loadZstd();
    return runOnThread(packed, { maxBytes });
  },
};
