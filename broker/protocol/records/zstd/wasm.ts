// The reference zstd as WebAssembly, for installations without zstd-napi.
import { inGrowingRoom } from '../codec.ts';
import type { ZstdLibrary } from './library.ts';

/**
 * A frame that holds nothing and does not state its size. The package allocates whatever size the first frame claims,
 * and takes the caller's only if there is no claim. With this frame in front, the caller's size bounds the output.
 */
const EMPTY_FRAME = Buffer.from('28b52ffd0000010000', 'hex');
/** How the package reports ZSTD_error_dstSize_tooSmall. */
const TARGET_TOO_SMALL = /code -70$/;
/** The package does not notice that its 2 GiB of memory have run out. */
const MAX_ROOM_BYTES = 2 ** 30;

const asBuffer = ({ buffer, byteOffset, length }: Uint8Array): Buffer => Buffer.from(buffer, byteOffset, length);

/** Call it once in a thread. */
export async function loadWasm(): Promise<ZstdLibrary> {
  const wasm = await import('@bokuweb/zstd-wasm');
  await wasm.init();

  function decompress(packed: Buffer, maxBytes: number): Buffer | undefined {
    const frames = Buffer.concat([EMPTY_FRAME, packed]);
    return inGrowingRoom(maxBytes, (room) => {
      if (room > MAX_ROOM_BYTES) throw new Error('zstd is out of memory');
      try {
        return asBuffer(wasm.decompress(frames, { defaultHeapSize: room }));
      } catch (error) {
        const { message } = error as Error;
        if (TARGET_TOO_SMALL.test(message)) return undefined;
        throw new Error(message.replace('Failed to compress with code -', 'zstd error '));
      }
    });
  }

  return { compress: (plain, level) => asBuffer(wasm.compress(plain, level)), decompress, decompressLarge: decompress };
}
