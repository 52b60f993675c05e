export interface BusyLog {
  syncStep(stepBytes: number): Promise<void>;
}

/**
 * Syncs busy logs in small steps, one at a time. Left alone, the kernel writes gigabytes in one burst, and an append
 * that needs the file system's metadata then waits behind them, for up to seconds and with the whole loop.
 */
export class WriteBehind {
  readonly stepBytes: number;
  /** The one that is being synced comes first. */
  readonly #due = new Set<BusyLog>();

  constructor(stepBytes: number) {
    this.stepBytes = stepBytes === 0 ? Number.POSITIVE_INFINITY : stepBytes;
  }

  note(log: BusyLog, unsyncedBytes: number): void {
    if (unsyncedBytes < this.stepBytes || this.#due.has(log)) return;
    if (this.#due.add(log).size === 1) void this.#syncDue();
  }

  async #syncDue(): Promise<void> {
    for (const log of this.#due) {
      await log.syncStep(this.stepBytes);
      this.#due.delete(log);
    }
  }
}
