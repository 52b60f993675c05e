import type { DraftSegment } from '../compaction/draft-segment.ts';
import type { LogFiles } from '../files/log-files.ts';
import type { LogContent } from '../log-content.ts';
import { outlineOf } from '../recovery/take-checkpoint.ts';
import type { Segment } from '../segments/segment.ts';

/**
 * Puts a finished draft in the place of a run of segments, unless `isCurrent` turns false meanwhile. Run it as a task
 * of the log. The rename is the step that counts: recovery then removes any segment that the new one covers.
 */
export async function replaceSegments(
  { content, files }: { readonly content: LogContent; readonly files: LogFiles },
  run: readonly Segment[],
  { segment: replacement, expiredOffset }: DraftSegment,
  isCurrent: () => boolean,
  onReplaced?: () => void,
): Promise<void> {
  if (!isCurrent()) return;
  // The records that supersede others must be as durable as those were.
  const { endOffset } = content;
  await files.sync();
  if (!isCurrent()) return;
  await files.voidCheckpoint(outlineOf(content, endOffset));
  if (!isCurrent()) return;
  const { disk } = files.home.volume.host;
  const draftPath = replacement.path('log');
  replacement.draftName = undefined;
  disk.rename(draftPath, replacement.path('log'));
  content.segments.splice(content.indexOf(replacement.baseOffset), run.length, replacement);
  content.noteExpired(expiredOffset);
  files.forget(run);
  onReplaced?.();
  await disk.syncDirectory(files.home.path);
  await files.removeSegments(run.slice(1));
}
