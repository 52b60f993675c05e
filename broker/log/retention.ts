import type { LogConfig } from './log.ts';
import type { LogContent } from './log-content.ts';

/** Where the log starts once retention has had its due. Only segments wholly below the high watermark go. */
export function retainedFrom(content: LogContent, config: LogConfig, wallMs: number): number {
  const { 'retention.ms': retentionMs, 'retention.bytes': retentionBytes } = config;
  if (!config['cleanup.policy'].includes('delete')) return content.startOffset;
  let { startOffset, sizeBytes: bytesLeft } = content;
  for (const segment of content.segments) {
    if (segment.sizeBytes === 0 || segment.nextOffset > content.highWatermark) break;
    const newestMs = segment.maxTimestampMs < 0 ? segment.appendedAtMs : segment.maxTimestampMs;
    const isTooOld = retentionMs >= 0 && wallMs - newestMs > retentionMs;
    const isTooMuch = retentionBytes >= 0 && bytesLeft - segment.sizeBytes >= retentionBytes;
    if (!isTooOld && !isTooMuch && segment.nextOffset > startOffset) break;
    startOffset = Math.max(startOffset, segment.nextOffset);
    bytesLeft -= segment.sizeBytes;
  }
  return startOffset;
}
