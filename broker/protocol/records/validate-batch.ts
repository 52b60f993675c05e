import { accept, ErrorCode, type OrRefusal, type Refusal, refuse, refusePast } from '../error-codes.ts';
import { withBody } from './batch-builder.ts';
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
import {
  COMPRESSIONS,
  type Compression,
  compressOffLoop,
  decompressOffLoop,
  freeIfLarge,
  type InlineBudget,
  withRecords,
} from './compression.ts';
import { inTurn } from './off-loop.ts';
import { RecordCursor } from './record-cursor.ts';

const MAX_RECORD_ERRORS = 100;
const DEFAULT_DECOMPRESSED_BYTES = 64 * 1024 * 1024;

type RecordsRefusal = Refusal & { readonly recordErrors: { batchIndex: number; batchIndexErrorMessage: string }[] };

/** What the topic and the request allow. A limit that is left out does not apply. */
export interface BatchRules {
  /** The broker's wall clock. */
  readonly nowMs: number;
  /** `max.message.bytes` */
  readonly maxBatchBytes?: number;
  /** `max.decompressed.message.bytes`, for each record of a compressed batch. */
  readonly maxRecordBytes?: number;
  /** `message.timestamp.type` */
  readonly timestampType?: 'CreateTime' | 'LogAppendTime';
  /** `message.timestamp.before.max.ms` */
  readonly timestampBeforeMaxMs?: number;
  /** `message.timestamp.after.max.ms` */
  readonly timestampAfterMaxMs?: number;
  /** `compression.type`, unless that is `producer`. */
  readonly compression?: Compression;
  readonly compressionLevels?: Readonly<Partial<Record<Compression, number>>>;
  /** For compacted topics. */
  readonly requiresKeys?: boolean;
  /** For Produce before version 7. */
  readonly refusesZstd?: boolean;
  readonly allowsTransactions?: boolean;
  readonly inlineBudget?: InlineBudget;
  /** Whose turn off the loop the batch takes. */
  readonly sender?: object;
  /** `max.decompressed.batch.bytes`, which is 64 MiB unless set. */
  readonly maxDecompressedBytes?: number;
  /** `socket.request.max.bytes` */
  readonly maxRequestBytes?: number;
}

/**
 * The most that a batch may decompress to. It is never less than the topic would take uncompressed, and then costs
 * the memory that such a request would. `framingBytes` are those that the format spends beyond a record batch.
 */
export function decompressionBound(rules: BatchRules, framingBytes = 0): number {
  const { maxBatchBytes = 0, maxRequestBytes = Infinity, maxDecompressedBytes = DEFAULT_DECOMPRESSED_BYTES } = rules;
  const uncompressedBytes = maxBatchBytes > 0 ? Math.min(maxBatchBytes + framingBytes, maxRequestBytes) : 0;
  return Math.max(maxDecompressedBytes, uncompressedBytes);
}

/**
 * Checks the records that a producer sent for one partition, and yields the batch to append. Only its codec, greatest
 * timestamp and timestamp type may have changed. It is `records` itself, or a copy if a promise is returned.
 */
export function validateBatch(records: Buffer, rules: BatchRules): OrRefusal<Buffer> | Promise<OrRefusal<Buffer>> {
  const refusal = checkFraming(records, rules) ?? checkHeader(records, rules);
  if (refusal !== undefined) return refusal;
  const maxDecompressedBytes = decompressionBound(rules);
  const wanted = rules.compression;
  const sent = COMPRESSIONS[codecIdOf(records)];
  if (sent === undefined || wanted === undefined || wanted === sent) {
    return withRecords(records, maxDecompressedBytes, (batch, plain) => checkRecords(batch, plain, rules), rules);
  }
  const copy = Buffer.from(records);
  return inTurn(async () => {
    const plain = await decompressOffLoop(sent, copy.subarray(BATCH_HEADER_BYTES), maxDecompressedBytes);
    if (!plain.ok) return plain;
    const outcome = await checkAndCompress(copy, plain.value, wanted, rules);
    freeIfLarge(plain.value);
    return outcome;
  }, rules.sender);
}

/** Checks a batch's uncompressed records, and yields a new batch that holds them in the codec. Call it `inTurn`. */
export async function checkAndCompress(
  batch: Buffer,
  plain: Buffer,
  compression: Compression,
  rules: BatchRules,
): Promise<OrRefusal<Buffer>> {
  const checked = checkRecords(batch, plain, rules);
  if (!checked.ok) return checked;
  const body = await compressOffLoop(compression, plain, rules.compressionLevels?.[compression]);
  return checkSize(BATCH_HEADER_BYTES + body.length, rules) ?? accept(withBody(batch, compression, body));
}

function checkSize(bytes: number, { maxBatchBytes = Infinity }: BatchRules): Refusal | undefined {
  if (bytes <= maxBatchBytes) return undefined;
  return refusePast(ErrorCode.MESSAGE_TOO_LARGE, `The batch has ${bytes} bytes`, 'max.message.bytes', maxBatchBytes);
}

function invalid(message: string): Refusal {
  return refuse(ErrorCode.INVALID_RECORD, message);
}

function corrupt(message: string): Refusal {
  return refuse(ErrorCode.CORRUPT_MESSAGE, message);
}

function checkFraming(batch: Buffer, rules: BatchRules): Refusal | undefined {
  if (batch.length <= BatchField.magic) return invalid('The request holds no whole record batch for the partition.');
  const bytes = batchBytesOf(batch);
  const magic = magicOf(batch);
  if (magic < 0 || magic > MAGIC) return corrupt(`The batch has the unknown format version ${magic}.`);
  if (magic < MAGIC) return invalid(`The batch has format version ${magic}, and only ${MAGIC} is accepted.`);
  if (bytes < BATCH_HEADER_BYTES) return corrupt(`The batch declares ${bytes} bytes, fewer than its header takes.`);
  if (bytes > batch.length) return invalid(`The batch declares ${bytes} bytes, and only ${batch.length} were sent.`);
  if (bytes < batch.length) return invalid('The request must hold exactly one record batch for each partition.');
  return checkSize(bytes, rules) ?? (hasValidCrc(batch) ? undefined : corrupt('The batch does not match its CRC.'));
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
  if (hasFlag(batch, BatchFlag.transactional) && (!rules.allowsTransactions || producerIdOf(batch) < 0)) {
    return invalid('The batch is transactional, and belongs to no transaction.');
  }
  const producerId = producerIdOf(batch);
  if (producerId > Number.MAX_SAFE_INTEGER) return invalid(`The producer id ${producerId} was never given out.`);
  if (producerId >= 0 && baseSequenceOf(batch) < 0) {
    return invalid(`The batch of producer ${producerId} has the negative sequence ${baseSequenceOf(batch)}.`);
  }
  return undefined;
}

function checkRecords(batch: Buffer, plain: Buffer, rules: BatchRules): OrRefusal<Buffer> {
  const usesAppendTime = rules.timestampType === 'LogAppendTime';
  const claimsAppendTime = usesAppendTime && hasFlag(batch, BatchFlag.logAppendTime);
  const earliestMs = Math.max(rules.nowMs - (rules.timestampBeforeMaxMs ?? Infinity), Number.MIN_SAFE_INTEGER);
  const latestMs = Math.min(rules.nowMs + (rules.timestampAfterMaxMs ?? Infinity), Number.MAX_SAFE_INTEGER);
  const baseTimestampMs = baseTimestampOf(batch);
  const count = recordCountOf(batch);
  const cursor = new RecordCursor(plain);
  const maxRecordBytes = (codecIdOf(batch) === 0 ? undefined : rules.maxRecordBytes) ?? Infinity;
  let refusal: RecordsRefusal | undefined;
  let maxTimestampMs = NO_TIMESTAMP;
  for (let index = 0; index < count; index++) {
    if (!cursor.next()) return invalid(`Record ${index} of ${count} is malformed or missing.`);
    if (cursor.offsetDelta !== index) return invalid(`Record ${index} has the offset delta ${cursor.offsetDelta}.`);
    if (cursor.length > maxRecordBytes) {
      const found = `Record ${index} has ${cursor.length} bytes`;
      return refusePast(ErrorCode.INVALID_RECORD, found, 'max.decompressed.message.bytes', maxRecordBytes);
    }
    const timestampMs = baseTimestampMs + cursor.timestampDeltaMs;
    if (rules.requiresKeys && cursor.keyLength < 0) {
      refusal = blame(refusal, index, invalid(`Record ${index} has no key, which a compacted topic needs.`));
    } else if (
      (timestampMs < earliestMs || timestampMs > latestMs) &&
      timestampMs !== NO_TIMESTAMP &&
      !usesAppendTime
    ) {
      const message = `Record ${index} has the timestamp ${timestampMs}, outside [${earliestMs}, ${latestMs}].`;
      refusal = blame(refusal, index, refuse(ErrorCode.INVALID_TIMESTAMP, message));
    } else if (claimsAppendTime) {
      refusal = blame(refusal, index, refuse(ErrorCode.INVALID_TIMESTAMP, 'Only the broker may set the append time.'));
    }
    if (refusal?.recordErrors.length === MAX_RECORD_ERRORS) break;
    if (timestampMs > maxTimestampMs) maxTimestampMs = timestampMs;
  }
  if (refusal !== undefined) return refusal;
  if (!cursor.atEnd) return invalid(`Bytes follow the ${count} records that the batch declares.`);

  setTimestamp(batch, usesAppendTime ? Math.floor(rules.nowMs) : maxTimestampMs, usesAppendTime);
  return accept(batch);
}

/** Adds a record's fault to those of its batch. As in Kafka, a wrong timestamp gives the batch its code, or else the first fault. */
function blame(sofar: RecordsRefusal | undefined, batchIndex: number, fault: Refusal): RecordsRefusal {
  const decides =
    sofar === undefined || (fault.errorCode === ErrorCode.INVALID_TIMESTAMP && sofar.errorCode !== fault.errorCode);
  const refusal = decides ? { ...fault, recordErrors: sofar?.recordErrors ?? [] } : sofar;
  refusal.recordErrors.push({ batchIndex, batchIndexErrorMessage: fault.message });
  return refusal;
}

function setTimestamp(batch: Buffer, maxTimestampMs: number, isAppendTime: boolean): void {
  if (maxTimestampMs === maxTimestampOf(batch) && isAppendTime === hasFlag(batch, BatchFlag.logAppendTime)) return;
  const others = batch.readUInt16BE(BatchField.attributes) & ~BatchFlag.logAppendTime;
  batch.writeUInt16BE(others | (isAppendTime ? BatchFlag.logAppendTime : 0), BatchField.attributes);
  writeInt64(batch, BatchField.maxTimestamp, maxTimestampMs);
  updateCrc(batch);
}
