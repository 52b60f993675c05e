import { finish } from '../../host/scheduler.ts';
import { stampBatch } from '../../protocol/records/batch-header.ts';
import { buildFiller, flagExpiry } from '../../protocol/records/filler.ts';
import { buildMarker } from '../../protocol/records/marker.ts';
import { lostFileName } from '../files/file-names.ts';
import type { LogFiles } from '../files/log-files.ts';
import type { AbortedTransaction, OffsetRange } from '../log.ts';
import type { LogContent } from '../log-content.ts';
import { transactionalStatesIn } from '../producers/producer-states.ts';
import { endOfCheckpoint } from '../recovery/checkpoint.ts';
import { AbortedIndex } from '../segments/aborted-index.ts';
import type { DamagedRange, Segment } from '../segments/segment.ts';
import { LostMarkers, type TransactionRecord } from './lost-markers.ts';
import type { Hole } from './range-pieces.ts';

/** What one segment loses for good in a repair: what stands in for it, and the record that is kept of it. */
export class Losses {
  readonly markers: LostMarkers;
  readonly #files: LogFiles;
  readonly #segment: Segment;
  readonly #expiredOffset: number;
  readonly #lost: { readonly range: DamagedRange; readonly firstOffset: number; nextOffset: number }[] = [];

  constructor(content: LogContent, files: LogFiles, segment: Segment) {
    this.markers = new LostMarkers(content, transactionRecordOf(content, files, segment));
    this.#files = files;
    this.#segment = segment;
    this.#expiredOffset = content.expiredOffset;
  }

  /** Fillers that keep the hole's offsets, and between them the markers that it must have held. */
  async standIns(range: DamagedRange, hole: Hole): Promise<Buffer[]> {
    const { epoch, nextOffset } = hole;
    const markers = hole.kind === 'lose' && hole.mayHoldMarker ? [...(await this.markers.within(hole))] : [];
    // The records of a transaction whose abort is a guess may be as good as lost.
    const firstOffset = Math.min(hole.firstOffset, ...this.markers.guessed.splice(0));
    if (hole.kind === 'lose') this.note(range, { firstOffset, nextOffset });
    const batches: Buffer[] = [];
    let offset = hole.firstOffset;
    const fillUpTo = (end: number): void => {
      if (offset >= end) return;
      const filler = buildFiller(offset, end, epoch, hole.kind === 'lose' ? 'loss' : 'records');
      // The lost batches may have carried the expiry flag, which followers must still see.
      if (end <= this.#expiredOffset) flagExpiry(filler);
      batches.push(filler);
    };
    for (const [markerOffset, marker] of markers.sort(([a], [b]) => a - b)) {
      fillUpTo(markerOffset);
      const batch = buildMarker(marker, Math.max(0, this.#segment.firstTimestampMs));
      stampBatch(batch, markerOffset, epoch);
      batches.push(batch);
      offset = markerOffset + 1;
    }
    fillUpTo(nextOffset);
    return batches;
  }

  /** Whether this replica has found the loss or another. */
  note(range: DamagedRange, { firstOffset, nextOffset }: OffsetRange): void {
    const last = this.#lost.at(-1);
    if (last?.range === range && last.nextOffset === firstOffset) last.nextOffset = nextOffset;
    else this.#lost.push({ range, firstOffset, nextOffset });
  }

  touch(range: DamagedRange): boolean {
    return this.#lost.some((lost) => lost.range === range);
  }

  /** Leaves a file for each lost stretch. The first of a range holds that range's bytes. */
  async setAside(): Promise<void> {
    for (const [index, { range, ...lost }] of this.#lost.entries()) {
      const from = range.from.position;
      const to = this.#lost[index - 1]?.range === range ? from : range.to.position;
      await recordLoss(this.#files, lost, (path) => this.#files.copy(this.#segment, from, to, path, 0));
    }
  }
}

/** The file is all that tells of the loss after a restart. Without `write` it is empty. */
export async function recordLoss(
  files: LogFiles,
  lost: OffsetRange,
  write?: (path: string) => Promise<void>,
): Promise<void> {
  const { host, damageCounts, homesWithDamagedFiles } = files.home.volume;
  const path = `${files.home.path}/${lostFileName(lost)}`;
  homesWithDamagedFiles.add(files.home);
  host.disk.open(path).close();
  await write?.(path);
  await host.disk.syncDirectory(files.home.path);
  damageCounts.setAside++;
  host.logger.error({ path: files.home.path, ...lost }, 'records are lost: no replica has a sound copy of them');
}

function transactionRecordOf(content: LogContent, files: LogFiles, segment: Segment): TransactionRecord {
  if (content.unfinished === undefined) {
    return {
      aborted: allOf(segment.index.aborted),
      producers: finish(transactionalStatesIn(content.producers.before(content.endOffset))),
    };
  }
  const { checkpoint } = content.unfinished;
  const summary = checkpoint?.segments.find(({ baseOffset }) => baseOffset === segment.baseOffset);
  const coversDamage = checkpoint && segment.damage.every(({ to }) => to.offset <= endOfCheckpoint(checkpoint));
  if (!coversDamage || summary === undefined) {
    return { aborted: undefined, producers: undefined };
  }
  const [seal, index] = [summary.seals?.[2], new AbortedIndex()];
  const isKnown = seal === undefined || index.file.load(files.home.volume.host.disk, segment.path('txnindex'), seal);
  return {
    aborted: isKnown ? allOf(index) : undefined,
    producers: finish(transactionalStatesIn(checkpoint.producers)),
  };
}

function allOf(index: AbortedIndex | undefined): AbortedTransaction[] {
  const found: AbortedTransaction[] = [];
  index?.collect(0, Number.POSITIVE_INFINITY, found);
  return found;
}
