import {
  BATCH_HEADER_BYTES,
  BatchField,
  baseOffsetOf,
  batchBytesOf,
  leaderEpochOf,
  nextOffsetOf,
} from '../../protocol/records/batch-header.ts';
import type { OffsetRange } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import { vouchedOffsetOf } from '../recovery/checkpoint.ts';
import type { DamagedRange, Segment } from '../segments/segment.ts';
import { checkFetchedBatches } from '../writing/fetched-batches.ts';
import { compactedOf } from './answer-copy.ts';
import type { CopySource, RepairVerdict, WantedCopy } from './copies.ts';
import {
  bytesIn,
  claimedEpochOf,
  doubtNeighbours,
  looksTorn,
  mayHoldMarker,
  readDamaged,
  restoreBatch,
} from './damaged-bytes.ts';
import { recognise } from './recognise.ts';

/** Offsets of one leader epoch for which there are no batches. */
export interface Hole extends OffsetRange {
  readonly kind: 'lose' | 'skip';
  readonly epoch: number;
  readonly mayHoldMarker: boolean;
}

/** What takes the place of a part of a damaged range. Nothing follows `cut` or `wait`. */
export type Piece = Hole | Exclude<RepairVerdict, { readonly untilOffset: number }>;

/** Finds, piece by piece, what should stand in the place of a segment's damaged ranges. */
export class RangePieces {
  readonly #content: LogContent;
  readonly #segment: Segment;
  readonly #source: CopySource;
  /** Beyond it, a recovery could not tell which epochs began within damage, nor whether the bytes were ever synced. */
  readonly #vouchedOffset: number;

  constructor(content: LogContent, segment: Segment, source: CopySource) {
    const { unfinished } = content;
    this.#content = content;
    this.#segment = segment;
    this.#source = source;
    this.#vouchedOffset = unfinished === undefined ? Number.POSITIVE_INFINITY : vouchedOffsetOf(unfinished.checkpoint);
  }

  async *of(range: DamagedRange): AsyncGenerator<Piece> {
    const { from, to } = range;
    const damaged = await readDamaged(this.#segment, range);
    // A read may have failed for a while.
    if (damaged !== undefined && this.#isSound(damaged, range)) return yield { kind: 'copy', batches: damaged };
    const restored = damaged && restoreBatch(damaged, range, this.#epochAt(from.offset));
    if (restored !== undefined && from.offset < this.#vouchedOffset) return yield { kind: 'copy', batches: restored };
    const isTorn =
      restored === undefined && (damaged === undefined || looksTorn(damaged, range, this.#segment.sizeBytes));
    // Once offsets have been given up, it is unknown where in the bytes the next ones lie.
    let rest = damaged;
    for (let offset = from.offset; offset < to.offset; ) {
      const isFirst = offset === from.offset;
      const wanted = this.#wantedAt(offset, range, isTorn, isFirst ? (restored ?? rest) : rest);
      const verdict =
        (await this.#verdictByHeaders(wanted, range, rest)) ??
        (await this.#verdictOn(wanted, range, isFirst && restored === undefined ? damaged : undefined));
      if (verdict.kind === 'cut' || verdict.kind === 'wait') return yield verdict;
      if (verdict.kind === 'copy') {
        this.#stampEpochs(verdict.batches, wanted);
        const nextOffset = this.#endOfCopy(verdict.batches, wanted, this.#maxEpochAt(offset, range));
        // The guess was wrong. The other replica has all these batches, and nothing follows them here.
        if (nextOffset === undefined && rest !== undefined && this.#isEndGuessed(range)) return yield { kind: 'cut' };
        if (nextOffset === undefined) {
          await doubtNeighbours(this.#segment, range);
          return yield { kind: 'wait' };
        }
        this.#learnEpochs(verdict.batches);
        yield verdict;
        offset = nextOffset;
        rest = rest?.subarray(verdict.batches.length);
      } else if (restored !== undefined && isFirst) return yield { kind: 'copy', batches: restored };
      else {
        const hole = { firstOffset: offset, nextOffset: Math.min(verdict.untilOffset, wanted.endOffset) };
        yield { kind: verdict.kind, ...hole, epoch: this.#epochOfHole(hole), mayHoldMarker: mayHoldMarker(damaged) };
        offset = hole.nextOffset;
        rest = undefined;
      }
    }
  }

  /**
   * At a log's end the wanted epoch is that of the last sound batch, in which a deposed leader may hold other records at
   * these offsets. So a later epoch that the damaged headers name is asked for first. Undefined if nobody has that.
   */
  async #verdictByHeaders(
    wanted: WantedCopy,
    range: DamagedRange,
    bytes: Buffer | undefined,
  ): Promise<RepairVerdict | undefined> {
    if (bytes === undefined) return undefined;
    const epoch = claimedEpochOf(bytes);
    if (epoch <= wanted.epoch || epoch > this.#maxEpochAt(wanted.offset, range)) return undefined;
    const verdict = await this.#verdictOn({ ...wanted, epoch }, range, undefined);
    if (verdict.kind !== 'copy') return verdict.kind === 'wait' ? verdict : undefined;
    // The epoch may be damaged too, and then says nothing of whether the logs agree up to here.
    return verdict.batches.subarray(0, BatchField.crc).equals(bytes.subarray(0, BatchField.crc)) ? verdict : undefined;
  }

  /** `damaged` is given if it begins at the wanted offset. */
  async #verdictOn(wanted: WantedCopy, range: DamagedRange, damaged: Buffer | undefined): Promise<RepairVerdict> {
    const { endOffset } = wanted;
    if (endOffset <= this.#content.startOffset) return { kind: 'skip', untilOffset: endOffset };
    if (damaged === undefined || damaged.length < BATCH_HEADER_BYTES) return this.#source(wanted);
    // A batch of this size had no records, unless its file was cut short.
    const isWhole = range.to.position < this.#segment.sizeBytes || batchBytesOf(damaged) === damaged.length;
    if (damaged.length === BATCH_HEADER_BYTES && isWhole) return { kind: 'skip', untilOffset: endOffset };
    return this.#source(wanted);
  }

  /** Raises a copy's epochs to fit this log. The other replica may have guessed them, in a repair of its own. */
  #stampEpochs(batches: Buffer, { offset, epoch }: WantedCopy): void {
    const minEpoch = offset < this.#vouchedOffset ? epoch : this.#content.epochs.at(offset - 1);
    for (
      let at = 0;
      at + BATCH_HEADER_BYTES <= batches.length;
      at += Math.max(BATCH_HEADER_BYTES, batchBytesOf(batches, at))
    ) {
      if (leaderEpochOf(batches, at) < minEpoch) batches.writeInt32BE(minEpoch, at + BatchField.leaderEpoch);
    }
  }

  #isSound(bytes: Buffer, range: DamagedRange): boolean {
    const wanted = this.#wantedAt(range.from.offset, range, false);
    const hasOneEpoch = bytes.length >= BATCH_HEADER_BYTES && leaderEpochOf(bytes) === wanted.epoch;
    return hasOneEpoch && this.#endOfCopy(bytes, wanted, wanted.epoch) === range.to.offset;
  }

  #wantedAt(offset: number, range: DamagedRange, isTorn: boolean, bytes?: Buffer): WantedCopy {
    const content = this.#content;
    const epoch = this.#epochAt(offset);
    const isVouched = offset < this.#vouchedOffset;
    const epochEnd = Math.min(content.epochs.endOf(epoch, range.to.offset).endOffset, this.#vouchedOffset);
    const endOffset = isVouched ? Math.min(range.to.offset, epochEnd) : range.to.offset;
    return {
      offset,
      endOffset,
      epoch,
      bytes: offset === range.from.offset && endOffset === range.to.offset ? bytesIn(range) : undefined,
      compacted: compactedOf(content),
      isKnownCommitted: offset < content.highWatermark,
      mayBeTorn: isTorn && !isVouched && content.unfinished?.mayBeTorn === true,
      recognise: isVouched || bytes === undefined ? undefined : this.#recogniser(offset, range, bytes),
    };
  }

  #recogniser(offset: number, range: DamagedRange, bytes: Buffer): WantedCopy['recognise'] {
    const endOffset = this.#isEndGuessed(range) && offset === range.from.offset ? undefined : range.to.offset;
    const [earlierEpoch, maxEpoch] = [this.#content.epochs.at(offset - 1), this.#maxEpochAt(offset, range)];
    return (copy) => recognise({ bytes, offset, endOffset, earlierEpoch, maxEpoch }, copy);
  }

  /** Only its damaged header says where the log's last batch ended. */
  #isEndGuessed({ to }: DamagedRange): boolean {
    return to.offset > this.#vouchedOffset && to.offset === this.#content.endOffset;
  }

  /** Damage that no sound batch follows may hold later epochs than any that the log knows. */
  #maxEpochAt(offset: number, { to }: DamagedRange): number {
    const epoch = this.#epochAt(offset);
    const { segments, endOffset } = this.#content;
    if (offset < this.#vouchedOffset) return epoch;
    const ranges = segments.flatMap(({ damage }) => damage);
    const reach = ranges.reduce((end, later) => (later.from.offset === end ? later.to.offset : end), to.offset);
    return reach === endOffset ? Number.POSITIVE_INFINITY : epoch;
  }

  /** Where it is not known, that of the next sound batch: a follower that differs there is then truncated. */
  #epochAt(offset: number): number {
    return Math.max(0, this.#content.epochs.at(this.#nextKnown(offset)));
  }

  /** The first offset from here on whose epoch the recovery knew. */
  #nextKnown(offset: number): number {
    let known = offset;
    for (const { from, to } of offset < this.#vouchedOffset ? [] : (this.#content.unfinished?.unread ?? [])) {
      if (from.offset <= known && known < to.offset) known = to.offset;
    }
    return known;
  }

  /** Copies that follow the hole may still be of the epoch before it. */
  #epochOfHole({ firstOffset, nextOffset }: OffsetRange): number {
    const mayPrecedeCopies = this.#nextKnown(firstOffset) > nextOffset;
    return mayPrecedeCopies ? Math.max(0, this.#content.epochs.at(firstOffset - 1)) : this.#epochAt(firstOffset);
  }

  #learnEpochs(batches: Buffer): void {
    for (let at = 0; at < batches.length; at += batchBytesOf(batches, at)) {
      this.#content.epochs.learn(leaderEpochOf(batches, at), baseOffsetOf(batches, at));
    }
  }

  /** Undefined unless the batches are sound, and are some of those that were asked for. */
  #endOfCopy(batches: Buffer, { offset, endOffset }: WantedCopy, maxEpoch: number): number | undefined {
    const checked = checkFetchedBatches(batches, offset, this.#content.epochs.at(offset - 1), maxEpoch);
    if (!checked.ok || checked.value.length !== batches.length) return undefined;
    let nextOffset = offset;
    for (let at = 0; at < batches.length; at += batchBytesOf(batches, at)) nextOffset = nextOffsetOf(batches, at);
    return nextOffset > offset && nextOffset <= endOffset ? nextOffset : undefined;
  }
}
