import type { Clock } from '../../host/clock.ts';
import type { LogConfig } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import { endsOf, type Segment } from '../segments/segment.ts';
import { MAX_SEGMENT_OFFSETS } from '../writing/write-batches.ts';

/** The segments that a pass should rewrite now, from the log's first on. None if a pass is not worth its work. */
export function segmentsToCompact(content: LogContent, config: LogConfig, clock: Clock, horizon: number): Segment[] {
  const { cleanOffset } = content.cleaning;
  const minLagMs = config['min.compaction.lag.ms'];
  const cleanable: Segment[] = [];
  for (const segment of content.segments.slice(content.indexOf(content.startOffset), -1)) {
    const newestMs = segment.maxTimestampMs < 0 ? segment.appendedAtMs : segment.maxTimestampMs;
    const isYoung = minLagMs > 0 && segment.nextOffset > cleanOffset && clock.ageMs(newestMs) < minLagMs;
    if (segment.nextOffset > content.stableOffset || isYoung) break;
    cleanable.push(segment);
  }
  const dirty = cleanable.filter(({ nextOffset }) => nextOffset > cleanOffset);
  const isDirtyEnough = dirty.length > 0 && bytesOf(dirty) >= config['min.cleanable.dirty.ratio'] * bytesOf(cleanable);
  const isOverdue = dirty.some((segment) => isPastMaxLag(segment, config, clock.wallMs()));
  const hasOldTombstones = horizon > 0;
  return isDirtyEnough || isOverdue || hasOldTombstones ? cleanable : [];
}

export function isPastMaxLag(
  { sizeBytes, firstTimestampMs, createdAtMs }: Segment,
  config: LogConfig,
  wallMs: number,
): boolean {
  return (
    sizeBytes > 0 && wallMs - (firstTimestampMs < 0 ? createdAtMs : firstTimestampMs) > config['max.compaction.lag.ms']
  );
}

/** Runs of segments that are small enough to become one. */
export function runsOf(segments: readonly Segment[], config: LogConfig): Segment[][] {
  const runs: Segment[][] = [];
  let runBytes = 0;
  for (const segment of segments) {
    const run = runs.at(-1);
    const spansTooMuch = run !== undefined && segment.nextOffset - endsOf(run).first.baseOffset > MAX_SEGMENT_OFFSETS;
    runBytes += segment.sizeBytes;
    if (run !== undefined && !spansTooMuch && runBytes <= config['segment.bytes']) run.push(segment);
    else {
      runs.push([segment]);
      runBytes = segment.sizeBytes;
    }
  }
  return runs;
}

function bytesOf(segments: readonly Segment[]): number {
  return segments.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}
