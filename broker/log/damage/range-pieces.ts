import { BATCH_HEADER_BYTES, batchBytesOf, leaderEpochOf, nextOffsetOf } from '../../protocol/records/batch-header.ts';
import { vouchedOffsetOf } from '../checkpoint.ts';
import { checkFetchedBatches } from '../fetched-batches.ts';
import type { OffsetRange } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { DamagedRange, Segment } from '../segment.ts';
import { type CopySource, compactedOf, type RepairVerdict, type Wanted } from './copies.ts';
import { looksTorn, readDamaged, restoreHeader } from './damaged-bytes.ts';

/** Offsets of one leader epoch for which there are no batches. */
export interface Hole extends OffsetRange {
  readonly kind: 'lose' | 'skip';
  readonly epoch: number;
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
    const isSound = damaged !== undefined && this.#isSound(damaged, range);
    if (isSound) return yield { kind: 'copy', batches: damaged };
    const restored = damaged && restoreHeader(damaged, range, this.#epochAt(from.offset));
    if (restored !== undefined && from.offset < this.#vouchedOffset) return yield { kind: 'copy', batches: restored };
    const isTorn = damaged === undefined || looksTorn(damaged, range, this.#segment.sizeBytes);
    for (let offset = from.offset; offset < to.offset; ) {
      const wanted = this.#wantedAt(offset, range, isTorn && restored === undefined);
      const { startOffset } = this.#content;
      const verdict: RepairVerdict =
        offset < startOffset ? await this.#beforeStart(wanted, startOffset) : await this.#source(wanted);
      if (verdict.kind === 'cut' || verdict.kind === 'wait') return yield verdict;
      if (verdict.kind === 'copy') {
        const nextOffset = this.#endOfCopy(verdict.batches, wanted);
        if (nextOffset === undefined) return yield { kind: 'wait' };
        yield verdict;
        offset = nextOffset;
      } else if (restored !== undefined && offset === from.offset) return yield { kind: 'copy', batches: restored };
      else {
        const nextOffset = Math.min(verdict.untilOffset, wanted.endOffset);
        yield { kind: verdict.kind, firstOffset: offset, nextOffset, epoch: wanted.epoch };
        offset = nextOffset;
      }
    }
  }

  #isSound(bytes: Buffer, range: DamagedRange): boolean {
    const wanted = this.#wantedAt(range.from.offset, range, false);
    const hasOneEpoch = bytes.length >= BATCH_HEADER_BYTES && leaderEpochOf(bytes) === wanted.epoch;
    return hasOneEpoch && this.#endOfCopy(bytes, wanted) === range.to.offset;
  }

  /** A range that lies wholly before the log's start needs no copy. One batch may lie on both sides of it. */
  async #beforeStart(wanted: Wanted, startOffset: number): Promise<RepairVerdict> {
    return wanted.endOffset <= startOffset ? { kind: 'skip', untilOffset: wanted.endOffset } : this.#source(wanted);
  }

  #wantedAt(offset: number, range: DamagedRange, isTorn: boolean): Wanted {
    const content = this.#content;
    const epoch = this.#epochAt(offset);
    const isVouched = offset < this.#vouchedOffset;
    const epochEnd = Math.min(content.epochs.endOf(epoch, range.to.offset).endOffset, this.#vouchedOffset);
    return {
      offset,
      endOffset: isVouched ? Math.min(range.to.offset, epochEnd) : range.to.offset,
      epoch,
      isKnownCommitted: offset < content.highWatermark,
      mayBeTorn: isTorn && !isVouched && content.unfinished?.cause !== 'clean',
      compacted: compactedOf(content),
    };
  }

  /** Where it is not known, that of the next sound batch: a follower that differs there is then truncated. */
  #epochAt(offset: number): number {
    const content = this.#content;
    const damageAt = (at: number): DamagedRange | undefined => content.segments[content.indexOf(at)]?.damageAt(at);
    let knownAt = offset;
    if (offset >= this.#vouchedOffset) {
      for (let range = damageAt(offset); range !== undefined; range = damageAt(knownAt)) knownAt = range.to.offset;
    }
    return Math.max(0, content.epochs.at(knownAt));
  }

  /** Undefined unless the batches are sound, and are some of those that were asked for. */
  #endOfCopy(batches: Buffer, { offset, endOffset, epoch }: Wanted): number | undefined {
    const checked = checkFetchedBatches(batches, offset, this.#content.epochs.at(offset - 1), epoch);
    if (!checked.ok || checked.value.length !== batches.length) return undefined;
    let nextOffset = offset;
    for (let at = 0; at < batches.length; at += batchBytesOf(batches, at)) nextOffset = nextOffsetOf(batches, at);
    return nextOffset > offset && nextOffset <= endOffset ? nextOffset : undefined;
  }
}
