import { type Codec, lazyLibrary } from './codec.ts';

const library = lazyLibrary<typeof import('lz4-napi')>('lz4-napi');

const FRAME_MARK = 0x184d2204;
const FrameFlag = { dictionaryId: 0x01, contentChecksum: 0x04, contentSize: 0x08, blockChecksums: 0x10 } as const;
const STORED_BLOCK = 0x8000_0000;
const MAX_EXPANSION = 255;

type MeasureBlock = (frame: Buffer, start: number, end: number) => number;

/** Sums `measure` over the blocks of exactly one whole frame. The library would accept one that is cut between blocks. */
function measureFrame(frame: Buffer, measure: MeasureBlock): number {
  if (frame.readUInt32LE(0) !== FRAME_MARK) throw new Error('it is not an LZ4 frame');
  const flags = frame.readUInt8(4);
  let at = 7 + (flags & FrameFlag.contentSize ? 8 : 0) + (flags & FrameFlag.dictionaryId ? 4 : 0);
  let bytes = 0;
  for (;;) {
    if (at + 4 > frame.length) throw new Error('the frame is cut off');
    const header = frame.readUInt32LE(at);
    at += 4;
    if (header === 0) break;
    const end = at + (header & ~STORED_BLOCK);
    if (end > frame.length) throw new Error('a block is cut off');
    bytes += header >= STORED_BLOCK ? end - at : measure(frame, at, end);
    at = end + (flags & FrameFlag.blockChecksums ? 4 : 0);
  }
  if (at + (flags & FrameFlag.contentChecksum ? 4 : 0) !== frame.length) throw new Error('the frame ends wrongly');
  return bytes;
}

function atMost(frame: Buffer, start: number, end: number): number {
  const maxBlockBytes = 1 << (8 + 2 * ((frame.readUInt8(5) >> 4) & 7));
  return Math.min(maxBlockBytes, (end - start) * MAX_EXPANSION);
}

/** Adds up the block's literal and match lengths without copying any. */
function exactly(frame: Buffer, start: number, end: number): number {
  let at = start;
  const extend = (length: number): number => {
    let total = length;
    for (let more = length === 15; more && at < end; ) {
      const byte = frame[at++] as number;
      total += byte;
      more = byte === 255;
    }
    return total;
  };
  let bytes = 0;
  while (at < end) {
    const token = frame[at++] as number;
    const literals = extend(token >> 4);
    at += literals + 2;
    bytes += literals + (at <= end ? extend(token & 15) + 4 : 0);
  }
  return bytes;
}

/** The library bounds no output, so the frame is measured first. */
function fits(frame: Buffer, maxBytes: number): boolean {
  return measureFrame(frame, atMost) <= maxBytes || measureFrame(frame, exactly) <= maxBytes;
}

export const lz4: Codec = {
  compress: (plain) => library().compressFrameSync(plain),
  compressOffLoop: (plain) => library().compressFrame(plain),
  decompress: (packed, maxBytes) => (fits(packed, maxBytes) ? library().decompressFrameSync(packed) : undefined),
  decompressOffLoop: async (packed, maxBytes) =>
    fits(packed, maxBytes) ? library().decompressFrame(packed) : undefined,
};
