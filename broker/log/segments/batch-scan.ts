import { crc32c } from '@node-rs/crc32';
import {
  BATCH_HEADER_BYTES,
  BatchField,
  baseOffsetOf,
  batchBytesOf,
  hasValidCrc,
  lastOffsetDeltaOf,
  MAGIC,
  magicOf,
  nextOffsetOf,
} from '../../protocol/records/batch-header.ts';
import { MAX_MARKER_BYTES, type Marker, readMarker } from '../../protocol/records/marker.ts';
import { isReadFailure, readAroundBadPages } from '../files/bad-pages.ts';
import type { PooledFile } from '../files/open-files.ts';

const SCAN_BUFFER_BYTES = 1024 * 1024;
const CRC_CHUNK_BYTES = 64 * 1024;
const MAX_SCANS = 4;
const MAX_SCANS_PER_LOG = 2;
const headers = Buffer.allocUnsafeSlow(8 * 1024);

/** A file holds something other than what was written. */
export class DamageError extends Error {
  readonly file: PooledFile | undefined;

  constructor(message: string, file?: PooledFile) {
    super(message);
    this.file = file;
  }
}

/** A read has come to damage that is known, and awaits its repair. */
export class KnownDamageError extends DamageError {}

/** Gets the batch at `at` in `bytes`, which it must not keep. Returning false ends the walk before that batch. */
export type Visit = (bytes: Buffer, at: number, position: number) => boolean;

/** Visits the headers of batches in the page cache, and returns the position at which it stopped. */
export function walkHeaders(file: PooledFile, from: number, to: number, visit: Visit): number {
  let [chunkStart, chunkEnd] = [0, 0];
  let position = from;
  while (position < to) {
    if (position + BATCH_HEADER_BYTES > chunkEnd) {
      chunkStart = position;
      chunkEnd = position + readWarm(file, headers, position);
    }
    const at = position - chunkStart;
    if (position + BATCH_HEADER_BYTES > chunkEnd || !isPlausibleHeader(headers, at)) {
      throw new DamageError(`there is no batch at byte ${position}`, file);
    }
    if (!visit(headers, at, position)) break;
    position += batchBytesOf(headers, at);
  }
  return position;
}

/** For a control batch of which `walkHeaders` has shown only the header. */
export function readMarkerAt(file: PooledFile, position: number): Marker | undefined {
  const batch = Buffer.alloc(MAX_MARKER_BYTES);
  const isWhole = readWarm(file, batch, position) >= batchBytesOf(batch);
  if (!isWhole || !hasValidCrc(batch)) throw new DamageError(`the marker at byte ${position} is damaged`, file);
  return readMarker(batch);
}

/** Like `walkHeaders`, but throws unless each batch that begins before `to` holds its CRC. */
export function checkCrcs(file: PooledFile, from: number, to: number): number {
  const buffer = Buffer.allocUnsafe(CRC_CHUNK_BYTES);
  return walkHeaders(file, from, to, (header, at, position) => {
    const end = position + batchBytesOf(header, at);
    let [next, crc] = [position + BatchField.attributes, 0];
    for (let count = 1; count > 0 && next < end; next += count) {
      count = readWarm(file, buffer.subarray(0, end - next), next);
      crc = crc32c(buffer.subarray(0, count), crc);
    }
    if (crc === header.readUInt32BE(at + BatchField.crc)) return true;
    throw new DamageError(`the batch at byte ${position} is damaged`, file);
  });
}

/** Whether one page is bad or the whole device is for a read off the loop to find out. */
function readWarm(file: PooledFile, target: Buffer, position: number): number {
  try {
    return file.use().read(target, position);
  } catch (error) {
    throw isReadFailure(error) ? new DamageError(`byte ${position} cannot be read: ${error}`, file) : error;
  }
}

export function isPlausibleHeader(bytes: Buffer, at: number): boolean {
  return (
    magicOf(bytes, at) === MAGIC && batchBytesOf(bytes, at) >= BATCH_HEADER_BYTES && lastOffsetDeltaOf(bytes, at) >= 0
  );
}

export interface Scan {
  readonly file: PooledFile;
  readonly from: number;
  /** The scan ends with the first batch that reaches this position. */
  readonly to: number;
  /** No batch may reach past it. */
  readonly fileBytes: number;
  /** What the first batch must start with, if that is known. */
  readonly firstOffset?: number;
}

export interface ScanEnd {
  readonly position: number;
  readonly damaged: boolean;
}

interface Slot {
  buffer: Buffer;
  /** Undefined while the slot is free. */
  file: PooledFile | undefined;
}

/**
 * Reads batches off the loop and checks their CRCs and offsets, a few scans at a time. A read cannot be called off, and
 * one that hangs keeps its slot and one of Node's four threads. So a file gets one slot, and a log no more than two.
 */
export class Scanner {
  readonly #slots: Slot[] = Array.from({ length: MAX_SCANS }, () => ({ buffer: Buffer.alloc(0), file: undefined }));
  readonly #waiting: { readonly file: PooledFile; start(slot: Slot): void }[] = [];

  scan(scan: Scan, visit: Visit): Promise<ScanEnd> {
    return this.withBuffer(scan.file, scan.fileBytes - scan.from, (buffer) => scanWith(buffer, scan, visit));
  }

  /** Lends a buffer of `wantedBytes`, or of 1 MiB if that is less, for reading the file. */
  async withBuffer<Result>(
    file: PooledFile,
    wantedBytes: number,
    use: (buffer: Buffer) => Promise<Result>,
  ): Promise<Result> {
    const free = this.#mayRead(file) ? this.#slots.find((each) => each.file === undefined) : undefined;
    if (free !== undefined) free.file = file;
    const slot = free ?? (await new Promise<Slot>((start) => this.#waiting.push({ file, start })));
    try {
      const bytes = Math.max(0, Math.min(wantedBytes, SCAN_BUFFER_BYTES));
      if (slot.buffer.length < bytes) slot.buffer = Buffer.allocUnsafeSlow(Math.min(2 * bytes, SCAN_BUFFER_BYTES));
      return await use(slot.buffer.subarray(0, bytes));
    } finally {
      this.#handOn(slot);
    }
  }

  #mayRead(file: PooledFile): boolean {
    const ofLog = this.#slots.filter((slot) => slot.file?.folder === file.folder);
    return ofLog.length < MAX_SCANS_PER_LOG && ofLog.every((slot) => slot.file !== file);
  }

  #handOn(slot: Slot): void {
    slot.file = undefined;
    const index = this.#waiting.findIndex(({ file }) => this.#mayRead(file));
    const [next] = index < 0 ? [] : this.#waiting.splice(index, 1);
    slot.file = next?.file;
    next?.start(slot);
  }
}

async function scanWith(buffer: Buffer, scan: Scan, visit: Visit): Promise<ScanEnd> {
  const { file, to, fileBytes } = scan;
  let position = scan.from;
  let expectedOffset = scan.firstOffset;
  let neededBytes = BATCH_HEADER_BYTES;
  while (position < to) {
    const chunk = await readChunk(buffer, scan, position, neededBytes);
    if (chunk.length < neededBytes) return { position, damaged: true };
    neededBytes = BATCH_HEADER_BYTES;
    for (let at = 0; position < to && at + BATCH_HEADER_BYTES <= chunk.length; ) {
      const bytes = batchBytesOf(chunk, at);
      const follows = expectedOffset === undefined || baseOffsetOf(chunk, at) === expectedOffset;
      if (!isPlausibleHeader(chunk, at) || !follows || position + bytes > fileBytes) return { position, damaged: true };
      if (at + bytes > chunk.length) {
        neededBytes = bytes;
        break;
      }
      if (!hasValidCrc(chunk, at)) return { position, damaged: true };
      if (!visit(chunk, at, position)) return { position, damaged: false };
      expectedOffset = nextOffsetOf(chunk, at);
      at += bytes;
      position += bytes;
    }
    // A damaged length must not decide how much is allocated.
    if (neededBytes > buffer.length && !(await hasValidCrcOnDisk(buffer, file, position, neededBytes))) {
      return { position, damaged: true };
    }
  }
  return { position, damaged: false };
}

async function readChunk(buffer: Buffer, scan: Scan, position: number, neededBytes: number): Promise<Buffer> {
  const wantedBytes = Math.min(
    Math.max(neededBytes, scan.to - position + BATCH_HEADER_BYTES),
    scan.fileBytes - position,
  );
  const target = neededBytes > buffer.length ? Buffer.allocUnsafeSlow(neededBytes) : buffer.subarray(0, wantedBytes);
  return target.subarray(0, await readAroundBadPages(scan.file, target, position));
}

async function hasValidCrcOnDisk(buffer: Buffer, file: PooledFile, position: number, bytes: number): Promise<boolean> {
  let [stored, computed] = [0, 0];
  for (let done = 0; done < bytes; done += buffer.length) {
    const chunk = buffer.subarray(0, bytes - done);
    if ((await readAroundBadPages(file, chunk, position + done)) < Math.max(chunk.length, 1)) return false;
    if (done === 0 && chunk.length < BATCH_HEADER_BYTES) return false;
    if (done === 0) stored = chunk.readUInt32BE(BatchField.crc);
    computed = crc32c(done === 0 ? chunk.subarray(BatchField.attributes) : chunk, computed);
  }
  return stored === computed;
}
