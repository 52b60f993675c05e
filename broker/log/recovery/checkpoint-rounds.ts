export interface CheckpointedLog {
  readonly checkpointer: { readonly isDue: boolean; readonly hasNews: boolean; take(): Promise<void> };
}

/** Takes the checkpoints that are due, one at a time, to leave the disk and the thread pool to the traffic. */
export class CheckpointRounds {
  readonly #logs: () => Iterable<CheckpointedLog>;
  /** Without it, an idle broker would look at each of its logs every second. */
  #mayHaveNews = true;
  #isWorking = false;

  constructor(logs: () => Iterable<CheckpointedLog>) {
    this.#logs = logs;
  }

  noteChange(): void {
    this.#mayHaveNews = true;
  }

  tick(): void {
    if (this.#mayHaveNews && !this.#isWorking) void this.#goRound();
  }

  async #goRound(): Promise<void> {
    this.#isWorking = true;
    this.#mayHaveNews = false;
    for (const { checkpointer } of this.#logs()) {
      if (checkpointer.isDue) await checkpointer.take();
      this.#mayHaveNews ||= checkpointer.hasNews;
    }
    this.#isWorking = false;
  }
}
