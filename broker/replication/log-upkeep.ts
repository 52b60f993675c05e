import type { Log, LogStore } from '../log/log.ts';
import { type ClusterImage, partitionKey } from '../metadata/image.ts';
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
  readonly #repairs = new Map<Replica, { attempts: number; atMs: number }>();
  #repairing = false;
  #hasFailedDeletions = false;

  constructor(context: ReplicationContext, logs: LogStore, onReopened: (replica: Replica, log: Log) => void) {
    this.#context = context;
    this.#logs = logs;
    this.#onReopened = onReopened;
  }

  obeyTombstones(image: ClusterImage, again?: 'confirm again'): void {
    const begun = again === undefined ? this.#deleting : new Set();
    this.#deleting = new Set();
    for (const { brokerId, topicId, partitions } of image.tombstones.values()) {
      for (const partition of brokerId === this.#context.brokerId ? partitions : []) {
        const key = partitionKey({ topicId, partition });
        this.#deleting.add(key);
        if (begun.has(key)) continue;
        void this.#logs.delete(topicId, partition).then((isGone) => {
          if (isGone) this.#context.outbox.add('logsDeleted', { topicId, partition });
          else this.#hasFailedDeletions = this.#deleting.delete(key);
        });
      }
    }
  }

  noteFailed(replica: Replica): void {
    const attempts = this.#repairs.get(replica)?.attempts ?? 0;
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** Math.min(attempts, 16), MAX_RETRY_MS);
    this.#repairs.set(replica, { attempts: attempts + 1, atMs: this.#context.host.clock.nowMs() + delayMs });
  }

  forget(replica: Replica): void {
    this.#repairs.delete(replica);
  }

  tick(): void {
    if (this.#hasFailedDeletions) {
      this.#hasFailedDeletions = false;
      this.obeyTombstones(this.#context.image);
    }
    if (!this.#repairing) void this.#repair();
  }

  async #repair(): Promise<void> {
    this.#repairing = true;
    for (const [replica, { atMs }] of this.#repairs) {
      const overdueMs = this.#context.host.clock.nowMs() - atMs;
      if (!replica.log.failed && overdueMs > 2 * MAX_RETRY_MS) this.#repairs.delete(replica);
      // Recovery may shorten the log, so nobody may be counting on it any more.
      if (!replica.log.failed || !replica.isOffline || overdueMs < 0) continue;
      const log = await this.#logs.reopen(replica.log);
      if (!this.#repairs.has(replica)) continue;
      if (log === undefined) this.noteFailed(replica);
      else this.#onReopened(replica, log);
    }
    this.#repairing = false;
  }
}
