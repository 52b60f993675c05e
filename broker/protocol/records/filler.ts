import { buildBatch } from './batch-builder.ts';
import {
  BatchField,
  NO_PRODUCER_ID,
  producerEpochOf,
  producerIdOf,
  recordCountOf,
  stampBatch,
  updateCrc,
} from './batch-header.ts';

/** A filler has no producer, so the field of its epoch is free to say that a transaction's marker was removed. */
const HIDES_MARKER = 0;

/** An empty batch that stands for records which compaction removed, so that a log's offsets have no gaps. */
export function buildFiller(baseOffset: number, nextOffset: number, leaderEpoch: number, hasMarker: boolean): Buffer {
  const filler = buildBatch({ records: [], producerEpoch: hasMarker ? HIDES_MARKER : -1 });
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

export function hidesMarker(bytes: Buffer, at = 0): boolean {
  return isFiller(bytes, at) && producerEpochOf(bytes, at) === HIDES_MARKER;
}
