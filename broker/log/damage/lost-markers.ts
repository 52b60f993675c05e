import {
  BatchFlag,
  baseOffsetOf,
  hasFlag,
  producerEpochOf,
  producerIdOf,
} from '../../protocol/records/batch-header.ts';
import { type Marker, readMarker } from '../../protocol/records/marker.ts';
import type { AbortedTransaction, OffsetRange, ProducerState } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import { KnownDamageError, type Visit } from '../segments/batch-scan.ts';
import type { Segment } from '../segments/segment.ts';
import { scanUpToDamage } from '../segments/segment-scan.ts';

/** How far to either side of a loss the log is read for transactions that cross it. */
const MAX_SEARCH_BYTES = 2 * 1024 ** 3;

/** What is known of a damaged segment's transactions, from sources other than its batches. */
export interface TransactionRecord {
  /** All whose abort markers are in the segment. Undefined if its index is gone. */
  readonly aborted: readonly AbortedTransaction[] | undefined;
  /** The state of producers at an offset after the damage. Undefined if there is none. */
  readonly producers: readonly ProducerState[] | undefined;
}

interface OpenTransaction {
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly firstOffset: number;
}

/**
 * Tells which markers were among batches that are lost for good, so that they can be written again. Without its marker,
 * a transaction would stay open for whoever reads the log anew, and would share the fate of its producer's next one.
 */
export class LostMarkers {
  readonly #content: LogContent;
  readonly #record: TransactionRecord;
  readonly #open = new Map<number, OpenTransaction>();

  /** The first offsets of transactions that were aborted because nothing tells how they ended. */
  readonly guessed: number[] = [];

  constructor(content: LogContent, record: TransactionRecord) {
    this.#content = content;
    this.#record = record;
  }

  /** Call it first, for the offset from which `note` will be given every batch. */
  async readUpTo(offset: number): Promise<void> {
    const { segments } = this.#content;
    let first = this.#content.indexOf(offset);
    for (let bytes = 0; first > 0 && bytes < MAX_SEARCH_BYTES; ) {
      first--;
      bytes += (segments[first] as Segment).sizeBytes;
    }
    await this.#read(segments[first]?.baseOffset ?? offset, Number.POSITIVE_INFINITY, (bytes, at) => {
      if (baseOffsetOf(bytes, at) >= offset) return false;
      this.note(bytes, at);
      return true;
    });
  }

  note(bytes: Buffer, at = 0): void {
    if (!hasFlag(bytes, BatchFlag.transactional, at)) return;
    const producerId = producerIdOf(bytes, at);
    if (hasFlag(bytes, BatchFlag.control, at)) this.#open.delete(producerId);
    else if (!this.#open.has(producerId)) {
      const [producerEpoch, firstOffset] = [producerEpochOf(bytes, at), baseOffsetOf(bytes, at)];
      this.#open.set(producerId, { producerId, producerEpoch, firstOffset });
    }
  }

  /** By their offsets. Where it cannot be known how a transaction ended, it is aborted. */
  async within(lost: OffsetRange): Promise<Map<number, Marker>> {
    const { aborted } = this.#record;
    const markers = new Map<number, Marker>();
    for (const { producerId, firstOffset, markerOffset } of aborted ?? []) {
      if (markerOffset < lost.firstOffset || markerOffset >= lost.nextOffset || firstOffset >= lost.firstOffset)
        continue;
      // Its batches may lie before the part of the log that was searched.
      const producerEpoch = this.#open.get(producerId)?.producerEpoch ?? 0;
      markers.set(markerOffset, this.#markerFor({ producerId, producerEpoch, firstOffset }, false, lost));
      this.#open.delete(producerId);
    }
    let offset = lost.nextOffset - 1;
    for (const transaction of await this.#endedWithoutMarker(lost.nextOffset)) {
      const isAbortedLater = aborted?.some(
        (each) => each.producerId === transaction.producerId && each.firstOffset === transaction.firstOffset,
      );
      while (markers.has(offset)) offset--;
      if (isAbortedLater || offset < lost.firstOffset) continue;
      markers.set(offset, this.#markerFor(transaction, aborted !== undefined, lost));
      if (aborted === undefined) this.guessed.push(transaction.firstOffset);
      this.#open.delete(transaction.producerId);
    }
    return markers;
  }

  /** Those of the open transactions that later markers, or the producers' state, do not show to have gone on. */
  async #endedWithoutMarker(fromOffset: number): Promise<OpenTransaction[]> {
    const undecided = new Map(this.#open);
    const ended: OpenTransaction[] = [];
    if (undecided.size === 0) return ended;
    const { segments } = this.#content;
    const damaged = segments.slice(this.#content.indexOf(fromOffset - 1) + 1).find(({ damage }) => damage.length > 0);
    const untilOffset = damaged?.damage[0]?.from.offset ?? Number.POSITIVE_INFINITY;
    await this.#read(fromOffset, MAX_SEARCH_BYTES, (bytes, at) => {
      if (baseOffsetOf(bytes, at) >= untilOffset) return false;
      const marker = readMarker(bytes, at);
      if (marker === undefined) return true;
      for (const transaction of undecided.values()) {
        const isOwn = marker.producerId === transaction.producerId;
        // A marker names where its own transaction began, and where the oldest one that is still open did.
        const laterOffset = isOwn ? marker.firstOffset : marker.stableOffset;
        const isOver = laterOffset < 0 || laterOffset > transaction.firstOffset;
        if (isOver) ended.push(transaction);
        if (isOver || isOwn) undecided.delete(transaction.producerId);
      }
      return undecided.size > 0;
    });
    const { producers } = this.#record;
    // The marker may be in there, and another replica may have it.
    if (undecided.size > 0 && damaged !== undefined) throw new KnownDamageError(`offset ${untilOffset} is damaged`);
    if (producers === undefined) return [...ended, ...undecided.values()];
    const isStillOpen = ({ producerId, firstOffset }: OpenTransaction): boolean =>
      producers.some(({ id, openOffset = Number.POSITIVE_INFINITY }) => id === producerId && openOffset <= firstOffset);
    return [...ended, ...[...undecided.values()].filter((transaction) => !isStillOpen(transaction))];
  }

  #markerFor(transaction: OpenTransaction, commits: boolean, lost: OffsetRange): Marker {
    const last = this.#record.producers?.find(({ id }) => id === transaction.producerId)?.lastMarker;
    const isLast = last !== undefined && last.offset >= lost.firstOffset && last.offset < lost.nextOffset;
    return { ...transaction, commits, decidedAt: isLast ? last.decidedAt : [0, 0], stableOffset: 0 };
  }

  /** Visits the sound batches from the offset on. */
  async #read(fromOffset: number, maxBytes: number, visit: Visit): Promise<void> {
    const content = this.#content;
    let [offset, bytesLeft, goesOn] = [fromOffset, maxBytes, true];
    for (const { endOffset } = content; goesOn && offset < Math.min(endOffset, content.endOffset); ) {
      const segment = content.segments[content.indexOf(offset)];
      if (segment === undefined || bytesLeft <= 0) return;
      await segment.loadIndex();
      offset = Math.max(segment.damageAt(offset)?.to.offset ?? offset, segment.baseOffset);
      const from = offset;
      if (from >= segment.nextOffset || segment.damageAt(from) !== undefined) continue;
      const { nextOffset, damage } = segment;
      const position = segment.floorOf(from);
      const end = await scanUpToDamage(segment, position, content.epochs, (bytes, at, each) => {
        goesOn = baseOffsetOf(bytes, at) < from || visit(bytes, at, each);
        return goesOn;
      });
      if (end === undefined) continue;
      bytesLeft -= end - position;
      offset = damage.find((range) => range.from.offset >= from)?.from.offset ?? nextOffset;
    }
  }
}
