import { baseOffsetOf, batchBytesOf, nextOffsetOf } from '../../protocol/records/batch-header.ts';
import { hidesExpired, isFiller, spanFiller } from '../../protocol/records/filler.ts';
import type { LogContent } from '../log-content.ts';
import { scanUpToDamage } from '../segments/segment-scan.ts';
import type { Compacted, CopyAnswer, CopyQuestion, Soundness } from './copies.ts';

const COPY_BYTES = 1024 * 1024;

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
  if (offset < content.localStartOffset) {
    return { kind: content.lacksFirstSegments ? 'damaged' : 'deleted', untilOffset: content.localStartOffset };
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
