import type { Clock } from '../../host/clock.ts';

/**
 * Work off the loop that readers wait for, such as bringing batches into the page cache. It goes on when they give up.
 * It is no promise, since one that never settles would keep a reaction for each reader who ever waited for it.
 */
export class Load {
  readonly startedMs: number;
  readonly #clock: Clock;
  readonly #watchers = new Set<() => void>();
  #endedMs: number | undefined;

  /** The work must not reject. */
  constructor(clock: Clock, work: Promise<unknown>) {
    this.#clock = clock;
    this.startedMs = clock.nowMs();
    void work.then(() => {
      this.#endedMs = clock.nowMs();
      for (const ended of this.#watchers) ended();
      this.#watchers.clear();
    });
  }

  get endedMs(): number | undefined {
    return this.#endedMs;
  }

  /** For a load that is under way. Gives the function that cancels the watch. */
  watch(ended: () => void): () => void {
    this.#watchers.add(ended);
    return () => void this.#watchers.delete(ended);
  }

  /** Resolves to true when it ends, or to false when the time is up. */
  endsWithin(timeoutMs: number): Promise<boolean> {
    if (this.#endedMs !== undefined || timeoutMs <= 0) return Promise.resolve(this.#endedMs !== undefined);
    return new Promise((resolve) => {
      const cancel = this.watch(() => {
        timer.cancel();
        resolve(true);
      });
      const timer = this.#clock.after(timeoutMs, () => {
        cancel();
        resolve(false);
      });
    });
  }
}
