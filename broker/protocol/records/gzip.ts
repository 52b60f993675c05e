import { promisify } from 'node:util';
import { createGunzip, gunzipSync, gzipSync, gzip as gzipWithCallback } from 'node:zlib';
import { decompressByStream } from './bounded-stream.ts';
import { type Codec, ifOverBound } from './codec.ts';

const gzipOffLoop = promisify(gzipWithCallback);

export const gzip: Codec = {
  compress: (plain) => gzipSync(plain),
  compressOffLoop: (plain, level) => gzipOffLoop(plain, { level }),
  decompress(packed, maxBytes): Buffer | undefined {
    try {
      return gunzipSync(packed, { maxOutputLength: maxBytes });
    } catch (error) {
      return ifOverBound(error);
    }
  },
  decompressOffLoop: (packed, maxBytes) => decompressByStream(createGunzip, packed, maxBytes),
};
