/** Runs actions once the current callback and all the promises that it settled are done, before any other input. */
export class EndOfTurn {
  #actions: (() => void)[] = [];

  run(action: () => void): void {
    // A tick that is queued from a microtask runs only when no microtask is left.
    if (this.#actions.push(action) === 1) void Promise.resolve().then(this.#queueTick);
  }

  readonly #queueTick = (): void => process.nextTick(this.#runAll);

  readonly #runAll = (): void => {
    const actions = this.#actions;
    this.#actions = [];
    for (const action of actions) action();
  };
}
