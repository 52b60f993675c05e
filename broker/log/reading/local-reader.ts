import type { FileSlice } from '../../host/disk.ts';
import type { LogDamage } from '../damage/log-damage.ts';
import type { AbortedTransaction, ColdRead, ReadLimits, ReadResult } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { LogTasks } from '../log-tasks.ts';
import type { Segment } from '../segments/segment.ts';
import { checkSegment, loadSegment } from '../segments/segment-scan.ts';
import type { CacheAge } from '../segments/warm-ranges.ts';
import { abortedBetween } from './aborted-lookup.ts';
import { afterHiddenBatches, withoutHiddenBatches } from './empty-batches.ts';
import { SegmentLoads } from './segment-loads.ts';

export interface Scrubbed {
  readonly nextOffset: number;
  readonly bytes: number;
}

/** How far one step of the search for a client's first batch looks. */
const SKIP_BYTES = 256 * 1024;
const NONE: ReadResult = { kind: 'none' };
const FAILED: ReadResult = { kind: 'failed' };
const NONE_ABORTED: readonly AbortedTransaction[] = [];

/** Lends out the batches on this broker's disk, once they are known to be sound and in the page cache. */
export class LocalReader {
  readonly #content: LogContent;
  readonly #tasks: LogTasks;
  readonly #damage: LogDamage;
  readonly #cacheAge: CacheAge;
  #readInGeneration: number | undefined;
  #loads: SegmentLoads | undefined;

  constructor(content: LogContent, tasks: LogTasks, damage: LogDamage, cacheAge: CacheAge) {
    this.#content = content;
    this.#tasks = tasks;
    this.#damage = damage;
    this.#cacheAge = cacheAge;
  }

  get wasReadLately(): boolean {
    return this.#readInGeneration !== undefined && this.#cacheAge.isRecent(this.#readInGeneration);
  }

  read(from: number, limits: ReadLimits): ReadResult {
    if (!this.#isServing) return FAILED;
    const content = this.#content;
    const endOffset = Math.min(limits.endOffset, content.endOffset);
    if (from < content.localStartOffset || from >= endOffset) return NONE;
    this.#readInGeneration = this.#cacheAge.generation;
    for (let offset = from; ; ) {
      const segment = content.segments[content.indexOf(offset)];
      if (segment === undefined) return NONE;
      let slice: FileSlice | undefined;
      try {
        const hides = segment.hasEmptyBatches && !limits.everyBatch;
        const shownOffset = hides ? skipHidden(segment, offset, endOffset) : undefined;
        if (typeof shownOffset === 'number') {
          offset = shownOffset;
          continue;
        }
        const read = shownOffset ?? segment.read(offset, limits);
        if (read === undefined) return NONE;
        if (read === 'cold') return this.#coldBatches(segment, offset, limits.maxBytes);
        slice = read;
        if (!hides) return this.#ready(segment, offset, slice, slice.position + slice.length, limits);
        const shown = withoutHiddenBatches(segment, slice, endOffset);
        return this.#ready(segment, offset, shown.slice, shown.endPosition, limits);
      } catch (error) {
        slice?.release();
        return this.#afterError(segment, offset, error);
      }
    }
  }

  /** Checks about `maxBytes` from the offset on. Undefined at the log's end, and once it is out of service. */
  async scrub(offset: number, maxBytes: number): Promise<Scrubbed | undefined> {
    const content = this.#content;
    const from = Math.max(offset, content.localStartOffset);
    const segment = content.segments[content.indexOf(from)];
    if (segment === undefined || from >= content.endOffset || !this.#isServing) return undefined;
    const damaged = segment.damageAt(from);
    if (damaged !== undefined) return { nextOffset: damaged.to.offset, bytes: 0 };
    const checked = await this.#unlessWithdrawn(segment, from, () =>
      checkSegment(segment, from, maxBytes, content.epochs),
    );
    return checked ?? { nextOffset: from, bytes: 0 };
  }

  get #isServing(): boolean {
    return this.#tasks.isUsable && this.#content.unfinished === undefined;
  }

  /** The slice holds the segment's batches from `offset` up to `endPosition`. */
  #ready(segment: Segment, offset: number, slice: FileSlice, endPosition: number, limits: ReadLimits): ReadResult {
    const content = this.#content;
    const mayBeAborted =
      limits.listsAborted &&
      content.segments.slice(content.indexOf(offset)).some(({ abortedFrom }) => abortedFrom !== undefined);
    if (!mayBeAborted) return { kind: 'ready', slice, aborted: NONE_ABORTED };
    const aborted = abortedBetween(content, offset, segment.offsetAt(endPosition));
    if (Array.isArray(aborted)) return { kind: 'ready', slice, aborted };
    slice.release();
    return this.#coldIndex(aborted);
  }

  #coldBatches(segment: Segment, offset: number, maxBytes: number): ColdRead {
    return this.#cold(segment, offset, segment.damageAt(offset) !== undefined, () =>
      this.#unlessWithdrawn(segment, offset, () => loadSegment(segment, offset, maxBytes, this.#content.epochs)),
    );
  }

  #coldIndex(segment: Segment): ColdRead {
    const { baseOffset } = segment;
    return this.#cold(segment, baseOffset, false, () =>
      this.#unlessWithdrawn(segment, baseOffset, () => segment.loadIndex()),
    );
  }

  #afterError(segment: Segment, offset: number, error: unknown): ReadResult {
    const worthRetrying = this.#damage.notice(error);
    return this.#isServing ? this.#cold(segment, offset, true, () => worthRetrying) : FAILED;
  }

  #cold(segment: Segment, offset: number, isDamaged: boolean, work: () => Promise<unknown>): ColdRead {
    this.#loads ??= new SegmentLoads();
    const loads = this.#loads;
    return { kind: 'cold', isDamaged, load: () => loads.startOrJoin(segment, offset, work) };
  }

  /** A read may fail for no fault of the disk if its bytes were truncated or expired meanwhile. */
  #unlessWithdrawn<Result>(segment: Segment, offset: number, read: () => Promise<Result>): Promise<Result | undefined> {
    const { revision } = segment;
    return this.#damage.guard(() =>
      read().catch((error) => {
        if (revision === segment.revision && offset >= this.#content.localStartOffset) throw error;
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
