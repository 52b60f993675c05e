// What can be told from the bytes of a damaged range.

import {
  BATCH_HEADER_BYTES,
  BATCH_PREFIX_BYTES,
  BatchField,
  BatchFlag,
  baseOffsetOf,
  batchBytesOf,
  hasFlag,
  hasValidCrc,
  lastOffsetDeltaOf,
  leaderEpochOf,
  MAGIC,
  nextOffsetOf,
  recordCountOf,
  stampBatch,
} from '../../protocol/records/batch-header.ts';
import { MARKER_BYTES } from '../../protocol/records/marker.ts';
import { readAroundBadPages } from '../files/bad-pages.ts';
import { NO_EPOCH } from '../log.ts';
import type { Boundary, DamagedRange, Segment } from '../segments/segment.ts';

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

/**
 * How far the damaged batches at a file's end reached, as far as their headers tell. Undefined if the first is not all
 * there, as after a write that was cut short, or if the bytes are no batch at all.
 */
export async function endOfDamagedTail(
  segment: Segment,
  from: Boundary,
  fileBytes: number,
): Promise<number | undefined> {
  const bytes = await readDamaged(segment, { from, to: { offset: from.offset, position: fileBytes } });
  if (bytes === undefined || bytes.length < BATCH_HEADER_BYTES) return undefined;
  const to = { offset: from.offset + lastOffsetDeltaOf(bytes) + 1, position: fileBytes };
  if (restoreBatch(bytes, { from, to }, 0) !== undefined) return to.offset;
  let offset = from.offset;
  for (
    let at = 0;
    at + BATCH_HEADER_BYTES <= bytes.length && baseOffsetOf(bytes, at) === offset;
    at += batchBytesOf(bytes, at)
  ) {
    const size = batchBytesOf(bytes, at);
    if (size < BATCH_HEADER_BYTES || at + size > bytes.length) break;
    // The two agree unless one is the damage, and then the batch's size rules out most wrong values.
    const [byDelta, byCount] = [lastOffsetDeltaOf(bytes, at) + 1, recordCountOf(bytes, at)];
    offset += Math.max(1, ...[byDelta, byCount].filter((count) => byDelta === byCount || count <= size));
  }
  return offset > from.offset ? offset : undefined;
}

/**
 * Call it when another replica's batches do not end where the range does. If a single batch lies between this range and
 * the next or the last, its offset must be damaged too, which no CRC shows. The two ranges and that batch become one.
 */
export async function doubtNeighbours(segment: Segment, range: DamagedRange): Promise<void> {
  const { damage, revision } = segment;
  const index = damage.indexOf(range);
  for (const first of [index, index - 1]) {
    const [before, after] = [damage[first], damage[first + 1]];
    if (before === undefined || after === undefined) continue;
    const between = await readDamaged(segment, { from: before.to, to: after.from });
    const isLone =
      between !== undefined && between.length >= BATCH_HEADER_BYTES && batchBytesOf(between) === between.length;
    if (isLone && revision === segment.revision)
      segment.setDamage(damage.toSpliced(first, 2, { from: before.from, to: after.to }));
  }
}

/**
 * The latest epoch in the headers that can still be followed from the first byte on. A batch whose CRC holds does not
 * count, since its epoch may be the very damage.
 */
export function claimedEpochOf(damaged: Buffer): number {
  let epoch = NO_EPOCH;
  for (
    let at = 0;
    at + BATCH_HEADER_BYTES <= damaged.length && damaged[at + BatchField.magic] === MAGIC;
    at += Math.max(BATCH_HEADER_BYTES, batchBytesOf(damaged, at))
  ) {
    if (!holdsItsCrc(damaged.subarray(at))) epoch = Math.max(epoch, leaderEpochOf(damaged, at));
  }
  return epoch;
}

/** Whether the bytes begin with a whole batch that is sound, apart from the fields that no CRC covers. */
export function holdsItsCrc(bytes: Buffer): boolean {
  const size = bytes.length < BATCH_HEADER_BYTES ? 0 : batchBytesOf(bytes);
  return size >= BATCH_HEADER_BYTES && size <= bytes.length && hasValidCrc(bytes.subarray(0, size));
}

/** False if the range is one batch by its own header, and that is too large or too small to be a marker. */
export function mayHoldMarker(damaged: Buffer | undefined): boolean {
  if (damaged === undefined || damaged.length < BATCH_HEADER_BYTES) return true;
  return batchBytesOf(damaged) !== damaged.length || damaged.length === MARKER_BYTES;
}

/**
 * The batch as it was written, if the range is one batch and its damage can be undone. That holds for the fields before
 * the CRC, which follow from the batch's place. In a marker it holds for any one byte too: those are few enough to try
 * each value against the CRC, with odds of 1 in 100,000 that a wrong one passes after worse damage.
 */
export function restoreBatch(damaged: Buffer, { from, to }: DamagedRange, leaderEpoch: number): Buffer | undefined {
  if (damaged.length < BATCH_HEADER_BYTES) return undefined;
  const batch = Buffer.from(damaged);
  stampBatch(batch, from.offset, leaderEpoch);
  batch.writeInt32BE(batch.length - BATCH_PREFIX_BYTES, BatchField.length);
  batch.writeInt8(MAGIC, BatchField.magic);
  const isSound = (): boolean => hasValidCrc(batch) && nextOffsetOf(batch) === to.offset;
  if (isSound()) return batch;
  for (let at = BatchField.crc; batch.length === MARKER_BYTES && at < batch.length; at++) {
    const found = batch.readUInt8(at);
    for (let value = 0; value < 256; value++) {
      batch[at] = value;
      if (hasFlag(batch, BatchFlag.control) && isSound()) return batch;
    }
    batch[at] = found;
  }
  return undefined;
}

/**
 * Whether a power cut could have done this. It leaves a file short, or zeroes from the end of an earlier write to the
 * end of a sector. Zeroes that stop short of the CRC do not count, since `restoreBatch` undoes them.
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
