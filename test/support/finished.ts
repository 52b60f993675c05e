import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export interface Finished {
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Feeds a program its input and collects its output. Rejects unless it exits with 0 or `mayFail`. */
export async function finished(
  child: ChildProcessWithoutNullStreams,
  { input = '', timeoutMs = 120_000, mayFail }: { input?: string | Buffer; timeoutMs?: number; mayFail?: boolean } = {},
): Promise<Finished> {
  const timer = setTimeout(() => child.kill('SIGKILL'), timeoutMs);
  // A program that exits without reading its input is judged by its status.
  child.stdin.on('error', () => {}).end(input);
  try {
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    if (child.exitCode === 0 || (mayFail && !child.killed)) return { status: child.exitCode, stdout, stderr };
    const how = child.killed ? `took more than ${timeoutMs} ms` : `ended with ${child.exitCode ?? child.signalCode}`;
    throw new Error(`${child.spawnargs.join(' ')} ${how}\n${stdout.slice(-2000)}\n${stderr.slice(-4000)}`);
  } finally {
    clearTimeout(timer);
  }
}
