import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { finished } from '../support/finished.ts';
import { type Table, tableOf } from './table.ts';

const path = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

/** Needs what the Kubernetes tests need: it starts the test bed, and measures inside it. */
export async function topics(): Promise<Record<string, Table>> {
  const bed = spawn(path('../kubernetes/testbed/testbed.sh'), ['with', process.execPath, path('topics-in-bed.ts')]);
  const { stdout } = await finished(bed, { timeoutMs: 30 * 60_000 });
  return { topics: tableOf(JSON.parse(String(stdout.trim().split('\n').at(-1)))) };
}
