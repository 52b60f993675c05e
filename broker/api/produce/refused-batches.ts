import type { Clock } from '../../host/clock.ts';
import type { LogReader } from '../../log/log.ts';
import { lastSequenceOf } from '../../log/producers/producer-states.ts';
import { ErrorCode, type Refusal, refuse } from '../../protocol/error-codes.ts';
import {
  BATCH_HEADER_BYTES,
  baseSequenceOf,
  lastOffsetDeltaOf,
  producerEpochOf,
  producerIdOf,
} from '../../protocol/records/batch-header.ts';

const MAX_ENTRIES = 100_000;
/** Longer than any request that was in flight behind the refused one. */
const REMEMBER_MS = 60_000;
const MAX_TOPIC_CHARS = 250;
const SEQUENCE_RANGE = 2 ** 31;

/** After one of these, a producer sends the same batch again. */
const RETRIABLE: ReadonlySet<number> = new Set([
  ErrorCode.CORRUPT_MESSAGE,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.UNKNOWN_TOPIC_ID,
  ErrorCode.LEADER_NOT_AVAILABLE,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.REQUEST_TIMED_OUT,
  ErrorCode.NOT_ENOUGH_REPLICAS,
  ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ErrorCode.KAFKA_STORAGE_ERROR,
]);

/** A batch's place among those of its idempotent producer. */
export interface Sequenced {
  readonly producerId: number;
  readonly epoch: number;
  readonly sequence: number;
  readonly nextSequence: number;
}

export interface WriteTarget {
  /** The name or the id, as the request has it. */
  readonly topic: string;
  readonly index: number;
  /** Undefined unless its producer is idempotent. */
  readonly sequenced: Sequenced | undefined;
}

/** Consecutive batches that a producer has yet to send again, as a range of sequences. */
interface Refused {
  from: number;
  to: number;
  readonly errorCode: number;
  readonly atMs: number;
}

/** The bytes need not have been validated. */
export function sequencedOf(batch: Buffer): Sequenced | undefined {
  if (batch.length < BATCH_HEADER_BYTES) return undefined;
  const [producerId, sequence, delta] = [producerIdOf(batch), baseSequenceOf(batch), lastOffsetDeltaOf(batch)];
  if (producerId < 0 || sequence < 0 || delta < 0) return undefined;
  return { producerId, epoch: producerEpochOf(batch), sequence, nextSequence: (sequence + delta + 1) % SEQUENCE_RANGE };
}

/**
 * Answers the batches that were in flight behind a refused one. Left to the log, they would overtake it if the producer
 * is new there, and otherwise get OUT_OF_ORDER_SEQUENCE_NUMBER. On that error librdkafka raises its epoch and sends
 * again what it has open on all partitions, which stores records twice. So behind a retriable error they get one too.
 */
export class RefusedBatches {
  readonly #clock: Clock;
  /** By producer and partition. The oldest comes first. */
  readonly #refused = new Map<string, Refused>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Not for a refusal that `check` gave, so that a batch which never comes again holds up no other for long. */
  noteRefused(target: WriteTarget, errorCode: number): void {
    if (target.sequenced === undefined) return;
    const { sequence, nextSequence } = target.sequenced;
    const key = keyOf(target, target.sequenced);
    const earlier = this.#refused.get(key);
    if (!RETRIABLE.has(errorCode) && sequence !== 0) {
      if (earlier?.from === sequence) this.#refused.delete(key);
      return;
    }
    const refused = { from: sequence, to: nextSequence, errorCode, atMs: this.#clock.nowMs() };
    if (earlier !== undefined && adjoins(earlier, sequence)) {
      if (!RETRIABLE.has(earlier.errorCode) && sequence !== earlier.from) return;
      refused.from = earlier.from;
      refused.to = laterOf(earlier.to, nextSequence);
    }
    this.#refused.delete(key);
    this.#refused.set(key, refused);
    this.#forgetOld();
  }

  noteAppended(target: WriteTarget): void {
    if (this.#refused.size === 0 || target.sequenced === undefined) return;
    const key = keyOf(target, target.sequenced);
    const refused = this.#refused.get(key);
    if (refused === undefined) return;
    refused.from = laterOf(refused.from, target.sequenced.nextSequence);
    if (!isBefore(refused.from, refused.to)) this.#refused.delete(key);
  }

  /** A refusal if the batch that the log needs next is an earlier one, which was refused. */
  check(target: WriteTarget, log: LogReader): Refusal | undefined {
    this.#forgetOld();
    if (this.#refused.size === 0 || target.sequenced === undefined) return undefined;
    const { producerId, epoch, sequence, nextSequence } = target.sequenced;
    const refused = this.#refused.get(keyOf(target, target.sequenced));
    const state = log.producer(producerId);
    if (refused === undefined || (state !== undefined && state.epoch > epoch)) return undefined;
    let needed = refused.from;
    if (state !== undefined) needed = state.epoch === epoch ? (lastSequenceOf(state) + 1) % SEQUENCE_RANGE : 0;
    if (!adjoins(refused, needed) || needed === refused.to || !isBefore(needed, sequence)) return undefined;
    if (adjoins(refused, sequence)) refused.to = laterOf(refused.to, nextSequence);
    // Every client retries this code, and takes it to mean that nothing was stored and that the leader is the same.
    const { NOT_ENOUGH_REPLICAS, OUT_OF_ORDER_SEQUENCE_NUMBER } = ErrorCode;
    return refuse(
      RETRIABLE.has(refused.errorCode) ? NOT_ENOUGH_REPLICAS : OUT_OF_ORDER_SEQUENCE_NUMBER,
      `Producer ${producerId} must first send sequence ${needed} again, after error ${refused.errorCode}.`,
    );
  }

  #forgetOld(): void {
    if (this.#refused.size === 0) return;
    for (const [key, { atMs }] of this.#refused) {
      if (this.#refused.size <= MAX_ENTRIES && this.#clock.nowMs() - atMs < REMEMBER_MS) return;
      this.#refused.delete(key);
    }
  }
}

function keyOf({ topic, index }: WriteTarget, { producerId, epoch }: Sequenced): string {
  return `${producerId}/${epoch}/${index}/${topic.slice(0, MAX_TOPIC_CHARS)}`;
}

/** Sequences wrap around, so the nearer way counts. */
function isBefore(sequence: number, other: number): boolean {
  const distance = (other - sequence + SEQUENCE_RANGE) % SEQUENCE_RANGE;
  return distance > 0 && distance < SEQUENCE_RANGE / 2;
}

function laterOf(sequence: number, other: number): number {
  return isBefore(sequence, other) ? other : sequence;
}

/** Whether the sequence is in the range, or the first after it. */
function adjoins({ from, to }: Refused, sequence: number): boolean {
  return !isBefore(sequence, from) && !isBefore(to, sequence);
}
