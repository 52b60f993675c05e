import type { LeaderEpochs } from '../leader-epochs.ts';
import type { DamagedRange } from '../segments/segment.ts';
import { type Checkpoint, vouchedOffsetOf } from './checkpoint.ts';

/** What a recovery must not believe of a log's files. */
export interface Doubt {
  /** No leader has had a later epoch. */
  readonly aboveEpoch?: number;
  /** The batches at these offsets count as damaged. */
  readonly offsets?: readonly number[];
  /** The log ends here. */
  readonly cutAt?: number;
}

/** An epoch has only one batch, and the next batch has a lower epoch. Either of the two may be the damaged one. */
export class DoubtfulEpochs extends Error {
  readonly offsets: readonly number[];

  constructor(offsets: readonly number[]) {
    super(`the epochs of the batches at offsets ${offsets.join(' and ')} are in doubt`);
    this.offsets = offsets;
  }
}

/** Judges the epochs of the batches that a recovery reads. No CRC covers them, and a raised one would win elections. */
export class EpochCheck {
  readonly #checkpoint: Checkpoint | undefined;
  readonly #vouchedOffset: number;
  readonly #doubt: Doubt;
  /** The last batch, if it is the first of its epoch, and the epoch before it. */
  #lone: { readonly offset: number; readonly earlierEpoch: number } | undefined;

  constructor(checkpoint: Checkpoint | undefined, doubt: Doubt) {
    this.#checkpoint = checkpoint;
    this.#vouchedOffset = vouchedOffsetOf(checkpoint);
    this.#doubt = doubt;
  }

  /** For a batch anywhere after those that were admitted, of which the last has `lastEpoch`. */
  isPossible(offset: number, epoch: number, lastEpoch: number): boolean {
    const vouched = this.#vouchedEpochAt(offset);
    if (vouched !== undefined) return epoch === vouched;
    const minEpoch = Math.max(0, this.#lone?.earlierEpoch ?? lastEpoch);
    return epoch >= minEpoch && epoch <= (this.#doubt.aboveEpoch ?? epoch);
  }

  /** Call it for each batch in turn. */
  admits(offset: number, epoch: number, lastEpoch: number): boolean {
    if (this.#doubt.offsets?.includes(offset) || !this.isPossible(offset, epoch, lastEpoch)) return false;
    if (epoch < lastEpoch && this.#lone !== undefined) throw new DoubtfulEpochs([this.#lone.offset, offset]);
    const isLone = epoch > lastEpoch && this.#vouchedEpochAt(offset) === undefined;
    this.#lone = isLone ? { offset, earlierEpoch: lastEpoch } : undefined;
    return true;
  }

  /** Adds the epochs that are known to begin within the range. */
  noteDamaged({ to }: DamagedRange, epochs: LeaderEpochs): void {
    for (const [epoch, startOffset] of this.#checkpoint?.epochs ?? []) {
      if (startOffset < to.offset) epochs.note(epoch, startOffset);
    }
  }

  #vouchedEpochAt(offset: number): number | undefined {
    if (offset >= this.#vouchedOffset) return undefined;
    return this.#checkpoint?.epochs.findLast(([, startOffset]) => startOffset <= offset)?.[0];
  }
}
