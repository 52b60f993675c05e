import { buildBatch } from './batch-builder.ts';
import {
  BATCH_HEADER_BYTES,
  BatchFlag,
  batchBytesOf,
  hasFlag,
  producerEpochOf,
  producerIdOf,
  readInt64,
  writeInt64,
} from './batch-header.ts';
import { RecordCursor } from './record-cursor.ts';

const TYPES = { abort: 0, commit: 1 } as const;
const HEADER_KEY = 'tidemark.1';
/** No marker is longer. */
export const MAX_MARKER_BYTES = 256;

/** Where a record of __transaction_state lies. Those of one transactional id are ordered by it, whoever wrote them. */
export type StatePosition = readonly [leaderEpoch: number, offset: number];

/** A coordinator's order to end a producer's transaction. */
export interface Ending {
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly commits: boolean;
  /** The record that decided it. */
  readonly decidedAt: StatePosition;
}

/**
 * Kafka's control batch, with a record header of our own that clients pass over. With it a segment's aborted
 * transactions can be told from that segment alone, and a marker that arrives twice from the first.
 */
export interface Marker extends Ending {
  /** Where the transaction began in this partition, or -1 if it wrote nothing here. */
  readonly firstOffset: number;
  /** Every transaction that is still open after this marker begins here or later. */
  readonly stableOffset: number;
}

export function isBefore([epoch, offset]: StatePosition, [otherEpoch, otherOffset]: StatePosition): boolean {
  return epoch < otherEpoch || (epoch === otherEpoch && offset < otherOffset);
}

export function buildMarker(marker: Marker, timestampMs: number): Buffer {
  const [key, value, own] = [Buffer.alloc(4), Buffer.alloc(6), Buffer.alloc(24)];
  key.writeInt16BE(marker.commits ? TYPES.commit : TYPES.abort, 2);
  value.writeInt32BE(marker.decidedAt[0], 2);
  for (const [index, offset] of [marker.decidedAt[1], marker.firstOffset, marker.stableOffset].entries()) {
    writeInt64(own, 8 * index, offset);
  }
  return buildBatch({
    records: [{ key, value, timestampMs, headers: [{ key: HEADER_KEY, value: own }] }],
    producerId: marker.producerId,
    producerEpoch: marker.producerEpoch,
    baseSequence: -1,
    flags: BatchFlag.transactional | BatchFlag.control,
  });
}

/** Undefined for any other batch. A control batch must lie wholly within `bytes`. */
export function readMarker(bytes: Buffer, at = 0): Marker | undefined {
  if (!hasFlag(bytes, BatchFlag.control, at)) return undefined;
  const record = new RecordCursor(bytes.subarray(at, at + batchBytesOf(bytes, at)), BATCH_HEADER_BYTES);
  if (!record.next()) return undefined;
  const [key, value] = [record.key(), record.value()];
  const own = record.headers().find((header) => header.key === HEADER_KEY)?.value;
  if (key?.length !== 4 || value?.length !== 6 || own?.length !== 24) return undefined;
  return {
    producerId: producerIdOf(bytes, at),
    producerEpoch: producerEpochOf(bytes, at),
    commits: key.readInt16BE(2) === TYPES.commit,
    decidedAt: [value.readInt32BE(2), readInt64(own, 0)],
    firstOffset: readInt64(own, 8),
    stableOffset: readInt64(own, 16),
  };
}

/** All that this release writes are of one size. */
export const MARKER_BYTES: number = buildMarker(
  { producerId: 0, producerEpoch: 0, commits: true, decidedAt: [0, 0], firstOffset: 0, stableOffset: 0 },
  0,
).length;
