import type { TopicPartition } from '../coordination/admission.ts';
import type { Journal } from '../coordination/journal.ts';
import type { CoordinatorContext, Table } from '../coordination/role.ts';
import { ENTRY_BYTES, type StateBudget } from '../coordination/state-budget.ts';
import { sleep, type Timer } from '../host/clock.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import type { Ending, StatePosition } from '../protocol/records/marker.ts';
import { encodeState } from './records.ts';
import { isEnding, partitionsOf, type TransactionState } from './state.ts';
import { completed, timedOut } from './transitions.ts';

const RETRY_MS = 100;
/** So that idle ids leave room for the transactions of those in use. */
const NEW_IDS_SHARE = 0.75;
const BYTES_PER_PARTITION = 24;

export type Result = 'committed' | 'aborted' | 'timedOut';

export interface TableServices extends Pick<CoordinatorContext, 'host' | 'config'> {
  /** Resolves once every partition has acknowledged its marker, or the markers are no longer wanted. */
  deliver(ending: Ending, partitions: readonly TopicPartition[], isWanted: () => boolean): Promise<void>;
  count(result: Result): void;
}

export interface Entry {
  readonly state: TransactionState;
  /** Of the record that holds the state. */
  readonly position: StatePosition;
}

/**
 * The transactional ids of one partition of __transaction_state. It sees each transaction to its end, by a two-phase
 * commit in which the partitions have no vote.
 *
 * A transaction commits in all of its partitions or in none. A partition's leader takes the first write of one only
 * once the record that lists the partition is acknowledged here, so none is left without a marker. The outcome is one
 * record, PrepareCommit or PrepareAbort, which no request can reverse, and no marker leaves before it is acknowledged.
 * So every later coordinator finds the same outcome, and sends the markers again until all are acknowledged. Only then
 * is the transaction complete, and only then can the next begin.
 *
 * A marker names the position of the record that decided it, and a log takes none that is not later than the last of
 * that producer. So a repeated or delayed marker cannot end the next transaction. An id that gets a new producer, or
 * whose transaction times out, gets a higher epoch, and requests of the earlier one are refused.
 *
 * A state changes here as soon as it is appended, so whoever tells of it first waits for the journal's acknowledgement.
 */
export class TransactionTable implements Table {
  readonly #services: TableServices;
  readonly #journal: Journal;
  readonly #budget: StateBudget;
  readonly #entries = new Map<string, Entry>();
  readonly #timeouts = new Map<string, Timer>();
  readonly #endings = new Map<string, Promise<void>>();
  #isStopped = false;

  constructor(services: TableServices, journal: Journal, budget: StateBudget) {
    this.#services = services;
    this.#journal = journal;
    this.#budget = budget;
  }

  get entries(): ReadonlyMap<string, Entry> {
    return this.#entries;
  }

  get openCount(): number {
    return this.#timeouts.size + this.#endings.size;
  }

  replay(id: string, state: TransactionState | null, position: StatePosition): void {
    this.#budget.usedBytes += bytesOf(id, state) - bytesOf(id, this.#entries.get(id)?.state);
    if (state === null) this.#entries.delete(id);
    else this.#entries.set(id, { state, position });
  }

  start(): void {
    for (const id of this.#entries.keys()) this.#superviseState(id);
  }

  stop(): void {
    this.#isStopped = true;
    for (const timer of this.#timeouts.values()) timer.cancel();
  }

  /** Gives an error code. Only growth is ever refused for want of memory, so that every transaction can end. */
  write(id: string, state: TransactionState | null): number {
    const present = this.#entries.get(id)?.state;
    if (state === present) return ErrorCode.NONE;
    const share = present === undefined ? NEW_IDS_SHARE : 1;
    if (!this.#budget.admits(bytesOf(id, state) - bytesOf(id, present), share)) return ErrorCode.POLICY_VIOLATION;
    const position = [this.#journal.leaderEpoch, this.#journal.endOffset] as const;
    const errorCode = this.#journal.append([encodeState(id, state)]);
    if (errorCode !== ErrorCode.NONE) return errorCode;
    this.replay(id, state, position);
    this.#superviseState(id);
    return ErrorCode.NONE;
  }

  /** Resolves once the id has no markers left to write, or this table has stopped. */
  ended(id: string): Promise<void> {
    return this.#endings.get(id) ?? Promise.resolve();
  }

  removeExpired(): void {
    const { host, config } = this.#services;
    for (const [id, { state }] of this.#entries) {
      const isIdle = host.clock.ageMs(state.updatedAtMs) >= config['transactional.id.expiration.ms'];
      if (isIdle && state.status !== 'Ongoing' && !isEnding(state)) this.write(id, null);
    }
  }

  /** Starts what the id's state calls for: the timeout of an open transaction, or the markers of a decided one. */
  #superviseState(id: string): void {
    const entry = this.#entries.get(id);
    if (entry?.state.status === 'Ongoing') {
      const { startedAtMs, timeoutMs } = entry.state;
      // Another broker's clock may have set the start.
      const leftMs = Math.min(timeoutMs, Math.max(0, startedAtMs + timeoutMs - this.#services.host.clock.wallMs()));
      if (!this.#timeouts.has(id)) this.#abortAfter(id, leftMs);
      return;
    }
    this.#timeouts.get(id)?.cancel();
    this.#timeouts.delete(id);
    if (entry !== undefined && isEnding(entry.state)) this.#endings.set(id, this.#finish(id, entry));
    else this.#endings.delete(id);
  }

  #abortAfter(id: string, delayMs: number): void {
    const { clock, logger } = this.#services.host;
    const abort = (): void => {
      const state = this.#entries.get(id)?.state;
      if (state === undefined) return;
      if (this.write(id, timedOut(state, clock.wallMs())) !== ErrorCode.NONE) this.#abortAfter(id, RETRY_MS);
      else {
        this.#services.count('timedOut');
        logger.info({ transactionalId: id, timeoutMs: state.timeoutMs }, 'aborting a transaction that timed out');
      }
    };
    this.#timeouts.set(id, clock.after(delayMs, abort));
  }

  async #finish(id: string, { state, position }: Entry): Promise<void> {
    const { clock } = this.#services.host;
    const isWanted = (): boolean => !this.#isStopped;
    // A marker cannot be taken back, so none leaves until the decision is sure to outlive this coordinator.
    while ((await this.#journal.acknowledged()) !== ErrorCode.NONE && isWanted()) await sleep(clock, RETRY_MS);
    const { producerId, producerEpoch } = state;
    const commits = state.status === 'PrepareCommit';
    await this.#services.deliver(
      { producerId, producerEpoch, commits, decidedAt: position },
      partitionsOf(state),
      isWanted,
    );
    while (isWanted() && this.write(id, completed(state, clock.wallMs())) !== ErrorCode.NONE)
      await sleep(clock, RETRY_MS);
    if (isWanted()) this.#services.count(commits ? 'committed' : 'aborted');
  }
}

function bytesOf(id: string, state: TransactionState | null | undefined): number {
  let bytes = state ? 3 * ENTRY_BYTES + id.length : 0;
  for (const [topic, { size }] of state?.partitions ?? [])
    bytes += ENTRY_BYTES + topic.length + size * BYTES_PER_PARTITION;
  return bytes;
}
