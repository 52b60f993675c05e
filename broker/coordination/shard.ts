import { type Timer, within } from '../host/clock.ts';
import type { Host } from '../host/host.ts';
import type { LogReader } from '../log/log.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import type { Cancel, ServedPartition } from '../replication/served-partition.ts';
import { Journal } from './journal.ts';
import { readState } from './read-state.ts';
import type { Role, Table } from './role.ts';

const RELOAD_DELAY_MS = 5000;

/** The coordinator of one partition, for as long as this broker leads it in one leader epoch with one log. */
export class Shard<Of extends Table> {
  state: 'loading' | 'serving' | 'ended' = 'loading';
  readonly table: Of;
  readonly journal: Journal;
  readonly #host: Host;
  readonly #role: Role<Of>;
  readonly #replica: ServedPartition;
  readonly #log: LogReader;
  readonly #leaderEpoch: number;
  readonly #onEnded: () => void;
  readonly #unwatch: Cancel;
  readonly #waiting = new Set<() => void>();
  #isRead = false;
  #timer: Timer | undefined;

  /** `onEnded` is called if it ends by itself. */
  constructor(host: Host, role: Role<Of>, replica: ServedPartition, onEnded: () => void) {
    this.#host = host;
    this.#role = role;
    this.#replica = replica;
    this.#log = replica.log;
    this.#leaderEpoch = replica.leaderEpoch;
    this.#onEnded = onEnded;
    this.journal = new Journal(replica, host.clock, role.writeTimeoutMs);
    this.table = role.newTable(this.journal, this.#log.id.partition);
    this.#unwatch = replica.watch(() => this.#review());
    void this.#load();
  }

  /** Whether this is still its replica, with the same log, and leading in the same epoch. */
  isCurrentFor(replica: ServedPartition | undefined): boolean {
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
    return within<unknown>(this.#host.clock, timeoutMs, woken, () => this.#waiting.delete(wake));
  }

  end(): void {
    this.#unwatch();
    this.#timer?.cancel();
    this.journal.close();
    this.table.stop();
    this.#become('ended');
  }

  async #load(): Promise<void> {
    const { clock, logger } = this.#host;
    const { topic, partition } = this.#log.id;
    const startedMs = clock.nowMs();
    const isWanted = (): boolean => this.state === 'loading';
    try {
      await readState(this.#log, clock, isWanted, (record) => this.#role.load(this.table, record));
    } catch (error) {
      if (!isWanted()) return;
      logger.error({ topic, partition, cause: (error as Error).message }, "cannot load a coordinator's state");
      this.#timer = clock.after(RELOAD_DELAY_MS, () => this.#giveUp());
      return;
    }
    this.#isRead = true;
    logger.debug({ topic, partition, tookMs: clock.nowMs() - startedMs }, "loaded a coordinator's state");
    this.#review();
  }

  #review(): void {
    if (this.state === 'ended') return;
    if (!this.isCurrentFor(this.#replica)) this.#giveUp();
    else if (this.state === 'loading' && this.#isRead && this.#replica.highWatermarkIsCurrent) {
      // Not from within the replica's own call, since starting may append.
      this.#timer ??= this.#host.clock.after(0, () => this.#serve());
    }
  }

  #serve(): void {
    this.#timer = this.#host.clock.every(this.#role.expiryIntervalMs, () => this.table.removeExpired());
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
