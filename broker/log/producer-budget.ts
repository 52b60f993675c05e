import type { ProducerStates } from './producer-states.ts';

export interface ProducerLimit {
  readonly max: number;
  onForgotten(count: number): void;
}

/** Bounds what all logs remember of producers. The logs that know most give up their idlest, and the rest keep theirs. */
export class ProducerBudget {
  readonly #limit: ProducerLimit;
  readonly #all: () => ProducerStates[];
  /** How many more may come before all are counted again. */
  #room = 0;

  constructor(limit: ProducerLimit, all: () => ProducerStates[]) {
    this.#limit = limit;
    this.#all = all;
  }

  noteNew(count: number): void {
    this.#room -= count;
    if (this.#room >= 0) return;
    const { max } = this.#limit;
    const all = this.#all();
    const total = (): number => all.reduce((sum, { size }) => sum + size, 0);
    const before = total();
    if (before > max) {
      const share = fairShare(all, 0.9 * max);
      for (const states of all) states.keepNewest(share);
      this.#limit.onForgotten(before - total());
    }
    // Never too soon, since those with open transactions cannot be forgotten.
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
