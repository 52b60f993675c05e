import type { Clock } from '../../host/clock.ts';
import { MAX_PRODUCERS, type ProducerStates } from './producer-states.ts';

/** As long as clients retry a batch by default: librdkafka's `delivery.timeout.ms` is the longest. */
const RETRY_WINDOW_MS = 300_000;
const RECOUNT_EVERY_MS = 1000;

export interface ProducerLimit {
  readonly max: number;
  /** Producers were forgotten early, or with 0, a new one was refused. */
  onMet(forgotten: number): void;
}

/**
 * Bounds what all logs remember of producers. The logs that know most give up their idlest, and the rest keep theirs.
 * One that may still retry is not given up, since its retry would be stored twice: new producers wait instead.
 */
export class ProducerBudget {
  readonly #limit: ProducerLimit;
  readonly #clock: Clock;
  readonly #all: () => ProducerStates[];
  /** How many more may come before all are counted again. */
  #room = 0;
  /** A log that knows this many takes no more. */
  #maxEach = MAX_PRODUCERS;
  #countedAtMs = Number.NEGATIVE_INFINITY;

  constructor(limit: ProducerLimit, clock: Clock, all: () => ProducerStates[]) {
    this.#limit = limit;
    this.#clock = clock;
    this.#all = all;
  }

  /** Whether a leader may take the first batch of a producer that it does not know. */
  hasRoomIn(states: ProducerStates): boolean {
    if (states.size >= this.#maxEach && this.#clock.nowMs() - this.#countedAtMs >= RECOUNT_EVERY_MS) this.#makeRoom();
    if (states.size < this.#maxEach) return true;
    this.#limit.onMet(0);
    return false;
  }

  noteNew(count: number): void {
    this.#room -= count;
    if (this.#room < 0) this.#makeRoom();
  }

  #makeRoom(): void {
    const { max } = this.#limit;
    const all = this.#all();
    const total = (): number => all.reduce((sum, { size }) => sum + size, 0);
    const before = total();
    const share = before > max ? fairShare(all, 0.9 * max) : Number.POSITIVE_INFINITY;
    // A follower cannot refuse what its leaders have taken.
    const mustForget = before > 2 * max;
    const mayForget = (seenAtMs: number): boolean => mustForget || this.#clock.ageMs(seenAtMs) > RETRY_WINDOW_MS;
    for (const states of all) {
      states.keepNewest(Math.min(share, states.size < MAX_PRODUCERS ? MAX_PRODUCERS : 0.9 * MAX_PRODUCERS), mayForget);
    }
    if (total() < before) this.#limit.onMet(before - total());
    this.#maxEach = total() > max ? Math.min(share, MAX_PRODUCERS) : MAX_PRODUCERS;
    this.#countedAtMs = this.#clock.nowMs();
    // Never too soon, since some cannot be forgotten.
    this.#room = Math.max(max - total(), max / 20);
  }
}

/** The most that each may keep, for all to fit in the room. */
function fairShare(all: readonly ProducerStates[], room: number): number {
  const sizes = all.map(({ size }) => size).sort((a, b) => a - b);
  let left = room;
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return Math.max(1, share);
    left -= size;
  }
  return Infinity;
}
