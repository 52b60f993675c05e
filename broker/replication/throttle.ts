import type { Clock } from '../host/clock.ts';

/** A budget of bytes a second that may be overdrawn, since a batch cannot be split. It saves up for one second. */
export class Throttle {
  bytesPerSecond = Number.POSITIVE_INFINITY;
  readonly #clock: Clock;
  #balanceBytes = 0;
  #settledMs: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#settledMs = clock.nowMs();
  }

  get isExceeded(): boolean {
    return this.#settle() < 0;
  }

  spend(bytes: number): void {
    this.#balanceBytes = this.#settle() - bytes;
  }

  #settle(): number {
    const nowMs = this.#clock.nowMs();
    const rate = Math.min(this.bytesPerSecond, Number.MAX_SAFE_INTEGER);
    this.#balanceBytes = Math.min(rate, this.#balanceBytes + (rate * (nowMs - this.#settledMs)) / 1000);
    this.#settledMs = nowMs;
    return this.#balanceBytes;
  }
}

const setsOfLists = new WeakMap<readonly string[], ReadonlySet<string>>();

export function namesReplica(throttledReplicas: readonly string[], partition: number, brokerId: number): boolean {
  if (throttledReplicas.length === 0) return false;
  const named = setsOfLists.get(throttledReplicas) ?? new Set(throttledReplicas);
  setsOfLists.set(throttledReplicas, named);
  return named.has('*') || named.has(`${partition}:${brokerId}`);
}
