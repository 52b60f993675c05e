import type { FileSlice } from '../host/disk.ts';
import { nextOffsetOf, recordCountOf } from '../protocol/records/batch-header.ts';
import { abortedBetween } from './aborted-lookup.ts';
import { walkHeaders } from './batch-scan.ts';
import type { ReadLimits, ReadWithAborted } from './log.ts';
import type { LogContent } from './log-content.ts';
import type { LogTasks } from './log-tasks.ts';
import type { Segment } from './segment.ts';
import type { CacheAge } from './warm-ranges.ts';

export interface Scrubbed {
  readonly nextOffset: number;
  readonly bytes: number;
}

/** Lends out a log's batches, once they are known to be sound and in the page cache. */
export class LogReader {
  readonly #content: LogContent;
  readonly #tasks: LogTasks;
  readonly #cacheAge: CacheAge;
  #readInGeneration = -2;
  #loads: Map<number, Promise<void>> | undefined;

  constructor(content: LogContent, tasks: LogTasks, cacheAge: CacheAge) {
    this.#content = content;
    this.#tasks = tasks;
    this.#cacheAge = cacheAge;
  }

  get wasReadLately(): boolean {
    return this.#cacheAge.isRecent(this.#readInGeneration);
  }

  read(from: number, limits: ReadLimits): FileSlice | Promise<void> | undefined {
    const read = this.#read(from, limits);
    return read instanceof Promise ? read : read?.slice;
  }

  readWithAborted(from: number, limits: ReadLimits): ReadWithAborted | Promise<void> | undefined {
    const read = this.#read(from, limits);
    if (read === undefined || read instanceof Promise) return read;
    const { segment, slice } = read;
    const content = this.#content;
    const later = content.segments.slice(content.indexOf(from));
    if (later.every(({ abortedFrom }) => abortedFrom === undefined)) return { slice, aborted: [] };
    try {
      const aborted = abortedBetween(content, from, segment.offsetAt(slice.position + slice.length));
      if (Array.isArray(aborted)) return { slice, aborted };
      slice.release();
      return this.#unlessWithdrawn(aborted, aborted.baseOffset, () => aborted.loadIndex());
    } catch (error) {
      slice.release();
      this.#tasks.fail(error);
      return undefined;
    }
  }

  /** Checks about `maxBytes` from the offset on. Undefined at the log's end. */
  async scrub(offset: number, maxBytes: number): Promise<Scrubbed | undefined> {
    const content = this.#content;
    const from = Math.max(offset, content.firstOffset);
    const segment = content.segments[content.indexOf(from)];
    if (segment === undefined || from >= content.endOffset) return undefined;
    return this.#unlessWithdrawn(segment, from, () => segment.check(from, maxBytes, content.epochs));
  }

  #read(from: number, limits: ReadLimits): { segment: Segment; slice: FileSlice } | Promise<void> | undefined {
    const content = this.#content;
    const endOffset = Math.min(limits.endOffset, content.endOffset);
    if (from < content.firstOffset || from >= endOffset || !this.#tasks.isUsable) return undefined;
    this.#readInGeneration = this.#cacheAge.generation;
    try {
      for (let offset = from; ; ) {
        const segment = content.segments[content.indexOf(offset)];
        const read = segment?.read(offset, limits);
        if (segment === undefined || read === undefined) return undefined;
        if (read === 'cold') return this.#load(segment, offset, limits.maxBytes);
        if (!segment.hasEmptyBatches || limits.everyBatch) return { segment, slice: read };
        // Some clients never get past an answer that holds no record.
        read.release();
        const nextOffset = afterEmptyBatches(segment, read, endOffset);
        if (nextOffset === undefined) return this.#read(offset, { ...limits, everyBatch: true });
        offset = nextOffset;
      }
    } catch (error) {
      this.#tasks.fail(error);
      return undefined;
    }
  }

  #load(segment: Segment, offset: number, maxBytes: number): Promise<void> {
    this.#loads ??= new Map();
    let load = this.#loads.get(offset);
    if (load === undefined) {
      const loaded = this.#unlessWithdrawn(segment, offset, () => segment.load(offset, maxBytes, this.#content.epochs));
      load = loaded.then(() => void this.#loads?.delete(offset));
      this.#loads.set(offset, load);
    }
    return load;
  }

  /** A read may fail for no fault of the disk if its bytes were truncated or expired meanwhile. */
  #unlessWithdrawn<Result>(segment: Segment, offset: number, read: () => Promise<Result>): Promise<Result | undefined> {
    const { cuts } = segment;
    return this.#tasks.guard(() =>
      read().catch((error) => {
        if (cuts === segment.cuts && offset >= this.#content.firstOffset) throw error;
        return undefined;
      }),
    );
  }
}

/** Where the empty batches at the start of the range end. Undefined if there is none, but for the last before the end. */
function afterEmptyBatches(segment: Segment, { position, length }: FileSlice, endOffset: number): number | undefined {
  let nextOffset: number | undefined;
  walkHeaders(segment.file, position, position + length, (header, at) => {
    if (recordCountOf(header, at) > 0 || nextOffsetOf(header, at) >= endOffset) return false;
    nextOffset = nextOffsetOf(header, at);
    return true;
  });
  return nextOffset;
}
