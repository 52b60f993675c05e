// What a replica with a damaged range asks of the others, and what they answer.

import { baseOffsetOf, batchBytesOf, nextOffsetOf } from '../../protocol/records/batch-header.ts';
import { hidesExpired, isFiller, spanFiller } from '../../protocol/records/filler.ts';
import type { LogContent } from '../log-content.ts';
import { scanUpToDamage } from '../segments/segment-scan.ts';

const COPY_BYTES = 1024 * 1024;

/** How far compaction has come in a log. */
export interface Compacted {
  /** No tombstone below it has left an earlier record of its key. */
  readonly cleanOffset: number;
  /** Below it, tombstones and markers may be gone. */
  readonly expiredOffset: number;
}

export interface CopyQuestion {
  readonly offset: number;
  readonly endOffset: number;
  /** The asker's log has this leader epoch at the offset or after it. Two logs agree as far as both have an epoch. */
  readonly epoch: number;
  /** What these offsets took up in the asker's log, if that is known. */
  readonly bytes: number | undefined;
  readonly compacted: Compacted;
}

/** Of a whole log, as it was read within the last minute. */
export type Soundness = 'sound' | 'damaged' | 'being checked';

export type CopyAnswer<Bytes = Buffer> =
  /** Whole batches from the offset on. */
  | { readonly kind: 'sound'; readonly batches: Bytes }
  /** The same, but in the asker's log they could bring back what a tombstone or a marker has undone in one of the two. */
  | { readonly kind: 'unfit'; readonly batches: Bytes; readonly expiredOffset: number; readonly log: Soundness }
  /** Up to there the log has no copy: that is damaged too, or was deleted on purpose. */
  | { readonly kind: 'damaged' | 'deleted'; readonly untilOffset: number }
  /** The log ends before the offset, or has other records there. It may have lost them if it is empty, or ends where it was cut. */
  | { readonly kind: 'absent'; readonly mayBeShort: boolean; readonly mayHaveRebooted?: boolean }
  /** It cannot tell now. */
  | { readonly kind: 'unknown' }
  /** Its release gives no copies. */
  | { readonly kind: 'unsupported' };

/** A question, with what the asker must weigh the answers against. */
export interface Wanted extends CopyQuestion {
  readonly isKnownCommitted: boolean;
  /** It was never known to be synced, and looks like what a power cut leaves. */
  readonly mayBeTorn: boolean;
}

export type RepairVerdict =
  | { readonly kind: 'copy'; readonly batches: Buffer }
  /** Nobody has these records. Only `lose` is a loss. */
  | { readonly kind: 'lose' | 'skip'; readonly untilOffset: number }
  /** The log may end before the damage, and copy the rest from its leader. */
  | { readonly kind: 'cut' }
  | { readonly kind: 'wait' };

export type CopySource = (wanted: Wanted) => Promise<RepairVerdict>;

export function compactedOf({ cleaning, expiredOffset }: LogContent): Compacted {
  return { cleanOffset: Math.max(cleaning.cleanOffset, expiredOffset), expiredOffset };
}

/** Rejects if it meets damage that was not known. */
export async function answerCopy(
  content: LogContent,
  question: CopyQuestion,
  soundness: () => Soundness,
): Promise<CopyAnswer> {
  const { offset, endOffset, epoch } = question;
  if (offset < content.firstOffset) {
    return { kind: content.lostHead ? 'damaged' : 'deleted', untilOffset: content.firstOffset };
  }
  const segment = content.segments[content.indexOf(offset)];
  const damaged = segment?.damageAt(offset);
  if (damaged !== undefined) return { kind: 'damaged', untilOffset: damaged.to.offset };
  const agreed = content.epochs.endOf(epoch, content.endOffset);
  const hasEpoch = agreed.endOffset > offset && content.epochs.at(agreed.endOffset - 1) === epoch;
  if (segment === undefined || !hasEpoch) {
    return {
      kind: 'absent',
      mayBeShort: content.endOffset <= content.cutOffset,
      mayHaveRebooted: segment?.home.volume.mayHaveRebooted,
    };
  }

  await segment.loadIndex();
  const compacted = compactedOf(content);
  const copies: Buffer[] = [];
  let copiedBytes = 0;
  const untilOffset = Math.min(endOffset, agreed.endOffset);
  const end = await scanUpToDamage(segment, segment.floorOf(offset), content.epochs, (bytes, at) => {
    if (baseOffsetOf(bytes, at) >= untilOffset || copiedBytes >= COPY_BYTES) return false;
    if (nextOffsetOf(bytes, at) <= offset) return true;
    const batch = Buffer.from(bytes.subarray(at, at + batchBytesOf(bytes, at)));
    if (isFiller(batch)) {
      const from = Math.max(offset, baseOffsetOf(batch));
      spanFiller(batch, from, Math.min(untilOffset, nextOffsetOf(batch)), content.epochs.at(from));
    }
    copies.push(batch);
    copiedBytes += batch.length;
    return true;
  });
  if (end === undefined) return { kind: 'unknown' };
  const batches = Buffer.concat(copies);
  if (fits(question, copies, compacted)) return { kind: 'sound', batches };
  return { kind: 'unfit', batches, expiredOffset: compacted.expiredOffset, log: soundness() };
}

function fits(
  { offset, endOffset, bytes, compacted: asker }: CopyQuestion,
  copies: readonly Buffer[],
  own: Compacted,
): boolean {
  const last = copies.at(-1);
  const isAll = last !== undefined && nextOffsetOf(last) === endOffset;
  // Compaction only takes away, so as many bytes are the same records.
  if (isAll && copies.reduce((sum, { length }) => sum + length, 0) === bytes) return true;
  if (asker.expiredOffset > offset && own.cleanOffset < asker.expiredOffset) return false;
  return asker.cleanOffset >= Math.min(endOffset, own.expiredOffset) || !copies.some((batch) => hidesExpired(batch));
}
