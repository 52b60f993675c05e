import { batchBytesOf, maxTimestampOf, nextOffsetOf } from '../protocol/records/batch-header.ts';
import type { LogConfig } from './log.ts';
import type { Segment } from './segment.ts';

export const MAX_SEGMENT_OFFSETS = 2 ** 31 - 1;

/**
 * Where the batches from `from` on stop fitting the segment. Where they have timestamps, that depends on them alone,
 * so replicas roll at the same offsets.
 */
export function endOfRun(segment: Segment, batches: Buffer, from: number, config: LogConfig, wallMs: number): number {
  const firstTimestampMs = segment.sizeBytes === 0 ? maxTimestampOf(batches, from) : segment.firstTimestampMs;
  let at = from;
  for (; at < batches.length; at += batchBytesOf(batches, at)) {
    const position = segment.sizeBytes + at - from;
    if (position === 0) continue;
    if (position + batchBytesOf(batches, at) > config['segment.bytes']) break;
    if (nextOffsetOf(batches, at) - segment.baseOffset > MAX_SEGMENT_OFFSETS) break;
    const ageMs = firstTimestampMs < 0 ? wallMs - segment.createdAtMs : maxTimestampOf(batches, at) - firstTimestampMs;
    if (ageMs > config['segment.ms']) break;
  }
  return at;
}
