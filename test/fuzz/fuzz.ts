import { Worker } from 'node:worker_threads';
import type { Verdict } from './case.ts';

export interface Job {
  readonly seed: number;
  readonly first: number;
  readonly cases: number;
  /** A case that is still running after this long, or at most twice that, counts as hanging. */
  readonly hangMs?: number;
  /** A module to run first, which plants a fault for the fuzzer to find. */
  readonly plant?: string;
}

export type Tally = Record<string, Record<Verdict, number>>;

const NOT_STARTED = -1;

/** Rejects at the first case that throws, hangs or allocates too much, with the command that repeats it. */
export async function fuzz(job: Job): Promise<Tally> {
  const progress = new Int32Array(new SharedArrayBuffer(4)).fill(NOT_STARTED);
  const worker = new Worker(new URL('worker.ts', import.meta.url), {
    workerData: { ...job, progress },
    execArgv: [],
  });
  let watch: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      let last = NOT_STARTED;
      watch = setInterval(() => {
        if (last !== NOT_STARTED && Atomics.load(progress, 0) === last) reject(new Error('the case hangs'));
        last = Atomics.load(progress, 0);
      }, job.hangMs ?? 20_000);
      worker.once('message', resolve).once('error', reject);
      worker.once('exit', () => reject(new Error('the case waits for what never comes')));
    });
  } catch (cause) {
    const command = `npm run fuzz -- --seed ${job.seed} --first ${Atomics.load(progress, 0)} --cases 1`;
    throw new Error(`${(cause as Error).message}\nRepeat it with: ${command}`, { cause });
  } finally {
    clearInterval(watch);
    await worker.terminate();
  }
}
