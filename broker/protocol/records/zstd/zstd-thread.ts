// What each of the threads of thread-pool.ts runs.
import { parentPort } from 'node:worker_threads';
import { freeNow } from '../../../addon/free-now.ts';
import { loadNative } from './native.ts';
import type { Answer, Job } from './thread-pool.ts';
import { loadWasm } from './wasm.ts';

const library = loadNative() ?? (await loadWasm());

function run(job: Job): Uint8Array | undefined {
  const input = Buffer.from(job.input);
  const output = 'maxBytes' in job ? library.decompressLarge(input, job.maxBytes) : library.compress(input, job.level);
  // Only memory that holds nothing else can be handed over to another thread.
  return output && (output.length === output.buffer.byteLength ? output : new Uint8Array(output));
}

parentPort?.on('message', (job: Job) => {
  try {
    const output = run(job)?.buffer as ArrayBuffer | undefined;
    parentPort?.postMessage({ output } satisfies Answer, output ? [output] : []);
  } catch (error) {
    parentPort?.postMessage({ failure: (error as Error).message } satisfies Answer);
  }
  freeNow(job.input);
});
