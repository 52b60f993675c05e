import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { finished } from '../support/finished.ts';

/** In a process of its own, since a broken rule changes the source as it loads. */
export function runSimulator(...args: string[]) {
  const child = spawn(process.execPath, [join(import.meta.dirname, 'main.ts'), ...args]);
  return finished(child, { mayFail: true, timeoutMs: 230_000 });
}
