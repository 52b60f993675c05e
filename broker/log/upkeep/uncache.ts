import type { LogContent } from '../log-content.ts';

/** Frees the page cache of all but a log's last bytes. Whoever reads the others then has them loaded off the loop. */
export async function uncacheAllBut(content: LogContent, keptBytes: number): Promise<void> {
  let bytesLeft = keptBytes;
  for (const segment of content.segments.toReversed()) {
    const end = segment.sizeBytes - bytesLeft;
    bytesLeft = Math.max(0, -end);
    if (end <= 0) continue;
    // An earlier call got this far, or the segment has left the log meanwhile.
    if (segment.warm.isEmpty || segment.file.isRetired) return;
    segment.warm.cutBefore(end);
    await segment.file.use().uncache(end);
  }
}
