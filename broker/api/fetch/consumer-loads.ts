import type { Clock } from '../../host/clock.ts';
import type { ColdRead, LogReader } from '../../log/log.ts';
import type { Pace } from '../../log/pace.ts';
import type { Load } from '../../log/reading/load.ts';
import type { FetchTarget } from './fetch-sessions.ts';

/** A consumer that lacks less is not working through a backlog, and takes no rests. */
const BACKLOG_BYTES = 256 * 1024;
/** This many may be under way whatever their size, so that one which never ends cannot use up the budget. */
const MIN_LOADS = 4;
const MAX_LOADS = 512;
const NO_LOADS: ReadonlyMap<LogReader, ConsumerLoad> = new Map();

/** A partition whose records are not at hand. */
export interface ColdPartition {
  readonly target: FetchTarget;
  readonly log: LogReader;
  readonly read: ColdRead;
  /** The most that the response would take of it. */
  readonly maxBytes: number;
}

export interface ConsumerLoad {
  readonly load: Load;
  readonly fetchOffset: number;
  readonly isDamaged: boolean;
  /** About how much it will bring. */
  readonly bytes: number;
  /** If this offset was loaded for the consumer before, and turned cold again before it came back: how long that took. */
  readonly earlierLoadMs: number | undefined;
}

/**
 * The loads of one connection's fetches, at most one for each partition. They outlive the fetch that starts them, and a
 * later fetch finds their records at hand. After each, the consumer leaves the disk to live traffic for a while.
 */
export class ConsumerLoads {
  readonly #clock: Clock;
  readonly #pace: Pace;
  #byLog = NO_LOADS;
  /** What the loads that were under way together were to bring, when the last of them started. */
  #stepBytes = 0;
  #restUntilMs = Number.NEGATIVE_INFINITY;

  constructor(clock: Clock, pace: Pace) {
    this.#clock = clock;
    this.#pace = pace;
  }

  /** No load starts before then. */
  get restUntilMs(): number {
    return this.#restUntilMs;
  }

  underWay(): ConsumerLoad[] {
    return [...this.#byLog.values()].filter(({ load }) => load.endedMs === undefined);
  }

  /** Call it after each reading. It starts loads in order, for about as much as one response can carry. */
  update(cold: readonly ColdPartition[], limits: { readonly maxBytes: number; readonly maxWaitMs: number }): void {
    if (cold.length === 0 && this.#byLog.size === 0) return;
    this.#restAfterEnded(limits.maxWaitMs);
    const byLog = new Map<LogReader, ConsumerLoad>();
    for (const { log, target } of cold) {
      const known = this.#byLog.get(log);
      if (known?.fetchOffset === target.request.fetchOffset) byLog.set(log, known);
    }
    this.#byLog = byLog;
    const isResting = this.#clock.nowMs() < this.#restUntilMs;
    const loading = this.underWay().filter(({ isDamaged }) => !isDamaged);
    let count = loading.length;
    let bytes = loading.reduce((sum, each) => sum + each.bytes, 0);
    for (const partition of isResting ? [] : cold) {
      if (count >= MAX_LOADS || (count >= MIN_LOADS && bytes >= limits.maxBytes)) break;
      const earlier = byLog.get(partition.log);
      if (earlier !== undefined && earlier.load.endedMs === undefined) continue;
      const started = start(partition, earlier);
      byLog.set(partition.log, started);
      if (started.isDamaged) continue;
      count++;
      bytes += started.bytes;
      this.#stepBytes = bytes;
    }
  }

  /** A rest is no longer than the consumer said that it would wait. */
  #restAfterEnded(maxWaitMs: number): void {
    if (this.#stepBytes < BACKLOG_BYTES) return;
    for (const { load, isDamaged } of this.#byLog.values()) {
      if (load.endedMs === undefined || isDamaged) continue;
      const restMs = Math.min(this.#pace.restMsAfter(load.endedMs - load.startedMs, this.#stepBytes), maxWaitMs);
      this.#restUntilMs = Math.max(this.#restUntilMs, load.endedMs + restMs);
    }
  }
}

function start({ target, log, read, maxBytes }: ColdPartition, earlier: ConsumerLoad | undefined): ConsumerLoad {
  const { fetchOffset } = target.request;
  const { isDamaged } = read;
  const before = isDamaged || earlier?.isDamaged ? undefined : earlier?.load;
  const earlierLoadMs = before?.endedMs === undefined ? undefined : before.endedMs - before.startedMs;
  const bytes = Math.min(maxBytes, log.bytesAfter(fetchOffset));
  return { load: read.load(), fetchOffset, isDamaged, bytes, earlierLoadMs };
}
