import { buildBatch } from './batch-builder.ts';
import {
  BatchField,
  BatchFlag,
  hasFlag,
  lastOffsetDeltaOf,
  NO_PRODUCER_ID,
  producerEpochOf,
  producerIdOf,
  recordCountOf,
  stampBatch,
  updateCrc,
} from './batch-header.ts';

/** A filler has no producer, so the field of its epoch is free to say what it stands for. */
const KINDS = { records: -1, marker: 0, loss: 1 } as const;

/** `marker`: a transaction's marker was among the batches. `loss`: damage took them, not compaction. */
export type FillerKind = keyof typeof KINDS;

/** An empty batch that stands for records which are gone, so that a log's offsets have no gaps. */
export function buildFiller(baseOffset: number, nextOffset: number, leaderEpoch: number, kind: FillerKind): Buffer {
  const filler = buildBatch({ records: [], producerEpoch: KINDS[kind] });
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
  return isFiller(bytes, at) && producerEpochOf(bytes, at) === KINDS.marker;
}

export function standsForLoss(bytes: Buffer, at = 0): boolean {
  return isFiller(bytes, at) && producerEpochOf(bytes, at) === KINDS.loss;
}

/** Says that a tombstone was removed from the batch. Kafka leaves the same flag on such a batch. */
export function flagExpiry(batch: Buffer): void {
  batch.writeUInt16BE(batch.readUInt16BE(BatchField.attributes) | BatchFlag.deleteHorizon, BatchField.attributes);
  updateCrc(batch);
}

/** Whether a tombstone or a marker has expired within the batch's offsets. A producer may send the flag, but no gap. */
export function hidesExpired(bytes: Buffer, at = 0): boolean {
  if (recordCountOf(bytes, at) > lastOffsetDeltaOf(bytes, at)) return false;
  return hasFlag(bytes, BatchFlag.deleteHorizon, at) || hidesMarker(bytes, at);
}
