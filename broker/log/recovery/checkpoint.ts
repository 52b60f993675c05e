import type { CleaningState } from '../compaction/cleaning-state.ts';
import type { EpochEntry } from '../leader-epochs.ts';
import type { ProducerState } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import type { SegmentSummary } from '../segments/segment.ts';

/**
 * A log's state at the end of its last segment here, all of which is durable. Recovery reads only what follows.
 * It is taken at the high watermark, which truncations do not pass unless an election was unclean.
 */
export interface Checkpoint {
  readonly topicId: string;
  /** Where the first segment must begin. */
  readonly firstOffset: number;
  readonly startOffset: number;
  readonly highWatermark: number;
  /** If there are none, recovery reads the whole log, and takes from `producers` only what the batches cannot tell. */
  readonly segments: readonly SegmentSummary[];
  readonly epochs: readonly EpochEntry[];
  readonly producers: readonly ProducerState[];
  readonly cleaning?: CleaningState;
  /** Release 0.1.0 does not write it. */
  readonly expiredOffset?: number;
}

export function endOfCheckpoint(checkpoint: Checkpoint): number {
  return checkpoint.segments.at(-1)?.nextOffset ?? checkpoint.firstOffset;
}

/** Up to there the log was synced, and had the epochs that the checkpoint lists. */
export function vouchedOffsetOf(checkpoint: Checkpoint | undefined): number {
  if (checkpoint === undefined) return 0;
  return checkpoint.segments.length === 0 && checkpoint.epochs.length > 0
    ? checkpoint.highWatermark
    : endOfCheckpoint(checkpoint);
}

/** Release 0.1.0 left no sign of expired tombstones, so any part of the log that it compacted may have had some. */
export function expiredOffsetOf({ expiredOffset, segments, cleaning }: Checkpoint): number {
  const lastCompacted = segments.findLast(({ hasEmptyBatches }) => hasEmptyBatches);
  return expiredOffset ?? Math.max(lastCompacted?.nextOffset ?? 0, cleaning?.cleanOffset ?? 0);
}

/** What a checkpoint can say of a log whatever becomes of its segments' bytes. */
export type LogOutline = Omit<Checkpoint, 'topicId' | 'segments'>;

/** A log that holds nothing yet. */
export function emptyOutline(
  firstOffset: number,
  startOffset: number,
  producers: readonly ProducerState[],
): LogOutline {
  return { firstOffset, startOffset, highWatermark: startOffset, epochs: [], producers };
}

/** All below `syncedOffset` must be durable by the time it is written. */
export function outlineOf(content: LogContent, syncedOffset: number): LogOutline {
  const { startOffset, cleaning, expiredOffset } = content;
  // Otherwise a lost head would look like retention from then on.
  const firstOffset = content.lostHead ? (content.missingFrom ?? 0) : (content.segments[0]?.baseOffset ?? startOffset);
  const highWatermark = Math.min(content.highWatermark, syncedOffset);
  const [epochs, producers] = [content.epochs.before(highWatermark), content.producers.before(highWatermark)];
  return { firstOffset, startOffset, highWatermark, epochs, producers, cleaning, expiredOffset };
}

/** Describes the content as it is at the call. Segments wholly before its start are left out. */
export async function takeCheckpoint(topicId: string, content: LogContent): Promise<Checkpoint> {
  const { startOffset, highWatermark, producers, cleaning, expiredOffset } = content;
  const covered = content.segments.slice(content.indexOf(startOffset), content.indexOf(producers.settledOffset) + 1);
  const parts = covered.map((segment) => ({ segment, end: segment.boundaryAt(producers.settledOffset) }));
  const epochs = content.epochs.before(parts.at(-1)?.end.offset ?? startOffset);
  const firstOffset = covered[0]?.baseOffset ?? startOffset;
  const state = { topicId, firstOffset, startOffset, highWatermark, epochs, producers: producers.settled(), cleaning };
  const segments = [];
  // In turn, since each may open two files. A later append or truncation at worst makes recovery rebuild an index.
  for (const { segment, end } of parts) segments.push(await segment.summarize(end));
  return { ...state, expiredOffset, segments };
}
