import type { Log, LogStore } from '../log/log.ts';
import type { Tombstone } from '../metadata/entities/tombstones.ts';
import { type ClusterImage, type PartitionId, partitionKey } from '../metadata/image.ts';
import type { Change } from '../metadata/layered-map.ts';
import type { ReplicationContext } from './context.ts';
import type { Replica } from './replica.ts';

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;

/** Deletes logs on the controller's order, and brings failed ones back. */
export class LogUpkeep {
  readonly #context: ReplicationContext;
  readonly #logs: LogStore;
  readonly #onReopened: (replica: Replica, log: Log) => void;
  /** Orders that are being carried out, or are confirmed and not yet withdrawn. */
  #deleting = new Set<string>();
  readonly #failures = new Map<Replica, { attempts: number; atMs: number }>();
  #isReopening = false;
  #hasFailedDeletions = false;

  constructor(context: ReplicationContext, logs: LogStore, onReopened: (replica: Replica, log: Log) => void) {
    this.#context = context;
    this.#logs = logs;
    this.#onReopened = onReopened;
  }

  /** Goes through all of the image's orders. */
  obeyTombstones(image: ClusterImage, again?: 'confirm again'): void {
    const begun = again === undefined ? this.#deleting : new Set<string>();
    this.#deleting = new Set();
    for (const tombstone of image.tombstones.values()) this.#obey(tombstone, begun);
  }

  /** Takes in the orders that have changed since the last call of either. */
  followTombstones(changes: Iterable<Change<Tombstone>>): void {
    for (const { before, after } of changes) {
      const begun = new Set<string>();
      for (const id of this.#ownLogsIn(before))
        if (this.#deleting.delete(partitionKey(id))) begun.add(partitionKey(id));
      this.#obey(after, begun);
    }
  }

  noteFailed(replica: Replica): void {
    const attempts = this.#failures.get(replica)?.attempts ?? 0;
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** Math.min(attempts, 16), MAX_RETRY_MS);
    this.#failures.set(replica, { attempts: attempts + 1, atMs: this.#context.host.clock.nowMs() + delayMs });
  }

  forget(replica: Replica): void {
    this.#failures.delete(replica);
  }

  tick(): void {
    if (this.#hasFailedDeletions) {
      this.#hasFailedDeletions = false;
      this.obeyTombstones(this.#context.image);
    }
    if (!this.#isReopening) void this.#reopenDue();
  }

  #ownLogsIn(tombstone: Tombstone | undefined): PartitionId[] {
    if (tombstone?.brokerId !== this.#context.brokerId) return [];
    return tombstone.partitions.map((partition) => ({ topicId: tombstone.topicId, partition }));
  }

  #obey(tombstone: Tombstone | undefined, begun: ReadonlySet<string>): void {
    for (const id of this.#ownLogsIn(tombstone)) {
      const key = partitionKey(id);
      this.#deleting.add(key);
      if (begun.has(key)) continue;
      void this.#logs.delete(id.topicId, id.partition).then((isGone) => {
        if (isGone) this.#context.outbox.add('logsDeleted', id);
        else if (this.#deleting.delete(key)) this.#hasFailedDeletions = true;
      });
    }
  }

  async #reopenDue(): Promise<void> {
    this.#isReopening = true;
    for (const [replica, { atMs }] of this.#failures) {
      const overdueMs = this.#context.host.clock.nowMs() - atMs;
      if (!replica.log.failed && overdueMs > 2 * MAX_RETRY_MS) this.#failures.delete(replica);
      // Recovery may shorten the log, so nobody may be counting on it any more.
      if (!replica.log.failed || !replica.isOffline || overdueMs < 0 || replica.log.needsRepair) continue;
      const log = await this.#logs.reopen(replica.log);
      if (!this.#failures.has(replica)) continue;
      if (log === undefined) this.noteFailed(replica);
      else this.#onReopened(replica, log);
    }
    this.#isReopening = false;
  }
}
