/*
 * Why an idempotent producer's retry is not stored twice.
 *
 * A producer numbers its records in each partition. The leader appends a batch of a known producer only if its sequence
 * is the next one and its epoch is not an old one. So a batch that is already in the log is never appended again: if it
 * is among the producer's last few, it is answered with the offsets of the first copy, and else it is refused. That
 * answer waits for the high watermark like a first write, since the first copy may not be committed yet.
 *
 * This state follows from the batches, and every replica applies them as it appends. So a new leader knows exactly the
 * batches that its own log holds. A truncation undoes their effect, and a write that it removed is taken again as new.
 * Where retention has removed the batches, the state comes from the checkpoint, or for a new replica from its leader.
 * Compaction leaves the header of each batch that may yet be retried, so a replica that reads the log knows those too.
 *
 * An unknown producer may begin at any sequence. So the promise lasts only while the log remembers the producer: for
 * `producer.id.expiration.ms`, or less at the limit of producer-budget.ts.
 */

import type { Clock } from '../../host/clock.ts';
import { ErrorCode, type Refusal, refuse } from '../../protocol/error-codes.ts';
import {
  BatchFlag,
  baseOffsetOf,
  baseSequenceOf,
  hasFlag,
  lastOffsetDeltaOf,
  leaderEpochOf,
  maxTimestampOf,
  nextOffsetOf,
  producerEpochOf,
  producerIdOf,
} from '../../protocol/records/batch-header.ts';
import { type Ending, isBefore, type Marker, readMarker } from '../../protocol/records/marker.ts';
import type { Appended, ProducerState } from '../log.ts';
import { UnstableTransactions } from './unstable-transactions.ts';

/** As many as a client may have in flight to one broker. */
const BATCHES_PER_LEADER = 5;
/** A client goes on writing to a new leader while requests to a silent one wait for their timeout, and retries them then. */
const MAX_BATCHES = 4 * BATCHES_PER_LEADER;
const NO_SEQUENCE = -1;
const SEQUENCE_RANGE = 2 ** 31;
/** A leader takes no more. A log that is copied or read again may meet more, and keeps this many of the newest. */
export const MAX_PRODUCERS = 100_000;
const MAX_UNDO_STEPS = 10_000;
/** More than brokers that agree on the time can differ by. */
const CLOCK_SLACK_MS = 5000;

const NO_TRANSACTION: Pick<ProducerState, 'openOffset' | 'lastMarker'> = {};

interface UndoStep {
  readonly nextOffset: number;
  readonly id: number;
  readonly previous: ProducerState | undefined;
}

/** What a log knows of its idempotent producers. It can step back to any offset that a truncation is likely to reach. */
export class ProducerStates {
  readonly #states: Map<number, ProducerState>;
  readonly #unstable = new UnstableTransactions();
  #undo: UndoStep[] = [];
  #settledOffset: number;

  constructor(settledOffset: number, states: readonly ProducerState[] = []) {
    this.#settledOffset = settledOffset;
    this.#states = new Map(states.map((state) => [state.id, state]));
    this.#findUnstable(settledOffset);
  }

  /** `cutTo` cannot go below it: the undo steps up to here have been dropped. */
  get settledOffset(): number {
    return this.#settledOffset;
  }

  get size(): number {
    return this.#states.size;
  }

  all(): Iterable<ProducerState> {
    return this.#states.values();
  }

  get firstUnstableOffset(): number {
    return this.#unstable.firstOffset;
  }

  get(producerId: number): ProducerState | undefined {
    return this.#states.get(producerId);
  }

  /**
   * Whether it is its producer's last marker or last batch, or one that may yet be retried. A replica that reads the
   * log learns from these which sequence and epoch are next, and how to answer such a retry.
   */
  remembers(batch: Buffer): boolean {
    const state = this.#states.get(producerIdOf(batch));
    if (state === undefined) return false;
    const markerOffset = state.lastMarker?.offset ?? -1;
    const nextOffset = nextOffsetOf(batch);
    if (baseOffsetOf(batch) === markerOffset || state.batches.at(-1)?.nextOffset === nextOffset) return true;
    // No producer waits for a batch of a transaction that has ended.
    return nextOffset > markerOffset && state.batches.some((each) => each.nextOffset === nextOffset);
  }

  /** Undefined if the marker has been written before, since a second copy could end the producer's next transaction. */
  markerFor(ending: Ending, offset: number): Marker | undefined {
    const { epoch = 0, openOffset, lastMarker } = this.#states.get(ending.producerId) ?? {};
    if (lastMarker !== undefined && !isBefore(lastMarker.decidedAt, ending.decidedAt)) return undefined;
    const stableOffset = this.#unstable.firstOpenBeside(openOffset) ?? offset + 1;
    const producerEpoch = Math.max(epoch, ending.producerEpoch);
    return { ...ending, producerEpoch, firstOffset: openOffset ?? -1, stableOffset };
  }

  /** Undefined if the batch is the producer's next, and the first copy if it is a retry. */
  check(batch: Buffer): Refusal | Appended | undefined {
    const state = this.#states.get(producerIdOf(batch));
    if (state === undefined) return undefined;
    const [epoch, sequence] = [producerEpochOf(batch), baseSequenceOf(batch)];
    if (epoch < state.epoch) {
      const message = `Producer ${state.id} wrote with epoch ${epoch}, and its current one is ${state.epoch}.`;
      return refuse(ErrorCode.INVALID_PRODUCER_EPOCH, message);
    }
    if (state.openOffset !== undefined && (epoch > state.epoch || !hasFlag(batch, BatchFlag.transactional))) {
      const message = `Producer ${state.id} has an open transaction, and this batch is no part of it.`;
      return refuse(ErrorCode.INVALID_TXN_STATE, message);
    }
    // The group coordinator writes a transaction's offsets under the producer's id, with no sequence.
    if (sequence === NO_SEQUENCE) return undefined;
    const expected = epoch === state.epoch ? (lastSequenceOf(state) + 1) % SEQUENCE_RANGE : 0;
    if (sequence === expected) return undefined;
    const count = lastOffsetDeltaOf(batch) + 1;
    const first = state.batches.find((each) => each.baseSequence === sequence && countOf(each) === count);
    if (first !== undefined && epoch === state.epoch) return first;
    const message = `Producer ${state.id} wrote sequence ${sequence} with epoch ${epoch}, where ${expected} is next.`;
    return refuse(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, message);
  }

  apply(header: Buffer, at: number, wallMs: number): void {
    const id = producerIdOf(header, at);
    if (id < 0) return;
    const previous = this.#states.get(id);
    const epoch = producerEpochOf(header, at);
    const nextOffset = nextOffsetOf(header, at);
    const batches = withBatch(previous?.epoch === epoch ? previous.batches : [], header, at);
    let { openOffset, lastMarker } = previous ?? NO_TRANSACTION;
    const marker = readMarker(header, at);
    if (marker !== undefined) {
      lastMarker = { offset: baseOffsetOf(header, at), decidedAt: marker.decidedAt };
      if (openOffset !== undefined) this.#unstable.end(openOffset, lastMarker.offset);
      openOffset = undefined;
    } else if (openOffset === undefined && hasFlag(header, BatchFlag.transactional, at)) {
      openOffset = baseOffsetOf(header, at);
      this.#unstable.begin(openOffset);
    }
    const openedAtMs = openOffset === undefined ? undefined : (previous?.openedAtMs ?? wallMs);
    this.#states.set(id, { id, epoch, seenAtMs: wallMs, batches, openOffset, openedAtMs, lastMarker });
    this.#undo.push({ nextOffset, id, previous });
    if (this.#undo.length > MAX_UNDO_STEPS) this.settle(this.#undo[MAX_UNDO_STEPS / 2]?.nextOffset ?? nextOffset);
    if (this.#states.size > 1.1 * MAX_PRODUCERS) this.keepNewest(MAX_PRODUCERS, () => true);
  }

  settle(offset: number): void {
    if (offset <= this.#settledOffset) return;
    this.#settledOffset = offset;
    this.#unstable.settle(offset);
    if (this.#undo.length === 0) return;
    const kept = this.#undo.findIndex((step) => step.nextOffset > offset);
    this.#undo = kept < 0 ? [] : this.#undo.slice(kept);
  }

  /** The offset must not be below `settledOffset`. */
  cutTo(offset: number): void {
    const kept = this.#undo.findIndex((step) => step.nextOffset > offset);
    if (kept >= 0) undo(this.#states, this.#undo.splice(kept));
    this.#findUnstable(offset);
  }

  settled(): ProducerState[] {
    const states = new Map(this.#states);
    undo(states, this.#undo);
    return [...states.values()];
  }

  /** What a log that begins at the offset cannot learn from its own batches. */
  before(offset: number): ProducerState[] {
    return [...this.#states.values()].flatMap((state) => stateBefore(state, offset) ?? []);
  }

  /** Takes up the last batches of producers, as they were known before the log was read again, if it has since lost them. */
  recall(known: readonly ProducerState[], endOffset: number): void {
    for (const state of known) {
      const [read, earlier] = [this.#states.get(state.id), stateBefore(state, endOffset)];
      const isLater = (earlier?.batches.at(-1)?.nextOffset ?? 0) > (read?.batches.at(-1)?.nextOffset ?? 0);
      if (earlier === undefined || !isLater || earlier.epoch < (read?.epoch ?? 0)) continue;
      const { id, epoch, seenAtMs, batches } = earlier;
      this.#states.set(id, { ...read, id, epoch, seenAtMs, batches });
    }
  }

  forgetIdle(clock: Pick<Clock, 'wallMs' | 'ageMs'>, expirationMs: number): void {
    if (this.size === 0) return;
    const wallMs = clock.wallMs();
    const isTimeKnown = clock.ageMs(wallMs) > -CLOCK_SLACK_MS;
    for (const state of this.#withoutTransaction()) {
      if (clock.ageMs(state.seenAtMs) > expirationMs) this.#states.delete(state.id);
      // Recovery stamps by a clock that nobody has checked yet. If that was ahead, the age would never start.
      else if (isTimeKnown && state.seenAtMs > wallMs + CLOCK_SLACK_MS)
        this.#states.set(state.id, { ...state, seenAtMs: wallMs });
    }
  }

  /** One with an open transaction stays in any case. */
  keepNewest(count: number, mayForget: (seenAtMs: number) => boolean): void {
    if (this.size <= count) return;
    const byAge = this.#withoutTransaction()
      .filter(({ seenAtMs }) => mayForget(seenAtMs))
      .sort((a, b) => a.seenAtMs - b.seenAtMs);
    for (const { id } of byAge.slice(0, this.size - count)) this.#states.delete(id);
  }

  #findUnstable(endOffset: number): void {
    this.#unstable.cutTo(
      endOffset,
      [...this.#states.values()].flatMap(({ openOffset }) => openOffset ?? []),
    );
  }

  #withoutTransaction(): ProducerState[] {
    return [...this.#states.values()].filter(({ openOffset }) => openOffset === undefined);
  }
}

export function lastSequenceOf({ batches }: ProducerState): number {
  const last = batches.at(-1);
  return last === undefined ? -1 : (last.baseSequence + countOf(last) - 1) % SEQUENCE_RANGE;
}

/** The producer's state without what it has written from the offset on. Undefined if nothing is left. */
export function stateBefore(state: ProducerState, offset: number): ProducerState | undefined {
  const batches = state.batches.filter(({ nextOffset }) => nextOffset <= offset);
  const lastMarker = (state.lastMarker?.offset ?? offset) < offset ? state.lastMarker : undefined;
  const isOpen = (state.openOffset ?? offset) < offset;
  if (batches.length === 0 && lastMarker === undefined && !isOpen) return undefined;
  return { ...state, batches, lastMarker, ...(!isOpen && { openOffset: undefined, openedAtMs: undefined }) };
}

function withBatch(earlier: ProducerState['batches'], header: Buffer, at: number): ProducerState['batches'] {
  const [baseSequence, leaderEpoch] = [baseSequenceOf(header, at), leaderEpochOf(header, at)];
  if (baseSequence === NO_SEQUENCE) return earlier;
  const [baseOffset, nextOffset] = [baseOffsetOf(header, at), nextOffsetOf(header, at)];
  const batch = { baseOffset, nextOffset, timestampMs: maxTimestampOf(header, at), baseSequence, leaderEpoch };
  const hasAllOfLeader = earlier.at(-BATCHES_PER_LEADER)?.leaderEpoch === leaderEpoch;
  if (!hasAllOfLeader && earlier.length < MAX_BATCHES) return [...earlier, batch];
  // This runs for every batch on every replica, so it makes one array, of the right size.
  const batches = earlier.slice();
  const last = batches.length - 1;
  for (let index = hasAllOfLeader ? batches.length - BATCHES_PER_LEADER : 0; index < last; index++) {
    batches[index] = earlier[index + 1] as typeof batch;
  }
  batches[last] = batch;
  return batches;
}

function countOf(batch: Appended): number {
  return batch.nextOffset - batch.baseOffset;
}

function undo(states: Map<number, ProducerState>, steps: readonly UndoStep[]): void {
  for (const { id, previous } of steps.toReversed()) {
    if (previous === undefined) states.delete(id);
    else states.set(id, previous);
  }
}
