// What a replica with a damaged range asks of the others, and what they answer.

import { baseOffsetOf, batchBytesOf, nextOffsetOf } from '../../protocol/records/batch-header.ts';
import { isFiller, spanFiller } from '../../protocol/records/filler.ts';
import type { LogContent } from '../log-content.ts';
import { scanUpToDamage } from '../segment-scan.ts';

const COPY_BYTES = 1024 * 1024;

export interface CopyQuestion {
  readonly offset: number;
  readonly endOffset: number;
  /** The asker's log has this leader epoch at the offset or after it. Two logs agree as far as both have an epoch. */
  readonly epoch: number;
}

/** How far compaction has come in a log. */
export interface Compacted {
  /** No tombstone below it has left an earlier record of its key. */
  readonly cleanOffset: number;
  /** Below it, tombstones and markers may be gone. */
  readonly expiredOffset: number;
}

export type CopyAnswer<Bytes = Buffer> =
  /** Whole batches from the offset on. */
  | { readonly kind: 'sound'; readonly batches: Bytes; readonly compacted: Compacted }
  /** Up to there the log has no copy: that is damaged too, or was deleted on purpose. */
  | { readonly kind: 'damaged' | 'deleted'; readonly untilOffset: number }
  /** The log ends before the offset, or has other records there. */
  | { readonly kind: 'absent'; readonly isEmpty: boolean }
  /** It cannot tell now. */
  | { readonly kind: 'unknown' };

/** A question, with what the asker must weigh the answers against. */
export interface Wanted extends CopyQuestion {
  readonly isKnownCommitted: boolean;
  /** It was never known to be synced, and looks like what a power cut leaves. */
  readonly mayBeTorn: boolean;
  readonly compacted: Compacted;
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
export async function answerCopy(content: LogContent, { offset, endOffset, epoch }: CopyQuestion): Promise<CopyAnswer> {
  if (offset < content.firstOffset) {
    return { kind: content.lostHead ? 'damaged' : 'deleted', untilOffset: content.firstOffset };
  }
  const segment = content.segments[content.indexOf(offset)];
  const damaged = segment?.damageAt(offset);
  if (damaged !== undefined) return { kind: 'damaged', untilOffset: damaged.to.offset };
  const agreed = content.epochs.endOf(epoch, content.endOffset);
  const hasEpoch = agreed.endOffset > offset && content.epochs.at(agreed.endOffset - 1) === epoch;
  if (segment === undefined || !hasEpoch) return { kind: 'absent', isEmpty: content.endOffset === 0 };

  await segment.loadIndex();
  const compacted = compactedOf(content);
  const batches: Buffer[] = [];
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
    batches.push(batch);
    copiedBytes += batch.length;
    return true;
  });
  return end === undefined ? { kind: 'unknown' } : { kind: 'sound', batches: Buffer.concat(batches), compacted };
}
