// The client's zstd needs Node 22.15. The broker's works on Node 20, and bounds what a batch may expand to.
import { compressionsAlgorithms } from '@platformatic/kafka';
import { MAX_DECOMPRESSED_BYTES } from '../../broker/protocol/records/compression.ts';
import { zstd } from '../../broker/protocol/records/zstd.ts';

Object.assign(compressionsAlgorithms.zstd, {
  compressSync: (plain: Buffer) => zstd.compress(plain),
  decompressSync(packed: Buffer): Buffer {
    const plain = zstd.decompress(packed, MAX_DECOMPRESSED_BYTES);
    if (plain === undefined) throw new Error(`a batch expands to more than ${MAX_DECOMPRESSED_BYTES} bytes`);
    // The codec reuses its buffer.
    return Buffer.from(plain);
  },
});
