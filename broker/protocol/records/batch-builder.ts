import {
  BATCH_HEADER_BYTES,
  BATCH_PREFIX_BYTES,
  BatchField,
  MAGIC,
  NO_PRODUCER_ID,
  NO_TIMESTAMP,
  stampBatch,
  updateCrc,
  writeInt64,
} from './batch-header.ts';
import { COMPRESSIONS, type Compression, compress } from './compression.ts';

/** A string is written as UTF-8. */
export type RecordField = Buffer | string | null;

export interface NewRecord {
  readonly key?: RecordField;
  readonly value: RecordField;
  /** Without it the record has no timestamp. */
  readonly timestampMs?: number;
  readonly headers?: readonly { readonly key: string; readonly value: RecordField }[];
}

export interface NewBatch {
  readonly records: readonly NewRecord[];
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly baseSequence?: number;
  readonly compression?: Compression;
}

/** A batch as a producer would send it: at offset 0, with no leader epoch. */
export function buildBatch(spec: NewBatch): Buffer {
  const { records, producerId = NO_PRODUCER_ID, compression = 'none' } = spec;
  const timestampsMs = records.map((record) => record.timestampMs ?? NO_TIMESTAMP);
  const baseTimestampMs = timestampsMs[0] ?? NO_TIMESTAMP;
  const maxTimestampMs = timestampsMs.reduce((max, each) => Math.max(max, each), NO_TIMESTAMP);
  const plain = Buffer.concat(records.flatMap((record, index) => encodeRecord(record, index, baseTimestampMs)));
  const body = compress(compression, plain);
  const unset = producerId === NO_PRODUCER_ID ? -1 : 0;

  const batch = Buffer.allocUnsafe(BATCH_HEADER_BYTES + body.length);
  stampBatch(batch, 0, -1);
  batch.writeInt32BE(batch.length - BATCH_PREFIX_BYTES, BatchField.length);
  batch.writeInt8(MAGIC, BatchField.magic);
  batch.writeInt16BE(COMPRESSIONS.indexOf(compression), BatchField.attributes);
  batch.writeInt32BE(records.length - 1, BatchField.lastOffsetDelta);
  writeInt64(batch, BatchField.baseTimestamp, baseTimestampMs);
  writeInt64(batch, BatchField.maxTimestamp, maxTimestampMs);
  writeInt64(batch, BatchField.producerId, producerId);
  batch.writeInt16BE(spec.producerEpoch ?? unset, BatchField.producerEpoch);
  batch.writeInt32BE(spec.baseSequence ?? unset, BatchField.baseSequence);
  batch.writeInt32BE(records.length, BatchField.recordCount);
  body.copy(batch, BATCH_HEADER_BYTES);
  updateCrc(batch);
  return batch;
}

function encodeRecord(record: NewRecord, offsetDelta: number, baseTimestampMs: number): Buffer[] {
  const { key = null, value, timestampMs = NO_TIMESTAMP, headers = [] } = record;
  const noAttributes = varint(0);
  const parts = [
    noAttributes,
    varint(timestampMs - baseTimestampMs),
    varint(offsetDelta),
    ...field(key),
    ...field(value),
    varint(headers.length),
    ...headers.flatMap((header) => [...field(header.key), ...field(header.value)]),
  ];
  return [varint(parts.reduce((sum, part) => sum + part.length, 0)), ...parts];
}

function field(content: RecordField): Buffer[] {
  if (content === null) return [varint(-1)];
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  return [varint(bytes.length), bytes];
}

function varint(value: number): Buffer {
  const magnitude = value < 0 ? -value - 1 : value;
  const bytes: number[] = [];
  let byte = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    bytes.push(byte | 0x80);
    byte = rest % 128;
  }
  bytes.push(byte);
  return Buffer.from(bytes);
}
