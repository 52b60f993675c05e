import { buildBatch } from './batch-builder.ts';
import { BatchField, NO_PRODUCER_ID, producerIdOf, recordCountOf, stampBatch, updateCrc } from './batch-header.ts';

/** An empty batch that stands for records which compaction removed, so that a log's offsets have no gaps. */
export function buildFiller(baseOffset: number, nextOffset: number, leaderEpoch: number): Buffer {
  const filler = buildBatch({ records: [] });
  spanFiller(filler, baseOffset, nextOffset, leaderEpoch);
  return filler;
}

export function spanFiller(filler: Buffer, baseOffset: number, nextOffset: number, leaderEpoch: number): void {
  stampBatch(filler, baseOffset, leaderEpoch);
  filler.writeInt32BE(nextOffset - baseOffset - 1, BatchField.lastOffsetDelta);
  updateCrc(filler);
}

export function isFiller(bytes: Buffer, at = 0): boolean {
  return recordCountOf(bytes, at) === 0 && producerIdOf(bytes, at) === NO_PRODUCER_ID;
}
