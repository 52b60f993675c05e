import { setImmediate } from 'node:timers/promises';

/** Lets the real event loop turn. It is for codecs' work on large batches, which like the thread pool is not simulated. */
export function nextTurn(): Promise<void> {
  return setImmediate();
}
