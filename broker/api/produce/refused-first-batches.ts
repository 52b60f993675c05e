import type { Clock } from '../../host/clock.ts';
import type { Log } from '../../log/log.ts';
import { ErrorCode, type Refusal, refuse } from '../../protocol/error-codes.ts';
import {
  BATCH_HEADER_BYTES,
  baseSequenceOf,
  producerEpochOf,
  producerIdOf,
} from '../../protocol/records/batch-header.ts';

const MAX_ENTRIES = 100_000;
/** Longer than any request that was in flight behind the refused one. */
const REMEMBER_MS = 60_000;
const MAX_TOPIC_CHARS = 250;

export interface WriteTarget {
  /** The name or the id, as the request has it. */
  readonly topic: string;
  readonly index: number;
}

/**
 * A log takes any sequence from a producer that it does not know. So if a producer's first batch is refused, say while
 * a new topic's leader is not ready, the ones in flight behind it must be refused too, or they would overtake it.
 */
export class RefusedFirstBatches {
  readonly #clock: Clock;
  /** The oldest comes first. */
  readonly #refusedAtMs = new Map<string, number>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  noteRefused(target: WriteTarget, batch: Buffer): void {
    if (batch.length < BATCH_HEADER_BYTES || producerIdOf(batch) < 0 || baseSequenceOf(batch) !== 0) return;
    const key = keyOf(target, batch);
    this.#refusedAtMs.delete(key);
    this.#refusedAtMs.set(key, this.#clock.nowMs());
    this.#forgetOld();
  }

  check(target: WriteTarget, batch: Buffer, log: Log): Refusal | undefined {
    this.#forgetOld();
    if (this.#refusedAtMs.size === 0 || baseSequenceOf(batch) <= 0) return undefined;
    const [key, producerId] = [keyOf(target, batch), producerIdOf(batch)];
    if (!this.#refusedAtMs.has(key)) return undefined;
    if (log.producer(producerId) === undefined) {
      return refuse(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, `The first batch of producer ${producerId} was refused.`);
    }
    this.#refusedAtMs.delete(key);
    return undefined;
  }

  #forgetOld(): void {
    if (this.#refusedAtMs.size === 0) return;
    for (const [key, atMs] of this.#refusedAtMs) {
      if (this.#refusedAtMs.size <= MAX_ENTRIES && this.#clock.nowMs() - atMs < REMEMBER_MS) return;
      this.#refusedAtMs.delete(key);
    }
  }
}

function keyOf({ topic, index }: WriteTarget, batch: Buffer): string {
  return `${producerIdOf(batch)}/${producerEpochOf(batch)}/${index}/${topic.slice(0, MAX_TOPIC_CHARS)}`;
}
