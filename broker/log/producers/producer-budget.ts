import type { Host } from '../../host/host.ts';
import type { Job, Work } from '../../host/scheduler.ts';
import type { ProducerMemory } from './producer-memory.ts';
import type { ProducerStates } from './producer-states.ts';

/** As long as clients retry a batch by default: librdkafka's `delivery.timeout.ms` is the longest. */
export const RETRY_WINDOW_MS = 300_000;
const RECOUNT_EVERY_MS = 1000;
/** Past the limit, this part of it is still admitted in each retry window, and a tenth of that at once. */
const TRICKLE_SHARE = 0.1;
export const FORGETTING: Work = { name: 'forget-producers', priority: 'background' };

export type ProducerLimitName = 'max.producer.ids' | 'memory.max.bytes:producers';

export interface ProducerLimit {
  readonly max: number;
  /** Producers were forgotten early, or with 0, a new one was refused. */
  onMet(forgotten: number, limit: ProducerLimitName): void;
}

/**
 * Bounds how many producers all logs remember. The logs that know most give up their idle ones, and the rest keep theirs.
 * One that may still retry is never given up, since its retry would be stored twice. New producers are slowed down
 * instead, on the leader. Some always get in, so a client that retries is not locked out for as long as a flood lasts.
 */
export class ProducerBudget {
  readonly #limit: ProducerLimit;
  readonly #host: Pick<Host, 'clock' | 'logger' | 'scheduler'>;
  readonly #memory: ProducerMemory;
  readonly #all: () => Iterable<ProducerStates>;
  /** Past the limit, a log that knows fewer still takes new ones freely. */
  #share = Number.POSITIVE_INFINITY;
  #countedAtMs = Number.NEGATIVE_INFINITY;
  #isForgetting = false;
  /** The trickle has been used up to this time. */
  #trickledToMs: number;

  constructor(
    limit: ProducerLimit,
    host: Pick<Host, 'clock' | 'logger' | 'scheduler'>,
    memory: ProducerMemory,
    all: () => Iterable<ProducerStates>,
  ) {
    this.#limit = limit;
    this.#host = host;
    this.#memory = memory;
    this.#all = all;
    this.#trickledToMs = host.clock.nowMs();
  }

  get limitName(): ProducerLimitName {
    return this.#limit.max <= this.#memory.capacity ? 'max.producer.ids' : 'memory.max.bytes:producers';
  }

  /** Whether a leader may take the first batch of a producer that it does not know. */
  hasRoomIn(states: ProducerStates): boolean {
    this.makeRoom();
    if (this.#memory.count <= this.#max || states.size < this.#share) return true;
    const nowMs = this.#host.clock.nowMs();
    const eachMs = RETRY_WINDOW_MS / (TRICKLE_SHARE * this.#max);
    const toMs = Math.max(this.#trickledToMs, nowMs - Math.max(eachMs, RETRY_WINDOW_MS / 10)) + eachMs;
    if (toMs <= nowMs) this.#trickledToMs = toMs;
    else this.#limit.onMet(0, this.limitName);
    return toMs <= nowMs;
  }

  /** Call it when a log has come to know more producers. */
  makeRoom(): void {
    if (this.#memory.count <= this.#max || this.#isForgetting) return;
    const { clock, scheduler } = this.#host;
    if (clock.nowMs() - this.#countedAtMs < RECOUNT_EVERY_MS) return;
    this.#isForgetting = true;
    void scheduler.run(FORGETTING, this.#forgetIdle());
  }

  get #max(): number {
    return Math.min(this.#limit.max, this.#memory.capacity);
  }

  *#forgetIdle(): Job {
    const { clock, logger } = this.#host;
    const all = [...this.#all()].filter(({ size }) => size > 0);
    this.#share = fairShare(all, 0.9 * this.#max);
    let forgotten = 0;
    for (const states of all.filter(({ size }) => size > this.#share)) {
      try {
        forgotten += yield* states.forgetDownTo(this.#share, (seenAtMs) => clock.ageMs(seenAtMs) > RETRY_WINDOW_MS);
      } catch (error) {
        logger.warn({ cause: String(error) }, 'cannot forget the idle producers of a log');
      }
      yield;
    }
    if (forgotten > 0) this.#limit.onMet(forgotten, this.limitName);
    this.#countedAtMs = clock.nowMs();
    this.#isForgetting = false;
  }
}

/** The most that each may keep, for all to fit in the room. */
function fairShare(all: readonly ProducerStates[], room: number): number {
  const sizes = Float64Array.from(all, ({ size }) => size).sort();
  let left = room;
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return Math.max(1, share);
    left -= size;
  }
  return Infinity;
}
