export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** Milliseconds that never go back. Only differences on one broker mean anything. */
  nowMs(): number;
  /** Milliseconds since 1970, for time stamps. Never for timeouts, nor for ages. In a broker it is the cluster's time. */
  wallMs(): number;
  /** The same by this machine's clock, which may be wrong. */
  machineMs(): number;
  /** How long ago a time stamp was, at the least. All that deletes by age asks this. -Infinity if there is no telling. */
  ageMs(stampMs: number): number;
  after(delayMs: number, action: () => void): Timer;
  every(periodMs: number, action: () => void): Timer;
  /** Runs once the input that is already waiting has been handled, so that work can be batched. */
  soon(action: () => void): void;
}

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** Settles as `work` does, or with `onTimeout`'s outcome if that takes too long. The work itself goes on. */
export function within<T>(clock: Clock, timeoutMs: number, work: Promise<T>, onTimeout: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = clock.after(timeoutMs, () => Promise.resolve().then(onTimeout).then(resolve, reject));
    work.then(resolve, reject).finally(() => timer.cancel());
  });
}

export const systemClock: Clock = {
  nowMs: () => performance.now(),
  wallMs: () => Date.now(),
  machineMs: () => Date.now(),
  ageMs: (stampMs) => Date.now() - stampMs,
  after(delayMs, action): Timer {
    const handle = setTimeout(action, delayMs);
    return { cancel: () => clearTimeout(handle) };
  },
  every(periodMs, action): Timer {
    const handle = setInterval(action, periodMs);
    return { cancel: () => clearInterval(handle) };
  },
  soon: (action) => void setImmediate(action),
};
