/** Each job may hold a whole decompressed batch. Two also leave half of Node's thread pool to the disk. */
export const MAX_RUNNING_JOBS = 2;

let running = 0;
/** By sender. The sender whose turn is next comes first. */
const waiting = new Map<object, Set<() => void>>();

/**
 * Runs a job that decompresses or compresses off the loop. A job must not wait for another.
 * Senders take turns, so that one with thousands of jobs holds the others up by only one.
 */
export function inTurn<Value>(job: () => Promise<Value>, sender: object = job): Promise<Value> {
  return codecThreads.run(job, sender);
}

/** Threads belong to the process and not to a broker's host. The simulator replaces `run`, to decide when jobs end. */
export const codecThreads = { run: runWhenFree };

async function runWhenFree<Value>(job: () => Promise<Value>, sender: object): Promise<Value> {
  if (running < MAX_RUNNING_JOBS) running++;
  else
    await new Promise<void>((start) => waiting.set(sender, (waiting.get(sender) ?? new Set<() => void>()).add(start)));
  try {
    return await job();
  } finally {
    passTurn();
  }
}

function passTurn(): void {
  const [first] = waiting;
  if (first === undefined) {
    running--;
    return;
  }
  const [sender, starts] = first;
  const [start] = starts;
  if (start !== undefined) starts.delete(start);
  waiting.delete(sender);
  if (starts.size > 0) waiting.set(sender, starts);
  start?.();
}
