import type { Clock } from '../host/clock.ts';
import type { FileSlice } from '../host/disk.ts';
import type { Log } from '../log/log.ts';
import { accept, ErrorCode, type Outcome, refuse } from '../protocol/error-codes.ts';
import { batchBytesOf, nextOffsetOf } from '../protocol/records/batch-header.ts';
import { MAX_DECOMPRESSED_BYTES, withRecords } from '../protocol/records/compression.ts';
import { RecordCursor } from '../protocol/records/record-cursor.ts';
import { decodeRecord, type StateRecord } from './records.ts';

/** A few milliseconds of work, after which other requests get their turn. */
const STEP_BYTES = 256 * 1024;

/** The last value of each key, by the key's bytes. */
type Latest = Map<string, Buffer | null>;

/**
 * Passes a partition's records to `apply`, up to the end of its log, and rejects if they cannot be read.
 * Most commits are soon superseded, so of each step only the last record of a key is decoded.
 */
export async function readState(
  log: Log,
  clock: Clock,
  isWanted: () => boolean,
  apply: (record: StateRecord) => void,
): Promise<void> {
  const limits = { endOffset: log.endOffset, maxBytes: STEP_BYTES, atLeastOneBatch: true };
  for (let offset = log.startOffset; offset < limits.endOffset && isWanted(); ) {
    const slice = log.read(offset, limits);
    if (slice === undefined) throw new Error(`offset ${offset} cannot be read`);
    if (slice instanceof Promise) {
      await slice;
      continue;
    }
    const batches = contentOf(slice);
    const latest: Latest = new Map();
    for (let at = 0; at < batches.length; at += batchBytesOf(batches, at)) {
      const batch = batches.subarray(at, at + batchBytesOf(batches, at));
      const reading = withRecords(batch, MAX_DECOMPRESSED_BYTES, (_, records) => collect(records, latest));
      const outcome = reading instanceof Promise ? await reading : reading;
      if (!outcome.ok) throw new Error(`at offset ${offset}: ${outcome.message}`);
      offset = nextOffsetOf(batch);
    }
    for (const [key, value] of latest) {
      const record = decodeRecord(Buffer.from(key, 'latin1'), value);
      if (record !== undefined) apply(record);
    }
    await new Promise<void>((resolve) => clock.soon(resolve));
  }
}

function contentOf(slice: FileSlice): Buffer {
  try {
    const content = Buffer.allocUnsafe(slice.length);
    if (slice.file.read(content, slice.position) < slice.length) throw new Error('a segment is shorter than it was');
    return content;
  } finally {
    slice.release();
  }
}

function collect(records: Buffer, latest: Latest): Outcome<null> {
  for (const cursor = new RecordCursor(records); !cursor.atEnd; ) {
    if (!cursor.next() || cursor.keyLength < 0) return refuse(ErrorCode.CORRUPT_MESSAGE, 'A record is malformed.');
    latest.set(records.toString('latin1', cursor.keyStart, cursor.keyStart + cursor.keyLength), cursor.value());
  }
  return accept(null);
}
