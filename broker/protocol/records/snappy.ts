import { freeNow } from '../../addon/free-now.ts';
import { type Codec, joined, lazyLibrary } from './codec.ts';

const library = lazyLibrary<typeof import('snappy')>('snappy');

/** Java's producer frames its blocks: this mark, two versions, then each block after its length. Others send one bare block. */
const JAVA_MARK = Buffer.from('\x82SNAPPY\0', 'latin1');
const JAVA_HEADER_BYTES = 16;
const MAX_BLOCKS = 65_536;

function blocksOf(packed: Buffer): Buffer[] {
  if (!JAVA_MARK.equals(packed.subarray(0, JAVA_MARK.length))) return [packed];
  const blocks: Buffer[] = [];
  for (let at = JAVA_HEADER_BYTES; at < packed.length; ) {
    const end = at + 4 + packed.readUInt32BE(at);
    if (end > packed.length) throw new Error('a block is cut off');
    if (blocks.push(packed.subarray(at + 4, end)) > MAX_BLOCKS) throw new Error(`it has over ${MAX_BLOCKS} blocks`);
    at = end;
  }
  return blocks;
}

/** The library allocates whatever a block declares, so that is read first. */
function declaredBytes(block: Buffer): number {
  let bytes = 0;
  for (let at = 0; at < 5; at++) {
    const byte = block.readUInt8(at);
    bytes += (byte & 0x7f) * 128 ** at;
    if (byte < 0x80) return bytes;
  }
  throw new Error('a block declares no valid length');
}

function totalBytes(blocks: readonly Buffer[]): number {
  return blocks.reduce((sum, block) => sum + declaredBytes(block), 0);
}

function blocksWithin(packed: Buffer, maxBytes: number): Buffer[] | undefined {
  const blocks = blocksOf(packed);
  return totalBytes(blocks) <= maxBytes ? blocks : undefined;
}

export const snappy: Codec = {
  compress: (plain) => library().compressSync(plain),
  compressOffLoop: (plain) => library().compress(plain),
  decompress(packed, maxBytes): Buffer | undefined {
    const blocks = blocksWithin(packed, maxBytes);
    return blocks && joined(blocks.map((block) => library().uncompressSync(block) as Buffer));
  },
  async decompressOffLoop(packed, maxBytes): Promise<Buffer | undefined> {
    const blocks = blocksWithin(packed, maxBytes);
    if (!blocks) return undefined;
    if (blocks.length === 1) return (await library().uncompress(blocks[0] as Buffer)) as Buffer;
    const plain = Buffer.allocUnsafeSlow(totalBytes(blocks));
    let end = 0;
    for (const block of blocks) {
      const part = (await library().uncompress(block)) as Buffer;
      end += part.copy(plain, end);
      freeNow(part.buffer);
    }
    return plain.subarray(0, end);
  },
};
