import type { Clock } from '../host/clock.ts';
import type { FileSlice } from '../host/disk.ts';
import type { LogReader } from '../log/log.ts';
import { abortedTest } from '../log/reading/aborted-lookup.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import {
  BatchFlag,
  baseOffsetOf,
  batchBytesOf,
  hasFlag,
  leaderEpochOf,
  nextOffsetOf,
  producerIdOf,
} from '../protocol/records/batch-header.ts';
import { MAX_DECOMPRESSED_BYTES, withRecords } from '../protocol/records/compression.ts';
import { RecordCursor } from '../protocol/records/record-cursor.ts';
import type { StoredRecord } from './role.ts';

/** A few milliseconds of work, after which other requests get their turn. */
const STEP_BYTES = 256 * 1024;
/** How often a read that waits for the disk asks whether it is still wanted. */
const LOAD_WAIT_MS = 1000;

/** The last record of each key, by the key's bytes. */
type Latest = Map<string, Omit<StoredRecord, 'key'>>;

/**
 * Passes a partition's records to `apply`, up to the end of its log, and rejects if they cannot be read. Those of
 * aborted transactions are left out. Most records are soon superseded, so of each step only a key's last is passed.
 */
export async function readState(
  log: LogReader,
  clock: Clock,
  isWanted: () => boolean,
  apply: (record: StoredRecord) => void,
): Promise<void> {
  const limits = { endOffset: log.endOffset, maxBytes: STEP_BYTES, atLeastOneBatch: true, listsAborted: true };
  const latest: Latest = new Map();
  const flush = (): void => {
    for (const [key, record] of latest) apply({ ...record, key: Buffer.from(key, 'latin1') });
    latest.clear();
  };
  for (let offset = log.startOffset; offset < limits.endOffset && isWanted(); ) {
    const read = log.read(offset, limits);
    if (read.kind === 'cold') {
      await read.load().endsWithin(LOAD_WAIT_MS);
      continue;
    }
    if (read.kind !== 'ready') throw new Error(`offset ${offset} cannot be read`);
    const [batches, isAborted] = [contentOf(read.slice), abortedTest(read.aborted)];
    for (let at = 0; at < batches.length; at += batchBytesOf(batches, at)) {
      const batch = batches.subarray(at, at + batchBytesOf(batches, at));
      offset = nextOffsetOf(batch);
      if (hasFlag(batch, BatchFlag.control) || isAborted(batch)) continue;
      // A record of an open transaction may yet be aborted, so it must not supersede others of its key here.
      const openProducerId = openProducerOf(log, batch);
      if (openProducerId !== undefined) flush();
      const reading = collect(batch, openProducerId, latest);
      const outcome = reading instanceof Promise ? await reading : reading;
      if (!outcome.ok) throw new Error(`before offset ${offset}: ${outcome.message}`);
      if (openProducerId !== undefined) flush();
    }
    flush();
    await new Promise<void>((resolve) => clock.soon(resolve));
  }
}

function openProducerOf(log: LogReader, batch: Buffer): number | undefined {
  const { id, openOffset = Number.POSITIVE_INFINITY } = log.producer(producerIdOf(batch)) ?? {};
  return openOffset <= baseOffsetOf(batch) ? id : undefined;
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

function collect(
  batch: Buffer,
  openProducerId: number | undefined,
  latest: Latest,
): OrRefusal<null> | Promise<OrRefusal<null>> {
  const position = [leaderEpochOf(batch), baseOffsetOf(batch)] as const;
  return withRecords(batch, MAX_DECOMPRESSED_BYTES, (_, records) => {
    for (const cursor = new RecordCursor(records); !cursor.atEnd; ) {
      if (!cursor.next() || cursor.keyLength < 0) return refuse(ErrorCode.CORRUPT_MESSAGE, 'A record is malformed.');
      const key = records.toString('latin1', cursor.keyStart, cursor.keyStart + cursor.keyLength);
      latest.set(key, { value: cursor.value(), position, openProducerId });
    }
    return accept(null);
  });
}
