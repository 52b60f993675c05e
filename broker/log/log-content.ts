import {
  BatchFlag,
  baseOffsetOf,
  hasFlag,
  holdsRecords,
  leaderEpochOf,
  nextOffsetOf,
} from '../protocol/records/batch-header.ts';
import { hidesExpired } from '../protocol/records/filler.ts';
import { readMarker } from '../protocol/records/marker.ts';
import { Arrivals } from './arrivals/arrivals.ts';
import { NEVER_CLEANED } from './compaction/cleaning-state.ts';
import { LeaderEpochs } from './leader-epochs.ts';
import type { ProducerMemory } from './producers/producer-memory.ts';
import { ProducerStates } from './producers/producer-states.ts';
import type { Checkpoint } from './recovery/checkpoint.ts';
import type { RecoveryCause } from './recovery/recovery-cause.ts';
import type { DamagedRange, Segment } from './segments/segment.ts';

/** A recovery that met damage. It knows nothing of the producers, markers and epochs in there, so it must run again. */
export interface UnfinishedRecovery {
  readonly cause: RecoveryCause;
  /** Pages that were not synced may be missing. */
  readonly mayBeTorn: boolean;
  /** Of its producers, only those that have had a part in a transaction. */
  readonly checkpoint: Checkpoint | undefined;
  /** All the damage that it met, in order, also what has been repaired since. */
  readonly unread: readonly DamagedRange[];
}

/** What a log holds, as memory knows it. */
export class LogContent {
  /** Each starts where the one before ends. Empty until the log first needs a file. */
  segments: Segment[] = [];
  epochs = new LeaderEpochs();
  producers: ProducerStates;
  /** Made for the first record. */
  arrivals: Arrivals | undefined;
  startOffset = 0;
  highWatermark = 0;
  /** All before it is synced. */
  flushedOffset = 0;
  /** The first segments' files are gone, and retention did not remove them. */
  lacksFirstSegments = false;
  /** Where a log that lacks its first segments began. Undefined if retention may be all that has happened to it. */
  missingFrom: number | undefined;
  /** Where the log was last cut because of damage, by its `.damaged` files. It may once have had more records. */
  cutOffset = 0;
  /** It has been in the ISR since it was opened, so an earlier reboot has taken nothing committed from it. */
  hasBeenInSync = false;
  cleaning = NEVER_CLEANED;
  /** Rises whenever committed records are truncated or replaced, which voids a compaction pass that is under way. */
  rewinds = 0;
  /** Below it, tombstones and markers may have expired, here or in the log that this was copied from. */
  expiredOffset = 0;
  /** How often compaction has let some expire since the log was opened. */
  expiries = 0;
  unfinished: UnfinishedRecovery | undefined;

  constructor(producerMemory: ProducerMemory) {
    this.producers = new ProducerStates(producerMemory, 0);
  }

  /** Where the segment that holds the start offset begins. */
  get localStartOffset(): number {
    return this.segments[this.indexOf(this.startOffset)]?.baseOffset ?? this.startOffset;
  }

  get endOffset(): number {
    return this.segments.at(-1)?.nextOffset ?? this.startOffset;
  }

  get stableOffset(): number {
    return Math.max(this.startOffset, Math.min(this.highWatermark, this.producers.firstUnstableOffset));
  }

  get sizeBytes(): number {
    return this.segments.reduce((sum, segment) => sum + segment.sizeBytes, 0);
  }

  get isDamaged(): boolean {
    return this.segments.some(({ damage }) => damage.length > 0);
  }

  addSegment(segment: Segment): void {
    // `push` makes room for 16 more, and most logs have one segment.
    if (this.segments.length === 0) this.segments = [segment];
    else this.segments.push(segment);
  }

  noteExpired(nextOffset: number): void {
    this.expiredOffset = Math.max(this.expiredOffset, nextOffset);
  }

  /** The index of the segment that holds the offset, or of the nearest one. */
  indexOf(offset: number): number {
    const { segments } = this;
    let [low, high] = [0, segments.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >>> 1;
      if ((segments[middle] as Segment).baseOffset <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Call it before `note`, which makes the producer forget its last batch if a marker raises its epoch. */
  noteArrival({ home }: Segment, header: Buffer, at: number, atMs: number): void {
    const offset = baseOffsetOf(header, at);
    if (holdsRecords(header, at)) {
      this.arrivals ??= new Arrivals(home.volume.arrivalMemory);
      this.arrivals.noteRecords(offset, nextOffsetOf(header, at), hasFlag(header, BatchFlag.transactional, at), atMs);
      return;
    }
    const marker = readMarker(header, at);
    if (marker === undefined) return;
    this.arrivals?.noteMarker(
      marker,
      offset,
      this.producers.get(marker.producerId)?.batches.at(-1)?.nextOffset ?? offset,
    );
  }

  /** Accounts for a batch that is now at the end of the last segment's file. */
  note(segment: Segment, header: Buffer, at: number, intervalBytes: number, wallMs: number): void {
    segment.note(header, at, intervalBytes, wallMs);
    if (hidesExpired(header, at)) this.noteExpired(segment.nextOffset);
    this.epochs.note(leaderEpochOf(header, at), baseOffsetOf(header, at));
    this.producers.apply(header, at, wallMs);
  }
}
