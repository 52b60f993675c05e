import { accept } from '../protocol/error-codes.ts';
import {
  BatchFlag,
  baseOffsetOf,
  baseTimestampOf,
  batchBytesOf,
  hasFlag,
  leaderEpochOf,
  maxTimestampOf,
  nextOffsetOf,
} from '../protocol/records/batch-header.ts';
import { MAX_DECOMPRESSED_BYTES, withRecords } from '../protocol/records/compression.ts';
import { RecordCursor } from '../protocol/records/record-cursor.ts';
import type { TimestampedOffset } from './log.ts';
import type { LogContent } from './log-content.ts';

/** The first record at or after the time. */
export async function offsetAtTime(content: LogContent, timestampMs: number): Promise<TimestampedOffset | undefined> {
  for (let offset = content.startOffset; ; ) {
    const batch = await nextBatchReaching(content, offset, timestampMs);
    if (batch === undefined) return undefined;
    const found = await withRecords(batch, MAX_DECOMPRESSED_BYTES, (_, records) =>
      accept(findRecord(batch, records, content.startOffset, timestampMs)),
    );
    if (found.ok && found.value !== undefined) return found.value;
    offset = nextOffsetOf(batch);
  }
}

export async function offsetOfMaxTimestamp(content: LogContent): Promise<TimestampedOffset | undefined> {
  const kept = content.segments.slice(content.indexOf(content.startOffset));
  const maxTimestampMs = kept.reduce((max, segment) => Math.max(max, segment.maxTimestampMs), -1);
  return maxTimestampMs < 0 ? undefined : offsetAtTime(content, maxTimestampMs);
}

/** A copy of the first batch from the offset on that has a timestamp this great. */
async function nextBatchReaching(content: LogContent, from: number, timestampMs: number): Promise<Buffer | undefined> {
  for (let offset = from; ; ) {
    const segment = content.segments.find(
      (each) => each.nextOffset > offset && each.sizeBytes > 0 && each.maxTimestampMs >= timestampMs,
    );
    if (segment === undefined) return undefined;
    const { cuts, nextOffset } = segment;
    await segment.loadIndex();
    if (cuts !== segment.cuts) continue;
    let batch: Buffer | undefined;
    const start = Math.max(segment.index.floorOfTime(timestampMs), segment.floorOf(offset));
    const end = await segment.scan(start, (bytes, at) => {
      if (maxTimestampOf(bytes, at) < timestampMs || nextOffsetOf(bytes, at) <= offset) return true;
      batch = Buffer.from(bytes.subarray(at, at + batchBytesOf(bytes, at)));
      return false;
    });
    if (end === undefined) continue;
    if (batch !== undefined) return batch;
    offset = nextOffset;
  }
}

function findRecord(batch: Buffer, records: Buffer, minOffset: number, minMs: number): TimestampedOffset | undefined {
  const usesAppendTime = hasFlag(batch, BatchFlag.logAppendTime);
  for (const cursor = new RecordCursor(records); cursor.next(); ) {
    const offset = baseOffsetOf(batch) + cursor.offsetDelta;
    const timestampMs = usesAppendTime ? maxTimestampOf(batch) : baseTimestampOf(batch) + cursor.timestampDeltaMs;
    if (offset >= minOffset && timestampMs >= minMs) return { offset, timestampMs, leaderEpoch: leaderEpochOf(batch) };
  }
  return undefined;
}
