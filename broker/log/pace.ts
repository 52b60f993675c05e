import type { Clock } from '../host/clock.ts';

const WINDOW_MS = 1000;
/** Compaction reads about three bytes for each that is written, and a replica must gain on its leader. */
const SPEED_OVER_WRITES = 3;
const MAX_REST_MS = 1000;

/**
 * Keeps work on old data from crowding out live traffic. While the logs are written to, such work rests between its
 * steps and so takes only a share of the time, or as much as it needs to outrun the writes.
 */
export class Pace {
  readonly #clock: Clock;
  readonly #shareOfTime: number;
  #windowStartMs: number;
  #windowBytes = 0;
  #lastBytesPerMs = 0;

  constructor(clock: Clock, percentOfTime: number) {
    this.#clock = clock;
    this.#shareOfTime = percentOfTime / 100;
    this.#windowStartMs = clock.nowMs();
  }

  get isHeldBack(): boolean {
    return this.#shareOfTime < 1 && this.#neededBytesPerMs > 0;
  }

  noteWritten(bytes: number): void {
    this.#windowBytes += bytes;
  }

  tick(): void {
    const nowMs = this.#clock.nowMs();
    if (nowMs - this.#windowStartMs < WINDOW_MS) return;
    this.#lastBytesPerMs = this.#windowBytes / (nowMs - this.#windowStartMs);
    this.#windowStartMs = nowMs;
    this.#windowBytes = 0;
  }

  /** Work that nobody waits for gets half the share. */
  restMsAfter(workedMs: number, bytes: number, isAwaited = true): number {
    if (!this.isHeldBack) return 0;
    const share = isAwaited ? this.#shareOfTime : this.#shareOfTime / 2;
    const cycleMs = Math.min(workedMs / share, bytes / this.#neededBytesPerMs);
    return Math.max(0, Math.min(cycleMs - workedMs, MAX_REST_MS));
  }

  /** What a step that lasts this long must get through to outrun the writes. */
  neededBytesIn(stepMs: number): number {
    return Math.ceil(stepMs * this.#neededBytesPerMs);
  }

  get #neededBytesPerMs(): number {
    return SPEED_OVER_WRITES * Math.max(this.#lastBytesPerMs, this.#windowBytes / WINDOW_MS);
  }
}
