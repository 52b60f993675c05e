import { unlessOutOfSpace } from '../files/disk-space.ts';
import type { LogFiles } from '../files/log-files.ts';
import type { LogContent } from '../log-content.ts';
import type { LogTasks } from '../log-tasks.ts';
import { RETRY_WINDOW_MS } from '../producers/producer-budget.ts';
import type { Segment } from '../segments/segment.ts';
import { rollIfThereIsSpace } from '../writing/write-batches.ts';
import type { Checkpointed } from './checkpoint-rounds.ts';
import { takeCheckpoint } from './take-checkpoint.ts';

const EVERY_BYTES = 256 * 1024 * 1024;
const EVERY_MS = 60_000;

/** Keeps one log's checkpoint recent, and removes the segments before its start once that start is durable. */
export class Checkpointer implements Checkpointed {
  isListed = false;
  readonly #content: LogContent;
  readonly #files: LogFiles;
  readonly #tasks: LogTasks;
  /** Without a high watermark, the checkpoint on disk does not describe the segments. */
  #last: { readonly startOffset: number; readonly highWatermark?: number };
  #takenAtMs: number;
  #bytesSince = 0;

  constructor(content: LogContent, files: LogFiles, tasks: LogTasks) {
    this.#content = content;
    this.#files = files;
    this.#tasks = tasks;
    this.#takenAtMs = this.#nowMs();
    const { startOffset, highWatermark } = content;
    this.#last = files.exists && !files.matchedCheckpoint ? { startOffset } : { startOffset, highWatermark };
    this.noteMoved();
  }

  get hasNews(): boolean {
    const { startOffset, highWatermark, lacksFirstSegments, unfinished } = this.#content;
    // A checkpoint would make missing segments look like retention, or vouch for the state of an unfinished recovery.
    if (lacksFirstSegments || unfinished !== undefined || !this.#files.exists || !this.#tasks.isUsable) return false;
    return startOffset !== this.#last.startOffset || highWatermark !== this.#last.highWatermark;
  }

  get isDue(): boolean {
    if (!this.hasNews) return false;
    const hasExpired = this.#last.startOffset !== this.#content.startOffset;
    return hasExpired || this.#bytesSince >= EVERY_BYTES || this.#nowMs() - this.#takenAtMs >= EVERY_MS;
  }

  /** The start offset or the high watermark may have changed. */
  noteMoved(): void {
    if (!this.isListed && this.hasNews) this.#files.home.volume.checkpoints.list(this);
  }

  noteWritten(bytes: number): void {
    this.#bytesSince += bytes;
    this.noteMoved();
  }

  /** The segments have changed in another way than by appends. */
  noteRewritten(): void {
    this.#last = { startOffset: this.#last.startOffset };
    this.noteMoved();
  }

  take(): Promise<void> {
    const [content, files, tasks] = [this.#content, this.#files, this.#tasks];
    return tasks.enqueue(async () => {
      if (tasks.pendingTruncations > 0 || !this.hasNews) return;
      const { startOffset, highWatermark, endOffset } = content;
      if (startOffset === endOffset && content.segments.at(-1)?.sizeBytes) rollIfThereIsSpace(content, files);
      const expired = content.segments.slice(0, content.indexOf(startOffset));
      const checkpoint = await takeCheckpoint(files.topicId, content).catch(unlessOutOfSpace);
      await files.sync();
      // On a full volume there may be no room for it, and the segments must go all the same.
      const isWritten = checkpoint && (await files.writeCheckpoint(checkpoint).then(() => true, unlessOutOfSpace));
      if (isWritten) this.#last = { startOffset, highWatermark };
      this.#takenAtMs = this.#nowMs();
      this.#bytesSince = 0;
      if (tasks.pendingTruncations > 0) return;
      // Each try fills the volume for a moment, so the next waits as if this one had been written.
      if (!isWritten) this.#last = { startOffset };
      const firstNeeded = isWritten ? -1 : expired.findIndex((segment) => this.#tellsOfProducers(segment));
      const removed = content.segments.splice(0, firstNeeded < 0 ? expired.length : firstNeeded);
      const [first, last] = [removed[0], removed.at(-1)];
      if (!isWritten && first && last) await files.markFirstOffset(last.nextOffset, first);
      await files.removeSegments(removed);
      // There may be room for it now.
      if (!isWritten && first) this.#takenAtMs = Number.NEGATIVE_INFINITY;
    });
  }

  /** After a crash, only its batches could tell that a producer's retry is one. */
  #tellsOfProducers({ nextOffset, appendedAtMs, home }: Segment): boolean {
    if (this.#content.producers.size === 0 || nextOffset <= this.#files.vouchedOffset) return false;
    return home.volume.host.clock.ageMs(appendedAtMs) <= RETRY_WINDOW_MS;
  }

  #nowMs(): number {
    return this.#files.home.volume.host.clock.nowMs();
  }
}
