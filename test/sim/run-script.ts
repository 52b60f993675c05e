import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { finished } from '../support/finished.ts';

/** A run makes much short-lived garbage. */
const YOUNG_GENERATION = ['--min-semi-space-size=64', '--max-semi-space-size=64'];

/** One of the simulator's commands, in a process of its own. */
export function spawnScript(script: string, ...args: string[]) {
  return spawn(process.execPath, [...YOUNG_GENERATION, join(import.meta.dirname, script), ...args]);
}

export function runScript(script: string, ...args: string[]) {
  return finished(spawnScript(script, ...args), { mayFail: true, timeoutMs: 890_000 });
}
