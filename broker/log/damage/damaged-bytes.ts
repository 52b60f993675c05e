// What can be told from the bytes of a damaged range.

import {
  BATCH_HEADER_BYTES,
  BATCH_PREFIX_BYTES,
  BatchField,
  hasValidCrc,
  MAGIC,
  nextOffsetOf,
  stampBatch,
} from '../../protocol/records/batch-header.ts';
import { readAroundBadPages } from '../bad-pages.ts';
import type { DamagedRange, Segment } from '../segment.ts';

/** A range up to this size is held in memory while it is repaired. */
export const SMALL_RANGE_BYTES = 16 * 1024 * 1024;
/** Every size of a sector or a page is a multiple of it. */
const SECTOR_BYTES = 256;

export function bytesIn({ from, to }: DamagedRange): number {
  return to.position - from.position;
}

/** Undefined if the range is not small. */
export async function readDamaged(segment: Segment, range: DamagedRange): Promise<Buffer | undefined> {
  if (bytesIn(range) > SMALL_RANGE_BYTES) return undefined;
  const bytes = Buffer.alloc(bytesIn(range));
  await readAroundBadPages(segment.file, bytes, range.from.position);
  return bytes;
}

/** The batch as it was written, if the range is one batch and all its damage is in the fields before the CRC. */
export function restoreHeader(damaged: Buffer, { from, to }: DamagedRange, leaderEpoch: number): Buffer | undefined {
  if (damaged.length < BATCH_HEADER_BYTES) return undefined;
  const batch = Buffer.from(damaged);
  stampBatch(batch, from.offset, leaderEpoch);
  batch.writeInt32BE(batch.length - BATCH_PREFIX_BYTES, BatchField.length);
  batch.writeInt8(MAGIC, BatchField.magic);
  return hasValidCrc(batch) && nextOffsetOf(batch) === to.offset ? batch : undefined;
}

/**
 * Whether a power cut could have done this. It leaves a file short, or zeroes from the end of an earlier write to the
 * end of a sector. Zeroes that stop short of the CRC do not count, since `restoreHeader` undoes them.
 */
export function looksTorn(damaged: Buffer, { from, to }: DamagedRange, fileBytes: number): boolean {
  const endsFile = to.position === fileBytes;
  const isShort =
    damaged.length < BATCH_HEADER_BYTES ||
    damaged.readInt32BE(BatchField.length) + BATCH_PREFIX_BYTES !== damaged.length;
  if (endsFile && isShort) return true;
  for (
    let start = 0, end = SECTOR_BYTES - (from.position % SECTOR_BYTES);
    start < damaged.length;
    end += SECTOR_BYTES
  ) {
    // The next batch is sound in spite of zeroes where its offset has them anyway.
    const isWholeSector = end <= damaged.length + BatchField.length || endsFile;
    if (isWholeSector && end > BatchField.crc && damaged.subarray(start, end).every((byte) => byte === 0)) return true;
    start = end;
  }
  return false;
}
