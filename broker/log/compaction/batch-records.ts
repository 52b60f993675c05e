import { accept } from '../../protocol/error-codes.ts';
import {
  BATCH_HEADER_BYTES,
  BATCH_PREFIX_BYTES,
  BatchField,
  BatchFlag,
  baseOffsetOf,
  baseTimestampOf,
  codecIdOf,
  hasFlag,
  NO_TIMESTAMP,
  recordCountOf,
  updateCrc,
  writeInt64,
} from '../../protocol/records/batch-header.ts';
import {
  COMPRESSIONS,
  compress,
  compressOffLoop,
  MAX_DECOMPRESSED_BYTES,
  withRecords,
} from '../../protocol/records/compression.ts';
import { inTurn } from '../../protocol/records/off-loop.ts';
import { RecordCursor } from '../../protocol/records/record-cursor.ts';

const CODEC_BITS = 0x07;
const INLINE_COMPRESSION_BYTES = 32 * 1024;
/** About a millisecond of hashing. */
const RECORDS_PER_TURN = 500;

export type RecordVisit = (record: RecordCursor, offset: number, bytes: () => Buffer) => void;

/** Walks batches' records in short turns, so that the event loop stays free. */
export class RecordWalker {
  readonly #nextTurn: () => Promise<void>;
  #recordsThisTurn = 0;

  constructor(nextTurn: () => Promise<void>) {
    this.#nextTurn = nextTurn;
  }

  /** False for a batch that is no user's records, or cannot be read. Such a batch is kept as it is. */
  async walk(batch: Buffer, visit: RecordVisit): Promise<boolean> {
    if (hasFlag(batch, BatchFlag.control)) return false;
    const plain = await withRecords(batch, MAX_DECOMPRESSED_BYTES, (_, records) =>
      accept(codecIdOf(batch) === 0 ? records : Buffer.from(records)),
    );
    if (!plain.ok) return false;
    const cursor = new RecordCursor(plain.value);
    let start = 0;
    const bytes = (): Buffer => plain.value.subarray(start, cursor.position);
    for (let left = recordCountOf(batch); left > 0; left--) {
      start = cursor.position;
      if (!cursor.next()) return false;
      visit(cursor, baseOffsetOf(batch) + cursor.offsetDelta, bytes);
      if (++this.#recordsThisTurn % RECORDS_PER_TURN === 0) await this.#nextTurn();
    }
    return true;
  }

  /** The batch with only the records that `keeps` chooses. It spans the same offsets, even if it is left empty. */
  async filter(batch: Buffer, keeps: (record: RecordCursor, offset: number) => boolean): Promise<Buffer> {
    const kept: Buffer[] = [];
    let maxTimestampMs = NO_TIMESTAMP;
    const isRead = await this.walk(batch, (record, offset, bytes) => {
      if (!keeps(record, offset)) return;
      kept.push(bytes());
      maxTimestampMs = Math.max(maxTimestampMs, baseTimestampOf(batch) + record.timestampDeltaMs);
    });
    if (!isRead || kept.length === recordCountOf(batch)) return batch;
    const compression = kept.length === 0 ? 'none' : (COMPRESSIONS[codecIdOf(batch)] ?? 'none');
    const plain = Buffer.concat(kept);
    const isSmall = compression === 'none' || plain.length <= INLINE_COMPRESSION_BYTES;
    const body = isSmall ? compress(compression, plain) : await inTurn(() => compressOffLoop(compression, plain));
    const filtered = Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), body]);
    const attributes = batch.readUInt16BE(BatchField.attributes) & ~CODEC_BITS;
    filtered.writeUInt16BE(attributes | COMPRESSIONS.indexOf(compression), BatchField.attributes);
    filtered.writeInt32BE(filtered.length - BATCH_PREFIX_BYTES, BatchField.length);
    filtered.writeInt32BE(kept.length, BatchField.recordCount);
    if (!hasFlag(batch, BatchFlag.logAppendTime)) writeInt64(filtered, BatchField.maxTimestamp, maxTimestampMs);
    updateCrc(filtered);
    return filtered;
  }
}
