import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { python } from '../clients/libraries/programs.ts';
import { compiledJava, spawnJava } from '../support/kafka-tools.ts';
import { Observations } from './verdict.ts';

type Start = (args: string[]) => ChildProcessWithoutNullStreams;

/** Builds each client, and gives what starts it. Its name is also that of its topic. */
export function buildClients(): Record<string, Start> {
  const classPath = compiledJava(join(import.meta.dirname, 'java'));
  return {
    java: (args) => spawnJava('ChaosClient', args, { classPath }),
    librdkafka: python(join(import.meta.dirname, 'python/chaos_client.py')),
  };
}

/** One client that writes and reads its topic, and what it has reported. */
export class Workload {
  readonly name: string;
  readonly seen = new Observations();
  readonly #client: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<unknown[]>;
  #errors = '';

  constructor(name: string, client: ChildProcessWithoutNullStreams, print: (line: string) => void) {
    this.name = name;
    this.#client = client;
    this.#ended = once(client, 'close');
    createInterface({ input: client.stdout }).on('line', (line) => this.seen.note(line));
    client.stdin.on('error', () => {});
    client.stderr.on('data', (chunk) => {
      this.#errors = (this.#errors + chunk).slice(-3000);
      for (const failure of new Set(String(chunk).match(/^send failed.*/gm))) print(`${name}: ${failure}`);
    });
  }

  /** Has it read its topic a last time, and gives what is wrong. */
  async finish(): Promise<string[]> {
    this.#client.stdin.end();
    const [status] = await this.#ended;
    const problems = [...(status === 0 ? [] : [`the client failed: ${this.#errors}`]), ...this.seen.problems()];
    return problems.map((problem) => `${this.name}: ${problem}`);
  }

  kill(): void {
    this.#client.kill('SIGKILL');
  }
}
