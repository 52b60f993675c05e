// Both builds of zstd work only on the thread that calls them, so large jobs go to threads of our own. There are as
// many as `inTurn` lets jobs run at once. They start with the first such job, and end when none has come for a while.
import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';

const IDLE_MS = 10_000;
/** It lies beside this file in the source, in dist/, and in the broker's bundle. */
const THREAD_FILE = new URL(`zstd-thread${extname(import.meta.url)}`, import.meta.url);

type Task = { readonly level: number | undefined } | { readonly maxBytes: number };
export type Job = Task & { readonly input: ArrayBuffer };
/** With neither, the output would pass its bound. */
export interface Answer {
  readonly output?: ArrayBuffer | undefined;
  readonly failure?: string;
}

const idle: { readonly thread: Worker; readonly retirement: NodeJS.Timeout }[] = [];

export async function runOnThread(bytes: Buffer, task: Task): Promise<Buffer | undefined> {
  const thread = takeThread();
  const input = new Uint8Array(bytes).buffer;
  thread.postMessage({ ...task, input } satisfies Job, [input]);
  // This rejects if the thread dies, and then it is not used again.
  const [{ output, failure }] = (await once(thread, 'message')) as [Answer];
  putBack(thread);
  if (failure !== undefined) throw new Error(failure);
  return output && Buffer.from(output);
}

function takeThread(): Worker {
  const waiting = idle.pop();
  if (waiting === undefined) return new Worker(THREAD_FILE, { execArgv: [] });
  clearTimeout(waiting.retirement);
  waiting.thread.ref();
  return waiting.thread;
}

function putBack(thread: Worker): void {
  thread.unref();
  // The first in the list has been idle the longest, so it is the one whose time is up.
  const retirement = setTimeout(() => void idle.shift()?.thread.terminate(), IDLE_MS).unref();
  idle.push({ thread, retirement });
}
