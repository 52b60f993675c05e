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
  readonly #failures = new Map<Replica, { attempts: number; atMs: number }>();
  #isReopening = false;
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
