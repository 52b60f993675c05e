import {
  BATCH_HEADER_BYTES,
  BatchField,
  baseOffsetOf,
  batchBytesOf,
  lastOffsetDeltaOf,
  leaderEpochOf,
  MAGIC,
  nextOffsetOf,
  recordCountOf,
} from '../../protocol/records/batch-header.ts';
import { readAroundBadPages } from '../files/bad-pages.ts';
import type { PooledFile } from '../files/open-files.ts';
import type { LeaderEpochs } from '../leader-epochs.ts';
import { isPlausibleHeader, type Scanner } from '../segments/batch-scan.ts';
import type { Boundary, DamagedRange, Segment } from '../segments/segment.ts';
import { MAX_SEGMENT_OFFSETS } from '../writing/write-batches.ts';

const SEARCH_STEP_BYTES = 64 * 1024;
/** A run of batches that is longer than this is no record's value. */
const CERTAIN_RUN_BYTES = 16 * 1024 * 1024;
const MAX_DOUBTFUL_RUNS = 4096;

/** The part of a segment's file from a damaged batch on. */
export interface DamagedFile {
  readonly scanner: Scanner;
  readonly file: PooledFile;
  readonly damagedAt: Boundary;
  readonly fileBytes: number;
  /** Where the segment's offsets end, if that is known. */
  readonly nextOffset: number | undefined;
  mayHaveEpoch(offset: number, epoch: number): boolean;
}

/** Sound batches that follow each other. */
interface Run {
  readonly from: Boundary;
  readonly to: Boundary;
  /** Two headers agree on its offsets. */
  readonly isConfirmed: boolean;
  readonly isCertain: boolean;
  /** It lies within what a damaged header claims as its batch, which the file's end may have cut short. */
  readonly mayBeContent?: boolean;
}

/** Reads all of a segment whose end and epochs are known. */
export async function surveySegment(scanner: Scanner, segment: Segment, epochs: LeaderEpochs): Promise<DamagedRange[]> {
  const { file, baseOffset, nextOffset, sizeBytes: fileBytes } = segment;
  const mayHaveEpoch = (offset: number, epoch: number): boolean => epochs.at(offset) === epoch;
  const start = { offset: baseOffset, position: 0 };
  const part = { scanner, file, damagedAt: start, fileBytes, nextOffset, mayHaveEpoch };
  const first = await runAt(part, 0, baseOffset);
  return findDamage({ ...part, damagedAt: first?.to ?? start });
}

/**
 * Finds what lies between the runs of sound batches, and trusts no length in a damaged header.
 *
 * A run is found by searching for bytes that look like a batch and have the right CRC. That alone proves little, since a
 * record's value may hold batches too, and no CRC covers a batch's offset. So a run counts only if its offsets fit
 * between those of its neighbours. If the segment's end is unknown, what follows the last run is left to the caller.
 */
export async function findDamage(part: DamagedFile): Promise<DamagedRange[]> {
  const { damagedAt, fileBytes, nextOffset } = part;
  let certain: Run = { from: damagedAt, to: damagedAt, isConfirmed: true, isCertain: true };
  const runs = [certain];
  const dropUnlessBefore = (next: Boundary, isEnd: boolean): void => {
    for (let last = runs.at(-1); last?.isCertain === false && !fitsBefore(last.to, next, isEnd); last = runs.at(-1))
      runs.pop();
  };
  for (let last = certain; last.to.position < fileBytes; ) {
    const run = await nextRun(part, last, certain.to.offset);
    if (run === undefined) break;
    dropUnlessBefore(run.from, false);
    last = runs.length % MAX_DOUBTFUL_RUNS === 0 ? { ...run, isCertain: true } : run;
    runs.push(last);
    if (last.isCertain) certain = last;
  }
  const firstContent = runs.findIndex(({ mayBeContent }) => mayBeContent);
  const isTorn = firstContent > runs.indexOf(certain) && runs.at(-1)?.to.position !== fileBytes;
  if (isTorn) runs.length = firstContent;
  const end = nextOffset === undefined ? undefined : { offset: nextOffset, position: fileBytes };
  if (end !== undefined) dropUnlessBefore(end, true);
  return runs.flatMap(({ to: from }, index) => {
    const to = runs[index + 1]?.from ?? end;
    return to !== undefined && to.offset > from.offset ? [{ from, to }] : [];
  });
}

/** Where the batch at the boundary ends by its own header, if its two counts agree. Its offset may be the damage. */
async function claimedEnd(
  file: PooledFile,
  { offset, position }: Boundary,
): Promise<(Boundary & { hasOffset: boolean }) | undefined> {
  const header = Buffer.alloc(BATCH_HEADER_BYTES);
  if ((await readAroundBadPages(file, header, position)) < BATCH_HEADER_BYTES) return undefined;
  const count = recordCountOf(header);
  if (count < 1 || count !== lastOffsetDeltaOf(header) + 1) return undefined;
  return {
    offset: offset + count,
    position: position + batchBytesOf(header),
    hasOffset: baseOffsetOf(header) === offset,
  };
}

/** Damaged bytes stood for at least one offset. A file may also have lost its end altogether. */
function fitsBefore(runEnd: Boundary, next: Boundary, isEnd: boolean): boolean {
  if (runEnd.position < next.position) return runEnd.offset < next.offset;
  return isEnd && runEnd.offset <= next.offset;
}

async function nextRun(part: DamagedFile, last: Run, certainOffset: number): Promise<Run | undefined> {
  const claimed = await claimedEnd(part.file, last.to);
  if (claimed !== undefined && claimed.position > last.to.position) {
    const run = await runAt(part, claimed.position, claimed.offset);
    if (run !== undefined) return { ...run, isConfirmed: true, isCertain: last.isCertain || run.isCertain };
  }
  const minOffset = last.isCertain && claimed?.hasOffset ? claimed.offset : certainOffset + 1;
  // Either the length is damaged, or a crash tore the last batch and all that follows is its content.
  const mayBeTorn = claimed?.hasOffset === true && claimed.position > part.fileBytes && part.nextOffset === undefined;
  const maxOffset = part.nextOffset ?? part.damagedAt.offset + MAX_SEGMENT_OFFSETS;
  // If a lone batch and the next disagree about offsets, the lone one may be the damaged one.
  let position = last.to.position + (last.isCertain || last.isConfirmed ? 1 : 0);
  for (; position + BATCH_HEADER_BYTES <= part.fileBytes; position += SEARCH_STEP_BYTES) {
    for (const candidate of await headersFrom(part, position, minOffset, maxOffset)) {
      const run = await runAt(part, candidate);
      if (run !== undefined) return { ...run, mayBeContent: mayBeTorn && run.from.offset !== claimed.offset };
    }
  }
  return undefined;
}

/** The positions, within one step of the search, of what looks like the header of a batch at such an offset. */
function headersFrom(part: DamagedFile, position: number, minOffset: number, maxOffset: number): Promise<number[]> {
  return part.scanner.withBuffer(part.file, SEARCH_STEP_BYTES + BATCH_HEADER_BYTES, async (buffer) => {
    const bytes = buffer.subarray(0, await readAroundBadPages(part.file, buffer, position));
    const found: number[] = [];
    for (
      let magicAt = bytes.indexOf(MAGIC, BatchField.magic);
      magicAt >= 0;
      magicAt = bytes.indexOf(MAGIC, magicAt + 1)
    ) {
      const at = magicAt - BatchField.magic;
      if (at + BATCH_HEADER_BYTES > bytes.length) break;
      const offset = baseOffsetOf(bytes, at);
      if (offset < minOffset || offset > maxOffset || !isPlausibleHeader(bytes, at)) continue;
      if (part.mayHaveEpoch(offset, leaderEpochOf(bytes, at))) found.push(position + at);
    }
    return found;
  });
}

async function runAt(part: DamagedFile, position: number, expectedOffset?: number): Promise<Run | undefined> {
  const { scanner, file, fileBytes, nextOffset = Number.MAX_SAFE_INTEGER } = part;
  let [firstOffset, endOffset, batches] = [0, 0, 0];
  const end = await scanner.scan(
    { file, from: position, to: fileBytes, fileBytes, firstOffset: expectedOffset },
    (bytes, at) => {
      const offset = baseOffsetOf(bytes, at);
      if (nextOffsetOf(bytes, at) > nextOffset || !part.mayHaveEpoch(offset, leaderEpochOf(bytes, at))) return false;
      if (batches++ === 0) firstOffset = offset;
      endOffset = nextOffsetOf(bytes, at);
      return true;
    },
  );
  if (batches === 0) return undefined;
  const isCertain = end.position - position >= CERTAIN_RUN_BYTES;
  return {
    from: { offset: firstOffset, position },
    to: { offset: endOffset, position: end.position },
    isConfirmed: batches > 1,
    isCertain,
  };
}
