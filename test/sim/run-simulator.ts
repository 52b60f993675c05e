import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { finished } from '../support/finished.ts';

/** A run makes much short-lived garbage. */
const YOUNG_GENERATION = ['--min-semi-space-size=64', '--max-semi-space-size=64'];

/** In a process of its own, since a broken rule changes the source as it loads. */
export function runSimulator(...args: string[]) {
  const child = spawn(process.execPath, [...YOUNG_GENERATION, join(import.meta.dirname, 'main.ts'), ...args]);
  return finished(child, { mayFail: true, timeoutMs: 230_000 });
}
