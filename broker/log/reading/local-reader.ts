import type { FileSlice } from '../../host/disk.ts';
import type { LogDamage } from '../damage/log-damage.ts';
import type { ReadLimits, ReadWithAborted } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { LogTasks } from '../log-tasks.ts';
import type { Segment } from '../segments/segment.ts';
import { checkSegment, loadSegment } from '../segments/segment-scan.ts';
import type { CacheAge } from '../segments/warm-ranges.ts';
import { abortedBetween } from './aborted-lookup.ts';
import { afterHiddenBatches, withoutHiddenBatches } from './empty-batches.ts';

export interface Scrubbed {
  readonly nextOffset: number;
  readonly bytes: number;
}

/** How far one step of the search for a client's first batch looks. */
const SKIP_BYTES = 256 * 1024;

interface Read {
  readonly segment: Segment;
  readonly slice: FileSlice;
  /** The offset asked for, or the first after it that is not hidden. */
  readonly offset: number;
  readonly endPosition: number;
}

/** Lends out a log's batches, once they are known to be sound and in the page cache. */
export class LogReader {
  readonly #content: LogContent;
  readonly #tasks: LogTasks;
  readonly #damage: LogDamage;
  readonly #cacheAge: CacheAge;
  #readInGeneration = -2;
  #loads: Map<number, Promise<void>> | undefined;

  constructor(content: LogContent, tasks: LogTasks, damage: LogDamage, cacheAge: CacheAge) {
    this.#content = content;
    this.#tasks = tasks;
    this.#damage = damage;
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
    const { segment, slice, offset, endPosition } = read;
    const content = this.#content;
    const later = content.segments.slice(content.indexOf(offset));
    if (later.every(({ abortedFrom }) => abortedFrom === undefined)) return { slice, aborted: [] };
    try {
      const aborted = abortedBetween(content, offset, segment.offsetAt(endPosition));
      if (Array.isArray(aborted)) return { slice, aborted };
      slice.release();
      return this.#unlessWithdrawn(aborted, aborted.baseOffset, () => aborted.loadIndex());
    } catch (error) {
      slice.release();
      return this.#afterError(error);
    }
  }

  /** Checks about `maxBytes` from the offset on. Undefined at the log's end, and once it is out of service. */
  async scrub(offset: number, maxBytes: number): Promise<Scrubbed | undefined> {
    const content = this.#content;
    const from = Math.max(offset, content.firstOffset);
    const segment = content.segments[content.indexOf(from)];
    if (segment === undefined || from >= content.endOffset || !this.#isServing) return undefined;
    const damaged = segment.damageAt(from);
    if (damaged !== undefined) return { nextOffset: damaged.to.offset, bytes: 0 };
    const checked = await this.#unlessWithdrawn(segment, from, () =>
      checkSegment(segment, from, maxBytes, content.epochs),
    );
    return checked ?? { nextOffset: from, bytes: 0 };
  }

  #read(from: number, limits: ReadLimits): Read | Promise<void> | undefined {
    const content = this.#content;
    const endOffset = Math.min(limits.endOffset, content.endOffset);
    if (from < content.firstOffset || from >= endOffset || !this.#isServing) return undefined;
    this.#readInGeneration = this.#cacheAge.generation;
    let slice: FileSlice | undefined;
    try {
      for (let offset = from; ; ) {
        const segment = content.segments[content.indexOf(offset)];
        if (segment === undefined) return undefined;
        const hides = segment.hasEmptyBatches && !limits.everyBatch;
        const shownOffset = hides ? skipHidden(segment, offset, endOffset) : undefined;
        if (typeof shownOffset === 'number') {
          offset = shownOffset;
          continue;
        }
        const read = shownOffset ?? segment.read(offset, limits);
        if (read === undefined) return undefined;
        if (read === 'cold') return this.#load(segment, offset, limits.maxBytes);
        slice = read;
        if (hides) return { segment, offset, ...withoutHiddenBatches(segment, slice, endOffset) };
        return { segment, offset, slice, endPosition: slice.position + slice.length };
      }
    } catch (error) {
      slice?.release();
      return this.#afterError(error);
    }
  }

  get #isServing(): boolean {
    return this.#tasks.isUsable && this.#content.unfinished === undefined;
  }

  #afterError(error: unknown): Promise<void> | undefined {
    const worthRetrying = this.#damage.notice(error);
    return this.#isServing ? worthRetrying : undefined;
  }

  #load(segment: Segment, offset: number, maxBytes: number): Promise<void> {
    this.#loads ??= new Map();
    let load = this.#loads.get(offset);
    if (load === undefined) {
      const loaded = this.#unlessWithdrawn(segment, offset, () =>
        loadSegment(segment, offset, maxBytes, this.#content.epochs),
      );
      load = loaded.then(() => void this.#loads?.delete(offset));
      this.#loads.set(offset, load);
    }
    return load;
  }

  /** A read may fail for no fault of the disk if its bytes were truncated or expired meanwhile. */
  #unlessWithdrawn<Result>(segment: Segment, offset: number, read: () => Promise<Result>): Promise<Result | undefined> {
    const { cuts } = segment;
    return this.#damage.guard(() =>
      read().catch((error) => {
        if (cuts === segment.cuts && offset >= this.#content.firstOffset) throw error;
        return undefined;
      }),
    );
  }
}

/** A later offset to read from, if the batch at this one is hidden from clients. */
function skipHidden(segment: Segment, offset: number, endOffset: number): number | 'cold' | undefined {
  const ahead = segment.read(offset, { endOffset, maxBytes: SKIP_BYTES, atLeastOneBatch: true });
  if (ahead === undefined || ahead === 'cold') return ahead;
  ahead.release();
  return afterHiddenBatches(segment, ahead, endOffset);
}
