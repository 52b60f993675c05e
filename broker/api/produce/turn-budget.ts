import type { Clock } from '../../host/clock.ts';
import type { InlineBudget } from '../../protocol/records/compression.ts';

const BYTES_PER_TURN = 16 * 1024 * 1024;

/** A few small batches can decompress to gigabytes. Past this much in one turn of the loop, they wait off it. */
export class TurnBudget implements InlineBudget {
  readonly #clock: Clock;
  #spentBytes: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get isSpent(): boolean {
    return (this.#spentBytes ?? 0) >= BYTES_PER_TURN;
  }

  spend(bytes: number): void {
    if (this.#spentBytes === undefined) {
      this.#clock.soon(() => {
        this.#spentBytes = undefined;
      });
    }
    this.#spentBytes = (this.#spentBytes ?? 0) + bytes;
  }
}
