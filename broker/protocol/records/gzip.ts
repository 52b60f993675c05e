import { promisify } from 'node:util';
import { gunzip, gunzipSync, gzipSync, gzip as gzipWithCallback } from 'node:zlib';
import { type Codec, ifOverBound } from './codec.ts';

const gzipOffLoop = promisify(gzipWithCallback);
const gunzipOffLoop = promisify(gunzip);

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
  decompressOffLoop: (packed, maxBytes) =>
    gunzipOffLoop(packed, { maxOutputLength: maxBytes, chunkSize: 256 * 1024 }).catch(ifOverBound),
};
