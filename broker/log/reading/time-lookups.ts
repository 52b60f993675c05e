import type { Clock } from '../../host/clock.ts';
import type { LogDamage } from '../damage/log-damage.ts';
import type { TimeLookupResult, TimeTarget } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import { Load } from './load.ts';
import { offsetAtTime, offsetOfMaxTimestamp } from './time-search.ts';

/** Those under way, and those whose answers nobody has come for yet. */
const MAX_LOOKUPS = 16;
const TIMED_OUT: TimeLookupResult = { kind: 'timed out' };

interface Answer {
  readonly result: TimeLookupResult;
  /** Whether the log still gives the same result. */
  isCurrent(): boolean;
}

interface Lookup {
  readonly target: TimeTarget;
  /** How many were started before it. */
  readonly serial: number;
  readonly load: Load;
  readonly answer: Promise<Answer>;
}

/**
 * One log's lookups by time. A lookup outlives a caller whose time is up, and keeps its answer for the retry. So even a
 * disk that is slower than every caller's deadline gives answers.
 */
export class TimeLookups {
  readonly #content: LogContent;
  readonly #damage: LogDamage;
  readonly #clock: Clock;
  /** The oldest comes first. */
  readonly #lookups = new Map<TimeTarget, Lookup>();
  #started = 0;

  constructor(content: LogContent, damage: LogDamage, clock: Clock) {
    this.#content = content;
    this.#damage = damage;
    this.#clock = clock;
  }

  async find(target: TimeTarget, timeoutMs: number): Promise<TimeLookupResult> {
    const deadlineMs = this.#clock.nowMs() + timeoutMs;
    const startedBefore = this.#started;
    for (;;) {
      const lookup = this.#lookups.get(target) ?? this.#lookupInTheWay() ?? this.#start(target);
      if (!(await lookup.load.endsWithin(deadlineMs - this.#clock.nowMs()))) return TIMED_OUT;
      if (lookup.target !== target) continue;
      if (this.#lookups.get(target) === lookup) this.#lookups.delete(target);
      const { result, isCurrent } = await lookup.answer;
      // One that began before this call may have missed a write that the caller has seen.
      if (lookup.serial >= startedBefore || isCurrent()) return result;
    }
  }

  /** Makes room for one more. If all are under way, it gives the oldest. */
  #lookupInTheWay(): Lookup | undefined {
    if (this.#lookups.size < MAX_LOOKUPS) return undefined;
    for (const [target, { load }] of this.#lookups) {
      if (load.endedMs === undefined) continue;
      this.#lookups.delete(target);
      return undefined;
    }
    return this.#lookups.values().next().value;
  }

  #start(target: TimeTarget): Lookup {
    const answer = this.#search(target);
    const lookup = { target, serial: this.#started++, load: new Load(this.#clock, answer), answer };
    this.#lookups.set(target, lookup);
    return lookup;
  }

  async #search(target: TimeTarget): Promise<Answer> {
    const content = this.#content;
    const [endOffset, lastEpoch, greatestMs] = [content.endOffset, content.epochs.last, greatestTimestampIn(content)];
    // Noted first, since a segment can be cut while the batch that was found in it is decompressed.
    const revisions = new Map(content.segments.map((segment) => [segment, segment.revision]));
    const search = await this.#damage.retry(() =>
      target === 'greatest' ? offsetOfMaxTimestamp(content) : offsetAtTime(content, target),
    );
    const found = search?.result;
    if (found !== undefined) {
      const segment = content.segments[content.indexOf(found.offset)];
      const isUnchanged = (): boolean =>
        segment !== undefined && segment.revision === revisions.get(segment) && found.offset >= content.startOffset;
      return {
        result: { kind: 'found', ...found },
        isCurrent: () => isUnchanged() && (target !== 'greatest' || greatestTimestampIn(content) === greatestMs),
      };
    }
    if (search === undefined || this.#damage.ranges.length > 0) {
      return { result: { kind: 'failed' }, isCurrent: () => false };
    }
    return {
      result: { kind: 'none' },
      isCurrent: () => content.endOffset === endOffset && content.epochs.last === lastEpoch,
    };
  }
}

function greatestTimestampIn({ segments }: LogContent): number {
  return segments.reduce((max, { maxTimestampMs }) => Math.max(max, maxTimestampMs), Number.NEGATIVE_INFINITY);
}
