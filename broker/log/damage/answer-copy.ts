import { baseOffsetOf, batchBytesOf, nextOffsetOf } from '../../protocol/records/batch-header.ts';
import { hidesExpired, isFiller, spanFiller } from '../../protocol/records/filler.ts';
import type { LogContent } from '../log-content.ts';
import { vouchedOffsetOf } from '../recovery/checkpoint.ts';
import type { Segment } from '../segments/segment.ts';
import { scanUpToDamage } from '../segments/segment-scan.ts';
import type { Absence, Compacted, CopyAnswer, CopyQuestion, Soundness } from './copies.ts';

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
  const absence: Absence = {
    kind: 'absent',
    mayBeShort: content.endOffset <= content.cutOffset,
    mayHaveRebooted: !content.hasBeenInSync && segment?.home.volume.mayHaveRebooted,
    mayHideEpoch: agreed.endOffset > offset && endsUnknownEpochs(content, agreed.endOffset),
  };
  if (segment === undefined || offset >= content.endOffset) return absence;

  await segment.loadIndex();
  const compacted = compactedOf(content);
  const untilOffset = hasEpoch ? Math.min(endOffset, agreed.endOffset) : endOffset;
  const copies = await readCopies(content, segment, offset, untilOffset);
  if (copies === undefined) return { kind: 'unknown' };
  const batches = Buffer.concat(copies);
  if (!hasEpoch) return { ...absence, batches, earlierEpoch: content.epochs.at(offset - 1) };
  if (fits(question, copies, compacted)) return { kind: 'sound', batches };
  return { kind: 'unfit', batches, expiredOffset: compacted.expiredOffset, log: soundness() };
}

/** Whether damage ends at the offset, of which no checkpoint says what epochs began in it. */
function endsUnknownEpochs({ unfinished, segments }: LogContent, offset: number): boolean {
  if (unfinished === undefined || offset <= vouchedOffsetOf(unfinished.checkpoint)) return false;
  return segments.some(({ damage }) => damage.some(({ to }) => to.offset === offset));
}

async function readCopies(
  { epochs }: LogContent,
  segment: Segment,
  offset: number,
  untilOffset: number,
): Promise<Buffer[] | undefined> {
  const copies: Buffer[] = [];
  let copiedBytes = 0;
  const end = await scanUpToDamage(segment, segment.floorOf(offset), epochs, (bytes, at) => {
    if (baseOffsetOf(bytes, at) >= untilOffset || copiedBytes >= COPY_BYTES) return false;
    if (nextOffsetOf(bytes, at) <= offset) return true;
    const batch = Buffer.from(bytes.subarray(at, at + batchBytesOf(bytes, at)));
    if (isFiller(batch)) {
      const from = Math.max(offset, baseOffsetOf(batch));
      spanFiller(batch, from, Math.min(untilOffset, nextOffsetOf(batch)), epochs.at(from));
    }
    copies.push(batch);
    copiedBytes += batch.length;
    return true;
  });
  return end === undefined ? undefined : copies;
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
