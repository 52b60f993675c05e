import { buildBatch, type NewBatch } from '../../broker/protocol/records/batch-builder.ts';
import {
  BatchFlag,
  baseOffsetOf,
  baseTimestampOf,
  batchBytesOf,
  hasFlag,
  hasValidCrc,
  leaderEpochOf,
  maxTimestampOf,
  nextOffsetOf,
  producerIdOf,
  recordCountOf,
} from '../../broker/protocol/records/batch-header.ts';
import { MAX_DECOMPRESSED_BYTES, withRecords } from '../../broker/protocol/records/compression.ts';
import { RecordCursor } from '../../broker/protocol/records/record-cursor.ts';

export interface ReadRecord {
  offset: number;
  leaderEpoch: number;
  timestampMs: number;
  key: string | null;
  value: string | null;
}

/** A batch of records that have these values and no keys. */
export function batchOf(values: string[], options: Omit<NewBatch, 'records'> & { timestampMs?: number } = {}): Buffer {
  return buildBatch({ ...options, records: values.map((value) => ({ value, timestampMs: options.timestampMs })) });
}

/** Throws unless the bytes are whole batches with valid CRCs. */
export function splitBatches(bytes: Buffer): Buffer[] {
  const batches: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += batchBytesOf(bytes, at)) {
    if (!hasValidCrc(bytes, at)) throw new Error(`the batch at byte ${at} is cut off or damaged`);
    batches.push(bytes.subarray(at, at + batchBytesOf(bytes, at)));
  }
  return batches;
}

/** The records of batches that are uncompressed, or small enough to be decompressed at once. */
export function recordsOf(bytes: Buffer): ReadRecord[] {
  return splitBatches(bytes).flatMap((batch) => {
    const outcome = withRecords(batch, MAX_DECOMPRESSED_BYTES, (_, plain) => ({ ok: true, value: walk(batch, plain) }));
    if (outcome instanceof Promise) throw new Error('the batch is too large to be read at once');
    if (!outcome.ok) throw new Error(outcome.message);
    return outcome.value;
  });
}

/** What a consumer with read_committed makes of a fetch. It reads no more of a marker than Kafka's clients do. */
export function committedRecords(
  bytes: Buffer,
  aborted: readonly { producerId: number; firstOffset: number }[],
): { records: ReadRecord[]; nextOffset?: number } {
  const upcoming = aborted.toSorted((a, b) => a.firstOffset - b.firstOffset);
  const aborting = new Set<number>();
  const batches = splitBatches(bytes);
  const records = batches.flatMap((batch) => {
    while (upcoming[0]?.firstOffset < nextOffsetOf(batch)) aborting.add(upcoming.splice(0, 1)[0].producerId);
    if (hasFlag(batch, BatchFlag.control)) {
      if (recordsOf(batch)[0].key === '\0\0\0\0') aborting.delete(producerIdOf(batch));
      return [];
    }
    return hasFlag(batch, BatchFlag.transactional) && aborting.has(producerIdOf(batch)) ? [] : recordsOf(batch);
  });
  return { records, nextOffset: batches.map((batch) => nextOffsetOf(batch)).at(-1) };
}

function walk(batch: Buffer, plain: Buffer): ReadRecord[] {
  const cursor = new RecordCursor(plain);
  const usesAppendTime = hasFlag(batch, BatchFlag.logAppendTime);
  return Array.from({ length: recordCountOf(batch) }, () => {
    if (!cursor.next()) throw new Error('a record is malformed');
    return {
      offset: baseOffsetOf(batch) + cursor.offsetDelta,
      leaderEpoch: leaderEpochOf(batch),
      timestampMs: usesAppendTime ? maxTimestampOf(batch) : baseTimestampOf(batch) + cursor.timestampDeltaMs,
      key: cursor.key()?.toString() ?? null,
      value: cursor.value()?.toString() ?? null,
    };
  });
}
