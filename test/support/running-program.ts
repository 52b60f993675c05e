import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { eventually } from './eventually.ts';

/** A program that a test talks to, line by line. It ends with the test at the latest. */
export class RunningProgram {
  readonly lines: string[] = [];
  readonly child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<unknown>;
  #errors = '';

  constructor(child: ChildProcessWithoutNullStreams) {
    this.child = child;
    this.#closed = once(child, 'close');
    createInterface({ input: child.stdout }).on('line', (line) => this.lines.push(line));
    child.stdin.on('error', () => {});
    child.stderr.on('data', (chunk) => {
      this.#errors = (this.#errors + chunk).slice(-4000);
    });
    onTestFinished(() => void child.kill('SIGKILL'));
  }

  /** Fails at once if the program ends first. */
  async until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
    const hasEnded = () => this.child.exitCode !== null || this.child.signalCode !== null;
    await eventually(() => hasEnded() || holds()).catch((cause) => {
      throw new Error(`it never came to pass that ${what}\n${this.#errors}`, { cause });
    });
    if (hasEnded()) throw new Error(`the program ended before ${what}\n${this.#errors}`);
  }

  async succeeded(): Promise<void> {
    await this.#closed;
    if (this.child.exitCode !== 0) throw new Error(`the program ended with ${this.child.exitCode}\n${this.#errors}`);
  }
}
