import type { Clock } from '../host/clock.ts';

/** Runs scans one after another, a slice in each turn, so that neither their cost nor their number stalls the broker. */
export class ScanQueue {
  readonly #clock: Clock;
  readonly #scans: Generator<void>[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A short scan that finds the queue empty is over when this returns. */
  add(scan: Generator<void>): void {
    this.#scans.push(scan);
    if (this.#scans.length === 1) this.#runSlice();
  }

  #runSlice(): void {
    if (this.#scans[0]?.next().done) this.#scans.shift();
    if (this.#scans.length > 0) this.#clock.soon(() => this.#runSlice());
  }
}
