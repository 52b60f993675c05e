/** Each job may hold a whole decompressed batch. Two also leave half of Node's thread pool to the disk. */
export const MAX_RUNNING_JOBS = 2;

let running = 0;
const waiting = new Set<() => void>();

/** Runs a job that decompresses or compresses off the loop, in its turn. A job must not wait for another. */
export async function inTurn<Value>(job: () => Promise<Value>): Promise<Value> {
  if (running < MAX_RUNNING_JOBS) running++;
  else await new Promise<void>((start) => waiting.add(start));
  try {
    return await job();
  } finally {
    const [next] = waiting;
    if (next === undefined) running--;
    else {
      waiting.delete(next);
      next();
    }
  }
}
