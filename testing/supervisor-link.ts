import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Answer, Call, Request, Started } from './messages.ts';

const MAX_COMPLAINT_CHARS = 4000;

/**
 * A cluster's supervisor is a process of its own. So a test may fake timers or block its thread, and the cluster is
 * cleared away even if the test's process is killed. Nothing here uses a timer.
 */
export class SupervisorLink {
  readonly #child: ChildProcess;
  readonly #closed: Promise<void>;
  readonly #waiting = new Map<number, (answer: Omit<Answer, 'serial'>) => void>();
  #lastSerial = 0;
  #isStopping = false;
  /** The end of what the supervisor and the brokers wrote to standard error. */
  #complaints = '';

  constructor(showsLogs: boolean) {
    this.#child = fork(new URL('./supervisor.js', import.meta.url), {
      // Not the test runner's loaders and flags.
      execArgv: [],
      // A runner may end its whole process group, and the supervisor must outlive that to clean up.
      detached: true,
      stdio: ['ignore', showsLogs ? 'inherit' : 'ignore', 'pipe', 'ipc'],
    });
    this.#child.stderr?.setEncoding('utf8').on('data', (text: string) => this.#hear(text));
    this.#child.on('error', ({ message }) => this.#hear(message));
    this.#child.on('message', (answer: Answer) => this.#waiting.get(answer.serial)?.(answer));
    this.#closed = new Promise((resolve) => this.#child.once('close', resolve)).then(() => {
      for (const settle of this.#waiting.values()) settle({ error: 'The cluster has stopped.' });
    });
  }

  async call(request: Request): Promise<Started | undefined> {
    if (this.#isStopping || !this.#child.connected) throw new Error('The cluster has stopped.');
    const serial = ++this.#lastSerial;
    this.#complaints = '';
    const { result, error } = await new Promise<Omit<Answer, 'serial'>>((resolve) => {
      this.#waiting.set(serial, resolve);
      this.#keepAliveWhileBusy();
      this.#child.send({ serial, request } satisfies Call);
    });
    this.#waiting.delete(serial);
    this.#keepAliveWhileBusy();
    if (error !== undefined) throw new Error(`${error}\n${this.#complaints}`.trim());
    return result;
  }

  stop(): Promise<void> {
    this.#isStopping = true;
    this.#keepAliveWhileBusy();
    // A signal would come too early for a supervisor that is still loading.
    if (this.#child.connected) this.#child.send('stop');
    return this.#closed;
  }

  #hear(text: string): void {
    this.#complaints = (this.#complaints + text).slice(-MAX_COMPLAINT_CHARS);
  }

  /** A cluster that nobody stops must not keep the test's process from ending. */
  #keepAliveWhileBusy(): void {
    const isBusy = this.#isStopping || this.#waiting.size > 0;
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null]) {
      if (isBusy) handle?.ref();
      else handle?.unref();
    }
  }
}
