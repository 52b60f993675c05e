import type { Clock, Timer } from '../host/clock.ts';
import type { Log } from '../log/log.ts';
import type { TopicConfig } from '../settings/topic-config.ts';

/** Timers cannot wait longer, and a checkpoint syncs the log well before. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export interface FlushedReplica {
  readonly log: Pick<Log, 'endOffset' | 'flushedOffset' | 'flush'>;
  readonly config: TopicConfig;
  onFlushed(): void;
}

/** Syncs a log as `flush.messages` and `flush.ms` say. Appends that arrive during a sync share the next. */
export class FlushPolicy {
  readonly #clock: Clock;
  readonly #replica: FlushedReplica;
  #timer: Timer | undefined;
  #awaited: Promise<void> | undefined;

  constructor(clock: Clock, replica: FlushedReplica) {
    this.#clock = clock;
    this.#replica = replica;
  }

  /** Call after every append, and when the settings change. */
  apply(): void {
    const { log, config } = this.#replica;
    const unflushed = log.endOffset - log.flushedOffset;
    if (unflushed >= config['flush.messages']) this.#flush();
    else if (unflushed > 0 && config['flush.ms'] <= MAX_DELAY_MS) {
      this.#timer ??= this.#clock.after(config['flush.ms'], () => this.#flush());
    }
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #flush(): void {
    this.stop();
    const flushed = this.#replica.log.flush();
    if (flushed === this.#awaited) return;
    this.#awaited = flushed;
    void flushed.then(() => this.#replica.onFlushed());
  }
}
