import { accept, ErrorCode, type Outcome, type Refusal, refuse } from '../error-codes.ts';
import {
  BATCH_HEADER_BYTES,
  BatchField,
  BatchFlag,
  baseOffsetOf,
  baseSequenceOf,
  baseTimestampOf,
  batchBytesOf,
  codecIdOf,
  hasFlag,
  hasValidCrc,
  lastOffsetDeltaOf,
  MAGIC,
  magicOf,
  maxTimestampOf,
  NO_TIMESTAMP,
  producerIdOf,
  recordCountOf,
  updateCrc,
  writeInt64,
} from './batch-header.ts';
import { COMPRESSIONS, MAX_DECOMPRESSED_BYTES, withRecords } from './compression.ts';
import { RecordCursor } from './record-cursor.ts';

/** What the topic and the request allow. A limit that is left out does not apply. */
export interface BatchRules {
  /** The broker's wall clock. */
  readonly nowMs: number;
  /** `max.message.bytes` */
  readonly maxBatchBytes?: number;
  /** `message.timestamp.type` */
  readonly timestampType?: 'CreateTime' | 'LogAppendTime';
  /** `message.timestamp.before.max.ms` */
  readonly timestampBeforeMaxMs?: number;
  /** `message.timestamp.after.max.ms` */
  readonly timestampAfterMaxMs?: number;
  /** For compacted topics. */
  readonly requiresKeys?: boolean;
  /** For Produce before version 7. */
  readonly refusesZstd?: boolean;
  readonly allowsTransactions?: boolean;
  /** 64 MiB unless set. */
  readonly maxDecompressedBytes?: number;
}

/**
 * Checks the records that a producer sent for one partition, and yields the batch to append. Only its greatest timestamp
 * and timestamp type, and with them its CRC, may have changed. It is `records` itself, or a copy if a promise is returned.
 */
export function validateBatch(records: Buffer, rules: BatchRules): Outcome<Buffer> | Promise<Outcome<Buffer>> {
  return (
    checkFraming(records, rules) ??
    checkHeader(records, rules) ??
    withRecords(records, rules.maxDecompressedBytes ?? MAX_DECOMPRESSED_BYTES, (batch, plain) =>
      checkRecords(batch, plain, rules),
    )
  );
}

function invalid(message: string): Refusal {
  return refuse(ErrorCode.INVALID_RECORD, message);
}

function corrupt(message: string): Refusal {
  return refuse(ErrorCode.CORRUPT_MESSAGE, message);
}

function checkFraming(batch: Buffer, { maxBatchBytes = Infinity }: BatchRules): Refusal | undefined {
  if (batch.length <= BatchField.magic) return invalid('The request holds no whole record batch for the partition.');
  const bytes = batchBytesOf(batch);
  const magic = magicOf(batch);
  if (magic < 0 || magic > MAGIC) return corrupt(`The batch has the unknown format version ${magic}.`);
  if (magic < MAGIC) return invalid(`The batch has format version ${magic}, and only ${MAGIC} is accepted.`);
  if (bytes < BATCH_HEADER_BYTES) return corrupt(`The batch declares ${bytes} bytes, fewer than its header takes.`);
  if (bytes > batch.length) return invalid(`The batch declares ${bytes} bytes, and only ${batch.length} were sent.`);
  if (bytes < batch.length) return invalid('The request must hold exactly one record batch for each partition.');
  if (bytes > maxBatchBytes) {
    return refuse(ErrorCode.MESSAGE_TOO_LARGE, `The batch has ${bytes} bytes; max.message.bytes is ${maxBatchBytes}.`);
  }
  return hasValidCrc(batch) ? undefined : corrupt('The batch does not match its CRC.');
}

function checkHeader(batch: Buffer, rules: BatchRules): Refusal | undefined {
  if (rules.refusesZstd && COMPRESSIONS[codecIdOf(batch)] === 'zstd') {
    return refuse(ErrorCode.UNSUPPORTED_COMPRESSION_TYPE, 'A zstd batch needs version 7 or later of Produce.');
  }
  if (baseOffsetOf(batch) !== 0) return invalid(`The batch's base offset must be 0, not ${baseOffsetOf(batch)}.`);
  const count = recordCountOf(batch);
  if (count <= 0) return invalid(`The batch declares ${count} records.`);
  if (count !== lastOffsetDeltaOf(batch) + 1) {
    return invalid(`The batch declares ${count} records and spans ${lastOffsetDeltaOf(batch) + 1} offsets.`);
  }
  if (hasFlag(batch, BatchFlag.control)) return invalid('Clients may not write control batches.');
  if (hasFlag(batch, BatchFlag.transactional) && !rules.allowsTransactions) {
    return invalid('The batch is transactional, and belongs to no transaction.');
  }
  const producerId = producerIdOf(batch);
  if (producerId > Number.MAX_SAFE_INTEGER) return invalid(`The producer id ${producerId} was never given out.`);
  if (producerId >= 0 && baseSequenceOf(batch) < 0) {
    return invalid(`The batch of producer ${producerId} has the negative sequence ${baseSequenceOf(batch)}.`);
  }
  if (hasFlag(batch, BatchFlag.logAppendTime)) {
    return refuse(ErrorCode.INVALID_TIMESTAMP, 'Only the broker may set the timestamp type LogAppendTime.');
  }
  return undefined;
}

function checkRecords(batch: Buffer, plain: Buffer, rules: BatchRules): Outcome<Buffer> {
  const usesAppendTime = rules.timestampType === 'LogAppendTime';
  const earliestMs = Math.max(rules.nowMs - (rules.timestampBeforeMaxMs ?? Infinity), Number.MIN_SAFE_INTEGER);
  const latestMs = Math.min(rules.nowMs + (rules.timestampAfterMaxMs ?? Infinity), Number.MAX_SAFE_INTEGER);
  const baseTimestampMs = baseTimestampOf(batch);
  const count = recordCountOf(batch);
  const cursor = new RecordCursor(plain);
  let maxTimestampMs = NO_TIMESTAMP;
  for (let index = 0; index < count; index++) {
    if (!cursor.next()) return invalid(`Record ${index} of ${count} is malformed or missing.`);
    if (cursor.offsetDelta !== index) return invalid(`Record ${index} has the offset delta ${cursor.offsetDelta}.`);
    if (rules.requiresKeys && cursor.keyLength < 0) {
      return invalid(`Record ${index} has no key, which a compacted topic needs.`);
    }
    const timestampMs = baseTimestampMs + cursor.timestampDeltaMs;
    if ((timestampMs < earliestMs || timestampMs > latestMs) && timestampMs !== NO_TIMESTAMP && !usesAppendTime) {
      const message = `Record ${index} has the timestamp ${timestampMs}, outside [${earliestMs}, ${latestMs}].`;
      return refuse(ErrorCode.INVALID_TIMESTAMP, message);
    }
    if (timestampMs > maxTimestampMs) maxTimestampMs = timestampMs;
  }
  if (!cursor.atEnd) return invalid(`Bytes follow the ${count} records that the batch declares.`);

  if (usesAppendTime) {
    batch.writeUInt16BE(batch.readUInt16BE(BatchField.attributes) | BatchFlag.logAppendTime, BatchField.attributes);
    setMaxTimestamp(batch, rules.nowMs);
  } else if (maxTimestampMs !== maxTimestampOf(batch)) {
    setMaxTimestamp(batch, maxTimestampMs);
  }
  return accept(batch);
}

function setMaxTimestamp(batch: Buffer, timestampMs: number): void {
  writeInt64(batch, BatchField.maxTimestamp, Math.floor(timestampMs));
  updateCrc(batch);
}
