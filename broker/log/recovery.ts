import { leaderEpochOf } from '../protocol/records/batch-header.ts';
import { type Checkpoint, endOfCheckpoint } from './checkpoint.ts';
import {
  DRAFT_FILE,
  parseSegmentFileName,
  parseStartMarkerName,
  SEGMENT_SUFFIXES,
  segmentFileName,
} from './file-names.ts';
import { LeaderEpochs } from './leader-epochs.ts';
import { LogContent } from './log-content.ts';
import { DELETED_SUFFIX, type LogFiles } from './log-files.ts';
import { refuseNewerBatch, refuseNewerMarker } from './newer-batches.ts';
import { ProducerStates } from './producer-states.ts';
import { DEFAULT_INDEX_INTERVAL_BYTES, Segment } from './segment.ts';

/**
 * - `clean`: the last run synced everything.
 * - `crash`: what follows the checkpoint may be torn, or only in the page cache.
 * - `io-error`: the same, and the kernel may have given up on pages that it still shows.
 * - `damage`: nothing is taken on trust.
 */
export type RecoveryCause = 'clean' | 'crash' | 'io-error' | 'damage';

/** The CRC does not cover a batch's epoch. One that damage has raised would win an election against longer logs. */
export interface Doubt {
  readonly aboveEpoch?: number;
  readonly fromOffset?: number;
}

/** A batch alone has an epoch, and the next has a lower one. Either may be the damaged one. */
class DoubtfulEpoch extends Error {
  readonly offset: number;

  constructor(offset: number) {
    super(`the epoch of the batch at offset ${offset} is in doubt`);
    this.offset = offset;
  }
}

/** Finds the valid beginning of a log's files, cuts off the rest, and makes the result durable. */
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
    if (error instanceof DoubtfulEpoch)
      return recover(files, checkpoint, 'damage', { ...doubt, fromOffset: error.offset });
    throw error;
  }
}

class Recovery {
  readonly content = new LogContent();
  readonly #files: LogFiles;
  readonly #checkpoint: Checkpoint | undefined;
  readonly #cause: RecoveryCause;
  readonly #doubt: Doubt;
  /** Where the last batch begins, if it is the first of its epoch. */
  #loneOffset: number | undefined;

  constructor(files: LogFiles, checkpoint: Checkpoint | undefined, cause: RecoveryCause, doubt: Doubt) {
    this.#files = files;
    this.#checkpoint = checkpoint;
    this.#cause = cause;
    this.#doubt = doubt;
  }

  async run(): Promise<void> {
    const { content } = this;
    const { home } = this.#files;
    const bases = await this.#listSegments();
    const trusted = this.#cause !== 'damage' && (await this.#restoreCheckpoint(bases));
    if (!trusted) {
      const firstOffset = this.#expectedFirstOffset;
      content.startOffset = bases[0] ?? firstOffset;
      // A power cut can keep a new file and drop an older one.
      content.lostHead = content.startOffset > firstOffset;
      if (content.lostHead)
        this.#warn({ from: firstOffset, to: content.startOffset }, 'a log lacks its first segments');
      content.producers = new ProducerStates(content.startOffset);
    }
    const restored = content.segments.at(-1);
    if (restored !== undefined) await this.#readOn(restored);
    const rest: number[] = [];
    for (const base of bases.filter((each) => each > (restored?.baseOffset ?? -1))) {
      if (base > content.endOffset) rest.push(base);
      // Compaction has merged it into the one before.
      else if (base < content.endOffset) await this.#files.removeSegments([new Segment(home, base)]);
      else {
        const segment = new Segment(home, base);
        content.segments.push(segment);
        await this.#readOn(segment);
      }
    }
    await this.#cutOff(rest, trusted);

    content.startOffset = Math.min(
      Math.max(content.startOffset, this.#checkpoint?.startOffset ?? 0),
      content.endOffset,
    );
    const highWatermark = Math.max(this.#checkpoint?.highWatermark ?? 0, content.startOffset);
    content.highWatermark = Math.min(highWatermark, content.endOffset);
    content.producers.settle(content.highWatermark);
    if (this.#cause !== 'clean') await this.#files.sync();
  }

  get #expectedFirstOffset(): number {
    return Math.max(this.#checkpoint?.firstOffset ?? 0, this.#files.markedFirstOffset ?? 0);
  }

  /** Also finishes removals that a crash interrupted. */
  async #listSegments(): Promise<number[]> {
    const { path, volume } = this.#files.home;
    const names = volume.host.disk.list(path).map(({ name }) => name);
    const leftovers = names.filter((name) => name.endsWith(DELETED_SUFFIX) || name === DRAFT_FILE);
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
      if (!segments.every(matches)) throw new Error('a segment is missing or too short');
      await segments.at(-1)?.loadIndex();
    } catch (error) {
      this.#files.forget(segments);
      this.#warn({ cause: String(error) }, 'a log does not match its checkpoint, and is read in full');
      return false;
    }
    this.content.segments = segments;
    this.content.startOffset = checkpoint.startOffset;
    this.content.epochs = new LeaderEpochs(checkpoint.epochs);
    this.content.producers = new ProducerStates(endOfCheckpoint(checkpoint), checkpoint.producers);
    this.content.cleaning = checkpoint.cleaning ?? this.content.cleaning;
    this.#files.checkpointOffset = endOfCheckpoint(checkpoint);
    return true;
  }

  async #readOn(segment: Segment): Promise<void> {
    const { content } = this;
    const { scanner, host } = this.#files.home.volume;
    const { file, sizeBytes: from, nextOffset: firstOffset } = segment;
    const fileBytes = file.use().size();
    const wallMs = host.clock.wallMs();
    this.#files.noteWritten(segment);
    await scanner.scan({ file, from, to: fileBytes, fileBytes, firstOffset }, (bytes, at) => {
      if (!this.#admits(segment.nextOffset, leaderEpochOf(bytes, at))) return false;
      refuseNewerMarker(segment, bytes, at);
      content.note(segment, bytes, at, DEFAULT_INDEX_INTERVAL_BYTES, wallMs);
      return true;
    });
    if (segment.sizeBytes < fileBytes) refuseNewerBatch(segment);
    if (this.#cause === 'io-error') await this.#copy(segment, from, segment.sizeBytes, segment.path('log'), from);
  }

  /** Whether the next batch may have this epoch. */
  #admits(offset: number, epoch: number): boolean {
    const { aboveEpoch = Number.POSITIVE_INFINITY, fromOffset = Number.POSITIVE_INFINITY } = this.#doubt;
    if (offset >= fromOffset || epoch > aboveEpoch || epoch < 0) return false;
    const checkpoint = this.#checkpoint;
    const isVouched =
      checkpoint !== undefined && offset >= checkpoint.firstOffset && offset < endOfCheckpoint(checkpoint);
    if (isVouched) return checkpoint.epochs.findLast(([, startOffset]) => startOffset <= offset)?.[0] === epoch;
    const { last } = this.content.epochs;
    if (epoch < last && this.#loneOffset !== undefined) throw new DoubtfulEpoch(this.#loneOffset);
    this.#loneOffset = epoch > last ? offset : undefined;
    return epoch >= last;
  }

  /** A torn tail is dropped. What follows damage may be the only copy of sound records, and is kept under another name. */
  async #cutOff(laterBases: readonly number[], trusted: boolean): Promise<void> {
    const { content } = this;
    const { path, volume } = this.#files.home;
    const untrimmed = content.segments.filter((segment) => segment.file.use().size() > segment.sizeBytes);
    const vouchedOffset = this.#checkpoint === undefined ? 0 : endOfCheckpoint(this.#checkpoint);
    const isDamage = content.endOffset < vouchedOffset || this.#cause === 'damage' || this.#cause === 'clean';
    const last = content.segments.at(-1);
    if (untrimmed.length + laterBases.length > 0 || content.endOffset < vouchedOffset) {
      const message = isDamage ? 'a log is damaged: its rest is kept in .damaged files' : 'cut a torn tail off a log';
      this.#warn({ endOffset: content.endOffset }, message);
    }
    if (isDamage) {
      const suffix = `${volume.host.clock.wallMs()}.damaged`;
      if (last !== undefined && untrimmed.includes(last)) {
        const target = `${path}/${segmentFileName(last.nextOffset, 'log')}.${suffix}`;
        await this.#copy(last, last.sizeBytes, last.file.use().size(), target, 0);
      }
      for (const base of laterBases) {
        const name = `${path}/${segmentFileName(base, 'log')}`;
        volume.host.disk.rename(name, `${name}.${suffix}`);
      }
    }
    const { startOffset = 0, segments = [] } = this.#checkpoint ?? {};
    const firstOffset = this.#expectedFirstOffset;
    if (!trusted && segments.length > 0)
      await this.#files.voidCheckpoint(firstOffset, Math.max(firstOffset, startOffset));
    await this.#files.unlink(laterBases.flatMap((base) => SEGMENT_SUFFIXES.map((each) => segmentFileName(base, each))));
    for (const segment of untrimmed) await this.#files.trim(segment);
  }

  async #copy(segment: Segment, from: number, to: number, targetPath: string, targetPosition: number): Promise<void> {
    const { host, scanner } = this.#files.home.volume;
    const target = host.disk.open(targetPath);
    try {
      await scanner.withBuffer(to - from, async (buffer) => {
        for (let position = from; position < to; position += buffer.length) {
          const count = await segment.file.use().readCold(buffer.subarray(0, to - position), position);
          target.write(buffer.subarray(0, count), targetPosition + position - from);
        }
      });
      await target.sync();
    } finally {
      target.close();
    }
  }

  #warn(fields: object, message: string): void {
    const { path, volume } = this.#files.home;
    volume.host.logger.warn({ path, ...fields }, message);
  }
}
