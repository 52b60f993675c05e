import { type Timer, within } from '../host/clock.ts';
import type { Log } from '../log/log.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import type { Cancel, ServedPartition } from '../replication/served-partition.ts';
import type { CoordinatorContext } from './context.ts';
import { GroupTable } from './group-table.ts';
import { Journal } from './journal.ts';
import { readState } from './read-state.ts';
import { StateBudget } from './state-budget.ts';

const RELOAD_DELAY_MS = 5000;

/** This broker's term as the coordinator of one partition's groups: one leader epoch of one log. */
export class Shard {
  state: 'loading' | 'serving' | 'ended' = 'loading';
  readonly table: GroupTable;
  readonly journal: Journal;
  readonly #context: CoordinatorContext;
  readonly #replica: ServedPartition;
  readonly #log: Log;
  readonly #leaderEpoch: number;
  readonly #onEnded: () => void;
  readonly #unwatch: Cancel;
  readonly #waiting = new Set<() => void>();
  #isRead = false;
  #timer: Timer | undefined;

  /** `onEnded` is called if it ends by itself. */
  constructor(context: CoordinatorContext, replica: ServedPartition, onEnded: () => void) {
    const { host, config } = context;
    this.#context = context;
    this.#replica = replica;
    this.#log = replica.log;
    this.#leaderEpoch = replica.leaderEpoch;
    this.#onEnded = onEnded;
    this.journal = new Journal(replica, host.clock, config['offsets.commit.timeout.ms']);
    const budget = new StateBudget(config['offsets.partition.max.state.bytes'], () => {
      const fields = { partition: this.#log.id.partition };
      host.logger.warn(fields, 'refusing new groups, members and offsets past offsets.partition.max.state.bytes');
    });
    this.table = new GroupTable(context, this.journal, budget);
    this.#unwatch = replica.watch(() => this.#review());
    void this.#load();
  }

  isTermOf(replica: ServedPartition | undefined): boolean {
    if (this.state === 'ended' || replica !== this.#replica || replica.log !== this.#log) return false;
    return replica.check(this.#leaderEpoch, 'leader') === ErrorCode.NONE;
  }

  /** Resolves once it is no longer loading, or after the time. */
  loaded(timeoutMs: number): Promise<unknown> {
    let wake = (): void => undefined;
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    this.#waiting.add(wake);
    return within<unknown>(this.#context.host.clock, timeoutMs, woken, () => this.#waiting.delete(wake));
  }

  end(): void {
    this.#unwatch();
    this.#timer?.cancel();
    this.journal.close();
    this.table.stop();
    this.#become('ended');
  }

  async #load(): Promise<void> {
    const { clock, logger } = this.#context.host;
    const { partition } = this.#log.id;
    const startedMs = clock.nowMs();
    const isWanted = (): boolean => this.state === 'loading';
    try {
      await readState(this.#log, clock, isWanted, (record) => this.table.replay(record));
    } catch (error) {
      if (!isWanted()) return;
      logger.error({ partition, cause: (error as Error).message }, 'cannot load a partition of __consumer_offsets');
      this.#timer = clock.after(RELOAD_DELAY_MS, () => this.#giveUp());
      return;
    }
    this.#isRead = true;
    logger.debug({ partition, groups: this.table.groups.size, tookMs: clock.nowMs() - startedMs }, 'loaded groups');
    this.#review();
  }

  #review(): void {
    if (this.state === 'ended') return;
    if (!this.isTermOf(this.#replica)) this.#giveUp();
    else if (this.state === 'loading' && this.#isRead && this.#replica.highWatermarkIsCurrent) {
      // Not from within the replica's own call, since starting may append.
      this.#timer ??= this.#context.host.clock.after(0, () => this.#serve());
    }
  }

  #serve(): void {
    const { host, config } = this.#context;
    this.#timer = host.clock.every(config['offsets.retention.check.interval.ms'], () => this.table.removeExpired());
    this.#become('serving');
    this.table.start();
  }

  #giveUp(): void {
    this.end();
    this.#onEnded();
  }

  #become(state: 'serving' | 'ended'): void {
    this.state = state;
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }
}
