import {
  baseOffsetOf,
  batchBytesOf,
  lastOffsetDeltaOf,
  nextOffsetOf,
  recordCountOf,
} from '../../protocol/records/batch-header.ts';
import { standsForLoss } from '../../protocol/records/filler.ts';
import { cleaningCutTo } from '../compaction/cleaning-state.ts';
import { DraftSegment } from '../compaction/draft-segment.ts';
import { isOutOfSpace } from '../files/disk-space.ts';
import { REPAIR_FILE } from '../files/file-names.ts';
import type { LogFiles } from '../files/log-files.ts';
import type { LogConfig } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { LogTasks } from '../log-tasks.ts';
import type { Checkpointer } from '../recovery/checkpointer.ts';
import type { DamagedRange, Segment } from '../segments/segment.ts';
import { scanSegment } from '../segments/segment-scan.ts';
import { replaceSegments } from '../writing/replace-segments.ts';
import { rollIfThereIsSpace } from '../writing/write-batches.ts';
import type { CopySource } from './copies.ts';
import { bytesIn, SMALL_RANGE_BYTES } from './damaged-bytes.ts';
import { Losses } from './losses.ts';
import { type Piece, RangePieces } from './range-pieces.ts';

const READ_BYTES = 1024 * 1024;

export interface RepairedLog {
  readonly content: LogContent;
  readonly files: LogFiles;
  readonly tasks: LogTasks;
  readonly checkpointer: Checkpointer;
  config(): LogConfig;
  onDamage(): void;
  /** Fails the log, so that it is cut at the offset once nobody counts on it. */
  cutWhenReopened(offset: number): void;
}

/** The segment has changed under the repair, or a copy that was at hand no longer is. A later repair starts over. */
class Interrupted extends Error {}

/**
 * Replaces one segment's damaged ranges. A copy that fills its range exactly is written over it. Any other piece, be it
 * a compacted copy or the filler for a loss, makes the segment change size, so then it is rewritten, once for all.
 */
export class SegmentRepair {
  readonly #log: RepairedLog;
  readonly #segment: Segment;
  readonly #pieces: RangePieces;
  #revision: number;
  #isReady = false;
  #mayLose = false;

  constructor(log: RepairedLog, segment: Segment, source: CopySource) {
    this.#log = log;
    this.#segment = segment;
    this.#pieces = new RangePieces(log.content, segment, source);
    this.#revision = segment.revision;
  }

  /** Writes over the ranges that have exact copies. Gives the offset at which the log must be cut, if there is one. */
  overwrite(): Promise<number | undefined> {
    return this.#unlessInterrupted(async () => {
      let isReady = true;
      for (const range of this.#segment.damage) {
        const { pieces, isAll } = await this.#firstPieces(range);
        const last = pieces.at(-1);
        if (last?.kind === 'cut') return range.from.offset;
        if (last?.kind === 'wait') isReady = false;
        else if (!(isAll && (await this.#overwriteRange(range, pieces)))) {
          this.#mayLose ||= !isAll || pieces.some(({ kind }) => kind === 'lose');
        }
      }
      this.#isReady = isReady;
      return undefined;
    });
  }

  /** Call it after `overwrite`. It does nothing while any range that is left must be waited for. */
  async rewrite(): Promise<void> {
    const { damage, sizeBytes, home } = this.#segment;
    if (!this.#isReady || damage.length === 0 || !home.volume.space.hasRoomFor(sizeBytes)) return;
    await this.#unlessInterrupted(() => this.#rewrite(this.#mayLose));
  }

  async #unlessInterrupted<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      this.#expectCurrent();
      return await work();
    } catch (error) {
      if (!(error instanceof Interrupted) && !isOutOfSpace(error) && this.#isCurrent()) throw error;
      return undefined;
    }
  }

  /** As many as fit in memory. */
  async #firstPieces(range: DamagedRange): Promise<{ pieces: Piece[]; isAll: boolean }> {
    const pieces: Piece[] = [];
    let bytes = 0;
    for await (const piece of this.#pieces.of(range)) {
      this.#expectCurrent();
      pieces.push(piece);
      bytes += piece.kind === 'copy' ? piece.batches.length : 0;
      if (bytes > SMALL_RANGE_BYTES) return { pieces, isAll: false };
    }
    return { pieces, isAll: true };
  }

  /** False unless the pieces are the very bytes that were there, for which the segment's index and size still hold. */
  async #overwriteRange(range: DamagedRange, pieces: readonly Piece[]): Promise<boolean> {
    const { files, tasks } = this.#log;
    const segment = this.#segment;
    const copies = pieces.flatMap((piece) => (piece.kind === 'copy' ? piece.batches : []));
    const bytes = Buffer.concat(copies);
    const isUncompacted = [...batchesIn(bytes)].every((batch) => recordCountOf(batch) > lastOffsetDeltaOf(batch));
    if (copies.length < pieces.length || bytes.length !== bytesIn(range) || !isUncompacted) return false;
    this.#expectCurrent();
    segment.revokeSlices(range.from.position, range.to.position);
    segment.file.use().write(bytes, range.from.position);
    segment.setDamage(segment.damage.filter((each) => each !== range));
    this.#revision = segment.revision;
    files.noteWritten(segment);
    await tasks.enqueue(() => files.sync());
    this.#noteRepaired(range);
    return true;
  }

  async #rewrite(mayLose: boolean): Promise<void> {
    const { content, files, tasks, checkpointer } = this.#log;
    const segment = this.#segment;
    if (content.unfinished === undefined && segment === content.segments.at(-1)) {
      if (tasks.pendingTruncations === 0) rollIfThereIsSpace(content, files);
      if (segment === content.segments.at(-1)) throw new Interrupted();
    }
    const losses = new Losses(content, files, segment);
    if (mayLose) await losses.markers.readUpTo(segment.baseOffset);
    const draft = new DraftSegment(files.home, [segment], this.#log.config()['index.interval.bytes'], REPAIR_FILE);
    const keep = (batch: Buffer): void => {
      losses.markers.note(batch);
      draft.keep(batch);
    };
    const ranges = segment.damage;
    try {
      let position = 0;
      for (const range of ranges) {
        await this.#copySound(position, range.from.position, keep, draft);
        await this.#fill(range, losses, mayLose, keep, draft);
        position = range.to.position;
      }
      await this.#copySound(position, segment.sizeBytes, keep, draft);
      await draft.finish();
      await losses.setAside();
      await tasks.enqueue(() => this.#swap(draft));
    } finally {
      if (!content.segments.includes(draft.segment)) {
        draft.segment.retire();
        if (tasks.isUsable) await files.unlink([REPAIR_FILE]);
      }
    }
    if (!content.segments.includes(draft.segment)) return;
    for (const range of ranges) if (!losses.touch(range)) this.#noteRepaired(range);
    checkpointer.noteRewritten();
    await checkpointer.take();
  }

  async #copySound(from: number, to: number, keep: (batch: Buffer) => void, draft: DraftSegment): Promise<void> {
    for (let position: number | undefined = from; position < to; ) {
      this.#expectCurrent();
      if (!this.#log.files.home.volume.space.hasSpace) throw new Interrupted();
      position = await scanSegment(
        this.#segment,
        position,
        (bytes, at) => {
          keep(bytes.subarray(at, at + batchBytesOf(bytes, at)));
          return true;
        },
        Math.min(READ_BYTES, to - position),
      );
      if (position === undefined) throw new Interrupted();
      await draft.syncIfDue();
    }
  }

  async #fill(
    range: DamagedRange,
    losses: Losses,
    mayLose: boolean,
    keep: (batch: Buffer) => void,
    draft: DraftSegment,
  ): Promise<void> {
    for await (const piece of this.#pieces.of(range)) {
      this.#expectCurrent();
      if (piece.kind === 'cut' || piece.kind === 'wait' || (piece.kind === 'lose' && !mayLose)) throw new Interrupted();
      const batches = piece.kind === 'copy' ? batchesIn(piece.batches) : await losses.standIns(range, piece);
      for (const batch of batches) {
        const isOthersLoss = piece.kind === 'copy' && standsForLoss(batch);
        if (isOthersLoss) losses.note(range, { firstOffset: baseOffsetOf(batch), nextOffset: nextOffsetOf(batch) });
        keep(batch);
      }
      await draft.syncIfDue();
    }
  }

  async #swap(draft: DraftSegment): Promise<void> {
    const { content } = this.#log;
    if (!this.#isCurrent()) return;
    // The copies may hold records that this log had compacted away.
    content.cleaning = cleaningCutTo(content.cleaning, this.#segment.baseOffset);
    content.rewinds++;
    await replaceSegments(this.#log, [this.#segment], draft, () => this.#isCurrent()).catch((error) => {
      if (!isOutOfSpace(error)) throw error;
    });
  }

  #noteRepaired({ from, to }: DamagedRange): void {
    const { path, volume } = this.#log.files.home;
    volume.damageCounts.repairedRanges++;
    volume.host.logger.info({ path, firstOffset: from.offset, nextOffset: to.offset }, 'repaired a damaged range');
  }

  #isCurrent(): boolean {
    return this.#log.tasks.isUsable && this.#segment.revision === this.#revision;
  }

  #expectCurrent(): void {
    if (!this.#isCurrent()) throw new Interrupted();
  }
}

function* batchesIn(bytes: Buffer): Iterable<Buffer> {
  for (let at = 0; at < bytes.length; at += batchBytesOf(bytes, at))
    yield bytes.subarray(at, at + batchBytesOf(bytes, at));
}
