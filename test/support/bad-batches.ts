import { buildBatch } from '../../broker/protocol/records/batch-builder.ts';
import { BatchField, updateCrc } from '../../broker/protocol/records/batch-header.ts';
import { COMPRESSIONS, type Compression } from '../../broker/protocol/records/compression.ts';
import { batchOf } from './batches.ts';
import { messageSet } from './message-sets.ts';

/** A batch of two records, changed, and then given the length and CRC that fit it. */
export function tampered(change: (batch: Buffer) => unknown, compression: Compression = 'none'): Buffer {
  const original = batchOf(['first', 'second'], { compression, timestampMs: 1000 });
  const result = change(original);
  const batch = Buffer.isBuffer(result) ? result : original;
  batch.writeInt32BE(batch.length - 12, BatchField.length);
  updateCrc(batch);
  return batch;
}

function patched(change: (batch: Buffer) => unknown): Buffer {
  const batch = batchOf(['first', 'second']);
  change(batch);
  return batch;
}

const withAttributes = (bits: number) => tampered((batch) => batch.writeInt16BE(bits, BatchField.attributes));
const withCount = (count: number) =>
  tampered((batch) => {
    batch.writeInt32BE(count, BatchField.recordCount);
    batch.writeInt32BE(count - 1, BatchField.lastOffsetDelta);
  });

/** What no producer should send, by name, with the error code that Tidemark gives it. */
export const BAD_BATCHES: Readonly<Record<string, readonly [records: Buffer | null, errorCode: number]>> = {
  'null records': [null, 87],
  'no bytes': [Buffer.alloc(0), 87],
  'a few bytes': [Buffer.alloc(5), 87],
  'a batch that is cut off': [batchOf(['first']).subarray(0, -3), 87],
  'two batches': [Buffer.concat([batchOf(['first']), batchOf(['second'])]), 87],
  'a wrong CRC': [patched((batch) => batch.writeUInt8(0x21, batch.length - 2)), 2],
  'a negative length': [patched((batch) => batch.writeInt32BE(-1, BatchField.length)), 2],
  'a length below that of a header': [patched((batch) => batch.writeInt32BE(30, BatchField.length)), 2],
  'format version 3': [patched((batch) => batch.writeInt8(3, BatchField.magic)), 2],
  'format version 1': [messageSet([{ value: 'old' }]), 87],
  'a base offset': [patched((batch) => batch.writeInt32BE(7, 4)), 87],
  'no records': [withCount(0), 87],
  'more records than it holds': [withCount(3), 87],
  'fewer records than it holds': [withCount(1), 87],
  'a span that is not its count': [tampered((batch) => batch.writeInt32BE(5, BatchField.lastOffsetDelta)), 87],
  'a record longer than the batch': [tampered((batch) => batch.writeUInt8(0x7e, 61)), 87],
  'a gap in its offsets': [tampered((batch) => batch.writeUInt8(10, 64)), 87],
  'an unknown codec': [withAttributes(6), 76],
  'the control flag': [withAttributes(0x20), 87],
  'a timestamp in the far future': [batchOf(['first'], { timestampMs: 2 ** 45 }), 32],
  'a negative sequence': [batchOf(['first'], { producerId: 5, baseSequence: -4 }), 87],
  'more than max.message.bytes': [buildBatch({ records: [{ value: Buffer.alloc(1024 * 1024) }] }), 10],
  ...Object.fromEntries(
    COMPRESSIONS.slice(1).flatMap((codec, index) => [
      [`plain records that claim to be ${codec}`, [withAttributes(index + 1), 87]],
      [`${codec} that is cut off`, [tampered((batch) => batch.subarray(0, -12), codec), 87]],
    ]),
  ),
};
