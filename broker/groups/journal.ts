import type { Clock, Timer } from '../host/clock.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import { buildBatch } from '../protocol/records/batch-builder.ts';
import type { ServedPartition } from '../replication/served-partition.ts';
import { encodeRecord, type StateRecord } from './records.ts';

/** Writes to one partition of __consumer_offsets, for as long as one leader epoch lasts. Yields clients' error codes. */
export class Journal {
  readonly #replica: ServedPartition;
  readonly #clock: Clock;
  readonly #timeoutMs: number;
  #isClosed = false;

  constructor(replica: ServedPartition, clock: Clock, timeoutMs: number) {
    this.#replica = replica;
    this.#clock = clock;
    this.#timeoutMs = timeoutMs;
  }

  get maxBatchBytes(): number {
    return this.#replica.config['max.message.bytes'];
  }

  /** Appends all of the records or none. */
  append(records: readonly StateRecord[]): number {
    if (this.#isClosed) return ErrorCode.NOT_COORDINATOR;
    const timestampMs = this.#clock.wallMs();
    const batch = buildBatch({ records: records.map((record) => ({ ...encodeRecord(record), timestampMs })) });
    const appended = this.#replica.append(batch, 'all');
    return appended.ok ? ErrorCode.NONE : coordinatorError(appended.errorCode);
  }

  /** Resolves to NONE once all that is in the log now is acknowledged. */
  acknowledged(): Promise<number> {
    if (this.#isClosed) return Promise.resolve(ErrorCode.NOT_COORDINATOR);
    return new Promise((resolve) => {
      let timer: Timer | undefined;
      let isSettled = false;
      const cancel = this.#replica.whenAcknowledged(this.#replica.log.endOffset, 'all', (errorCode) => {
        isSettled = true;
        timer?.cancel();
        resolve(coordinatorError(errorCode));
      });
      if (isSettled) return;
      timer = this.#clock.after(this.#timeoutMs, () => {
        cancel();
        resolve(ErrorCode.COORDINATOR_NOT_AVAILABLE);
      });
    });
  }

  close(): void {
    this.#isClosed = true;
  }
}

/** Either error makes a client find the coordinator anew and try again. */
function coordinatorError(errorCode: number): number {
  if (errorCode === ErrorCode.NONE) return errorCode;
  const hasMoved = errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER || errorCode === ErrorCode.KAFKA_STORAGE_ERROR;
  return hasMoved ? ErrorCode.NOT_COORDINATOR : ErrorCode.COORDINATOR_NOT_AVAILABLE;
}
