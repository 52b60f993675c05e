/*
 * Why a log comes back from a crash with all that it had synced, and with nothing that was not written.
 *
 * A checkpoint describes the log up to an offset. The segments are synced before it is written, and it replaces the
 * last one by a rename, so it never describes more than is durable. Whatever changes the bytes that it describes
 * (truncation, compaction, a repair that resizes a segment) first replaces it by one that lists no segments. Recovery
 * therefore trusts a checkpoint whose segments are all there, and reads only what follows. Otherwise it reads everything.
 *
 * A batch that is read counts only if its CRC holds, its offset follows the last, and its epoch is possible. Epochs and
 * producers are rebuilt from those batches. Bad bytes are cut off as a torn tail only if they lie beyond the checkpoint,
 * no sound batch follows, and they are not a whole batch by their own header. All else is damage, which keeps the log
 * offline until other replicas have been asked. Bytes that the checkpoint covers are checked before they are served.
 *
 * A power cut can still take an unsynced tail that was acknowledged. Replication covers that: unless the shutdown marker
 * shows that every log is as it was left, the broker registers as unclean, and its replicas must catch up to count again.
 */

import type { Job, Work } from '../../host/scheduler.ts';
import { each, filtered } from '../../host/slices.ts';
import { leaderEpochOf } from '../../protocol/records/batch-header.ts';
import { Arrivals } from '../arrivals/arrivals.ts';
import { arrivalsEndOf, estimatedArrivals, likelyArrivalMs } from '../arrivals/recovered-arrivals.ts';
import { cleaningCutTo } from '../compaction/cleaning-state.ts';
import { endOfDamagedTail } from '../damage/damaged-bytes.ts';
import { findDamage } from '../damage/find-damage.ts';
import {
  CHECKPOINT_FILE,
  DAMAGED_SUFFIX,
  DRAFT_FILE,
  parseCutOffName,
  parseSegmentFileName,
  parseStartMarkerName,
  REPAIR_FILE,
  SEGMENT_SUFFIXES,
  segmentFileName,
} from '../files/file-names.ts';
import { DELETED_SUFFIX, type LogFiles } from '../files/log-files.ts';
import { LeaderEpochs } from '../leader-epochs.ts';
import type { StoredProducers } from '../log.ts';
import { LogContent } from '../log-content.ts';
import { ProducerStates, statesBefore, transactionalStatesIn } from '../producers/producer-states.ts';
import { type DamagedRange, DEFAULT_INDEX_INTERVAL_BYTES, Segment } from '../segments/segment.ts';
import { type Checkpoint, endOfCheckpoint, expiredOffsetOf, vouchedOffsetOf } from './checkpoint.ts';
import { type Doubt, DoubtfulEpochs, EpochCheck } from './epoch-check.ts';
import { refuseNewerMarker } from './newer-markers.ts';
import type { RecoveryCause } from './recovery-cause.ts';
import { outlineOf } from './take-checkpoint.ts';

export const RECOVERING: Work = { name: 'log recovery', priority: 'cluster' };

/**
 * Reads what the checkpoint does not describe, cuts off a torn tail, and makes the result durable. Damage before sound
 * batches, or within what was once synced, cuts nothing: it is noted, and leaves the recovery unfinished.
 */
export async function recover(
  files: LogFiles,
  checkpoint: Checkpoint | undefined,
  cause: RecoveryCause,
  doubt: Doubt = {},
): Promise<LogContent> {
  const recovery = new Recovery(files, checkpoint, cause, doubt);
  try {
    await recovery.run();
    return recovery.content;
  } catch (error) {
    files.forget(recovery.content.segments);
    recovery.content.producers.close();
    recovery.content.arrivals?.close();
    if (!(error instanceof DoubtfulEpochs)) throw error;
    return recover(files, checkpoint, cause, { ...doubt, offsets: [...(doubt.offsets ?? []), ...error.offsets] });
  }
}

class Recovery {
  readonly content: LogContent;
  readonly #files: LogFiles;
  readonly #checkpoint: Checkpoint | undefined;
  readonly #cause: RecoveryCause;
  readonly #doubt: Doubt;
  readonly #epochs: EpochCheck;
  #hasCheckpointFile = false;

  constructor(files: LogFiles, checkpoint: Checkpoint | undefined, cause: RecoveryCause, doubt: Doubt) {
    this.content = new LogContent(files.home.volume.producerMemory);
    this.#files = files;
    this.#checkpoint = checkpoint;
    this.#cause = cause;
    this.#doubt = doubt;
    this.#epochs = new EpochCheck(checkpoint, doubt);
    files.vouchedOffset = vouchedOffsetOf(checkpoint);
  }

  async run(): Promise<void> {
    const { content } = this;
    const [files, checkpoint] = [this.#files, this.#checkpoint];
    let bases = await this.#listSegments();
    files.matchedCheckpoint = this.#cause !== 'damage' && (await this.#restoreCheckpoint(bases));
    if (!files.matchedCheckpoint) bases = await this.#startFromNothing(bases);
    if (checkpoint !== undefined) await this.#restoreArrivals(checkpoint);
    const restored = content.segments.at(-1);
    if (restored !== undefined) await this.#readOn(restored, bases);
    const rest: number[] = [];
    for (const base of bases.filter((base) => base > (restored?.baseOffset ?? -1))) {
      if (base > content.endOffset || (this.#isCutAt(base) && content.segments.length > 0)) rest.push(base);
      // Compaction has merged it into the one before.
      else if (base < content.endOffset) await files.removeSegments([new Segment(files.home, base)]);
      else {
        const segment = new Segment(files.home, base);
        content.addSegment(segment);
        await this.#readOn(segment, bases);
      }
    }

    content.startOffset = Math.min(Math.max(content.startOffset, checkpoint?.startOffset ?? 0), content.endOffset);
    const highWatermark = Math.max(checkpoint?.highWatermark ?? 0, content.startOffset);
    content.highWatermark = Math.min(highWatermark, content.endOffset);
    if (!files.matchedCheckpoint) await this.#run(content.producers.recall(this.#knownProducers, content.endOffset));
    content.producers.settle(content.highWatermark);
    content.arrivals?.cutTo(content.endOffset);
    content.cleaning = cleaningCutTo(checkpoint?.cleaning ?? content.cleaning, content.endOffset);
    if (checkpoint !== undefined) content.noteExpired(Math.min(expiredOffsetOf(checkpoint), content.endOffset));
    if (content.isDamaged) {
      const unread = content.segments.flatMap(({ damage }) => damage);
      const producers = await this.#run(transactionalStatesIn(this.#knownProducers));
      const kept = checkpoint && { ...checkpoint, producers };
      content.unfinished = { cause: this.#cause, mayBeTorn: this.#mayBeTorn, checkpoint: kept, unread };
      this.#warn({}, 'a log is damaged, and stays offline until it is repaired');
    }
    await this.#cutOff(rest);
    if (this.#cause !== 'clean') await files.sync();
  }

  /** Gives the segments to read. One that the checkpoint lists and whose file is gone is damaged from end to end. */
  async #startFromNothing(found: readonly number[]): Promise<number[]> {
    const { content } = this;
    const firstOffset = this.#expectedFirstOffset;
    const segments = this.#checkpoint?.segments ?? [];
    const listed = segments.flatMap(({ baseOffset }) => (baseOffset < firstOffset ? [] : baseOffset));
    const bases = [...new Set([...found, ...listed])].sort((a, b) => a - b);
    content.startOffset = bases[0] ?? firstOffset;
    // A power cut can keep a new file and drop an older one.
    content.lacksFirstSegments = content.startOffset > firstOffset;
    // A damaged checkpoint no longer says where retention had moved the start.
    if (this.#checkpoint !== undefined || !this.#hasCheckpointFile) content.missingFrom = firstOffset;
    if (content.lacksFirstSegments)
      this.#warn({ from: firstOffset, to: content.startOffset }, 'a log lacks its first segments');
    await this.#loadProducers(content.startOffset, statesBefore(this.#knownProducers, content.startOffset));
    return bases;
  }

  async #restoreArrivals(checkpoint: Checkpoint): Promise<void> {
    const { arrivalMemory, host } = this.#files.home.volume;
    const encoded = checkpoint.arrivals ?? (await this.#run(estimatedArrivals(checkpoint)));
    if (encoded.length === 0) return;
    this.content.arrivals = new Arrivals(arrivalMemory);
    this.content.arrivals.adopt(encoded, arrivalsEndOf(checkpoint), host.clock.wallMs());
  }

  #loadProducers(settledOffset: number, stored: StoredProducers): void | Promise<void> {
    this.content.producers = new ProducerStates(this.#files.home.volume.producerMemory, settledOffset);
    return this.#run(this.content.producers.load(stored));
  }

  #run<Result>(job: Job<Result>): Result | Promise<Result> {
    return this.#files.home.volume.host.scheduler.run(RECOVERING, job);
  }

  /**
   * None if batches are gone that came after the checkpoint, as when a full volume has long had no room for the next.
   * A producer's sequence would be behind for ever, and a transaction that ended in those batches would stay open.
   */
  get #knownProducers(): StoredProducers {
    const checkpoint = this.#checkpoint;
    const knownOffset = checkpoint?.segments.at(-1)?.nextOffset ?? checkpoint?.highWatermark ?? 0;
    const firstOffset = this.content.segments[0]?.baseOffset ?? this.content.startOffset;
    return checkpoint === undefined || knownOffset < firstOffset ? [] : checkpoint.producers;
  }

  get #mayBeTorn(): boolean {
    return this.#cause === 'io-error' || this.#files.home.volume.mayHaveRebooted;
  }

  #isCutAt(offset: number): boolean {
    return offset >= (this.#doubt.cutAt ?? Number.POSITIVE_INFINITY);
  }

  get #expectedFirstOffset(): number {
    return Math.max(this.#checkpoint?.firstOffset ?? 0, this.#files.markedFirstOffset ?? 0);
  }

  /** Also finishes removals that a crash interrupted. */
  async #listSegments(): Promise<number[]> {
    const { path, volume } = this.#files.home;
    const names = volume.host.disk.list(path).map(({ name }) => name);
    this.content.cutOffset = Math.max(0, ...names.flatMap((name) => parseCutOffName(name) ?? []));
    if (names.some((name) => name.endsWith(DAMAGED_SUFFIX))) volume.homesWithDamagedFiles.add(this.#files.home);
    this.#hasCheckpointFile = names.includes(CHECKPOINT_FILE);
    const leftovers = names.filter(
      (name) => name.endsWith(DELETED_SUFFIX) || name === DRAFT_FILE || name === REPAIR_FILE,
    );
    for (const name of leftovers) await volume.host.disk.remove(`${path}/${name}`);
    const marked = names.flatMap((name) => parseStartMarkerName(name) ?? []);
    if (marked.length > 0) this.#files.markedFirstOffset = Math.max(...marked);
    const firstKept = this.#expectedFirstOffset;
    await this.#files.unlink(names.filter((name) => (parseSegmentFileName(name)?.baseOffset ?? firstKept) < firstKept));
    const logs = names.flatMap((name) => parseSegmentFileName(name) ?? []).filter(({ suffix }) => suffix === 'log');
    return logs.flatMap(({ baseOffset }) => (baseOffset < firstKept ? [] : [baseOffset])).sort((a, b) => a - b);
  }

  /** False if the files are not as the checkpoint says. */
  async #restoreCheckpoint(bases: readonly number[]): Promise<boolean> {
    const checkpoint = this.#checkpoint;
    if (checkpoint === undefined || checkpoint.segments.length === 0) return false;
    const segments = checkpoint.segments.map((summary) => new Segment(this.#files.home, summary));
    const matches = (segment: Segment, index: number): boolean =>
      segment.baseOffset === bases[index] &&
      // A reader would wait for ever for offsets that have no bytes.
      (segment.sizeBytes > 0 || segment.nextOffset === segment.baseOffset) &&
      segment.file.use().size() >= segment.sizeBytes;
    try {
      await this.#run(
        each(segments, (segment, index) => {
          if (!matches(segment, index)) throw new Error('a segment is missing or too short');
        }),
      );
      await segments.at(-1)?.loadIndex('for appends');
    } catch (error) {
      this.#files.forget(segments);
      this.#warn({ cause: String(error) }, 'a log does not match its checkpoint, and is read in full');
      return false;
    }
    this.content.segments = segments;
    this.content.startOffset = checkpoint.startOffset;
    this.content.epochs = new LeaderEpochs(checkpoint.epochs);
    await this.#loadProducers(endOfCheckpoint(checkpoint), checkpoint.producers);
    return true;
  }

  async #readOn(segment: Segment, bases: readonly number[]): Promise<void> {
    const { sizeBytes: from } = segment;
    this.#files.noteWritten(segment);
    let found: DamagedRange[] = [];
    for (await this.#readSound(segment); !this.#isCutAt(segment.nextOffset); await this.#readSound(segment)) {
      if (found[0]?.from.position !== segment.sizeBytes) found = await this.#findDamage(segment, bases);
      const range = found.shift();
      if (range === undefined) break;
      segment.noteDamaged(range);
      this.#epochs.noteDamaged(range, this.content.epochs);
    }
    if (this.#cause === 'io-error') await this.#files.copy(segment, from, segment.sizeBytes, segment.path('log'), from);
  }

  async #readSound(segment: Segment): Promise<void> {
    const { content } = this;
    const { scanner, host } = this.#files.home.volume;
    const { file, sizeBytes: from, nextOffset: firstOffset } = segment;
    const fileBytes = file.use().size();
    const wallMs = host.clock.wallMs();
    const arrivalsEnd = arrivalsEndOf(this.#checkpoint);
    await scanner.scan({ file, from, to: fileBytes, fileBytes, firstOffset }, (bytes, at) => {
      const { nextOffset: offset } = segment;
      if (this.#isCutAt(offset) || !this.#epochs.admits(offset, leaderEpochOf(bytes, at), content.epochs.last))
        return false;
      refuseNewerMarker(segment, bytes, at);
      if (offset >= arrivalsEnd) content.noteArrival(segment, bytes, at, likelyArrivalMs(bytes, at, wallMs));
      content.note(segment, bytes, at, DEFAULT_INDEX_INTERVAL_BYTES, wallMs);
      return true;
    });
  }

  /** The damaged ranges from the segment's end on. None if it is whole, or if only a torn tail follows. */
  async #findDamage(segment: Segment, bases: readonly number[]): Promise<DamagedRange[]> {
    const { scanner } = this.#files.home.volume;
    const { file } = segment;
    const fileBytes = file.use().size();
    const damagedAt = { offset: segment.nextOffset, position: segment.sizeBytes };
    const nextOffset = bases.find((base) => base > segment.baseOffset && base >= damagedAt.offset);
    if (nextOffset === damagedAt.offset) return [];
    const { last } = this.content.epochs;
    const mayHaveEpoch = (offset: number, epoch: number): boolean => this.#epochs.isPossible(offset, epoch, last);
    const found = await findDamage({ scanner, file, damagedAt, fileBytes, nextOffset, mayHaveEpoch });
    if (found.length > 0) return found;
    // No sound batch follows. A damaged batch of full length may have been acknowledged, so it is no torn tail.
    const described = this.#checkpoint?.segments.find(({ baseOffset }) => baseOffset === segment.baseOffset);
    const isDescribed = described !== undefined && described.sizeBytes >= fileBytes;
    const claimed = isDescribed ? undefined : await endOfDamagedTail(segment, damagedAt, fileBytes);
    const offset = Math.max(this.#files.vouchedOffset, claimed ?? 0);
    return offset > damagedAt.offset ? [{ from: damagedAt, to: { offset, position: fileBytes } }] : [];
  }

  /** A tail that a power cut may have torn is dropped. Anything else that is cut off is kept under another name. */
  async #cutOff(laterBases: readonly number[]): Promise<void> {
    const { content } = this;
    const files = this.#files;
    const untrimmed = await this.#run(
      filtered(content.segments, (segment) => segment.file.use().size() > segment.sizeBytes),
    );
    const { path, volume } = files.home;
    const last = content.segments.at(-1);
    const keeps = this.#cause === 'damage' || !this.#mayBeTorn;
    if (untrimmed.length + laterBases.length > 0) {
      const message = keeps ? 'cut the end off a log, and kept it in .damaged files' : 'cut a torn tail off a log';
      this.#warn({ endOffset: content.endOffset }, message);
      if (keeps) volume.homesWithDamagedFiles.add(files.home);
    }
    const suffix = `.${volume.host.clock.wallMs()}${DAMAGED_SUFFIX}`;
    if (keeps && last !== undefined && untrimmed.includes(last)) {
      const target = `${path}/${segmentFileName(last.nextOffset, 'log')}${suffix}`;
      await files.copy(last, last.sizeBytes, last.file.use().size(), target, 0);
    }
    // While a repair is awaited the checkpoint stays, since it alone knows the transactions within the damage.
    const isOutdated = !files.matchedCheckpoint && !content.isDamaged && (this.#checkpoint?.segments.length ?? 0) > 0;
    if (isOutdated || content.endOffset < files.vouchedOffset)
      await files.voidCheckpoint(outlineOf(content, content.endOffset));
    if (keeps && laterBases.length > 0) {
      const laterNames = new Set(laterBases.map((base) => segmentFileName(base, 'log')));
      for (const { name } of volume.host.disk.list(path)) {
        if (laterNames.has(name)) volume.host.disk.rename(`${path}/${name}`, `${path}/${name}${suffix}`);
      }
    }
    if (keeps && untrimmed.length + laterBases.length > 0) {
      volume.damageCounts.setAside++;
      content.cutOffset = Math.max(content.cutOffset, content.endOffset);
    }
    await files.unlink(laterBases.flatMap((base) => SEGMENT_SUFFIXES.map((kind) => segmentFileName(base, kind))));
    for (const segment of untrimmed) await files.trim(segment);
  }

  #warn(fields: object, message: string): void {
    const { path, volume } = this.#files.home;
    volume.host.logger.warn({ path, ...fields }, message);
  }
}
