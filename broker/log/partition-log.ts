import type { FileSlice } from '../host/disk.ts';
import { accept, ErrorCode, type Outcome, type Refusal, refuse } from '../protocol/error-codes.ts';
import { BATCH_HEADER_BYTES, batchBytesOf, maxTimestampOf, stampBatch } from '../protocol/records/batch-header.ts';
import { DamageError } from './batch-scan.ts';
import { takeCheckpoint } from './checkpoint.ts';
import { isPastMaxLag, segmentsToCompact } from './compaction/due.ts';
import { CompactionPass } from './compaction/pass.ts';
import { isOutOfSpace, unlessOutOfSpace } from './disk-space.ts';
import { checkFetchedBatches } from './fetched-batches.ts';
import type { Appended, EpochEnd, Log, LogConfig, LogId, ProducerState, ReadLimits, TimestampedOffset } from './log.ts';
import type { LogContent } from './log-content.ts';
import type { LogFiles } from './log-files.ts';
import { retainedFrom } from './retention.ts';
import { endOfRun } from './rolling.ts';
import type { Segment } from './segment.ts';
import { offsetAtTime, offsetOfMaxTimestamp } from './time-lookup.ts';
import { type Cut, resetLog, truncateLog } from './truncation.ts';

const CHECKPOINT_EVERY_BYTES = 256 * 1024 * 1024;
const CHECKPOINT_EVERY_MS = 60_000;

/** Until its topic's settings are known, a log keeps everything. */
const KEEP_ALL: LogConfig = {
  'segment.bytes': 1024 ** 3,
  'segment.ms': Number.POSITIVE_INFINITY,
  'index.interval.bytes': 4096,
  'retention.ms': -1,
  'retention.bytes': -1,
  'cleanup.policy': [],
  'delete.retention.ms': Number.POSITIVE_INFINITY,
  'min.cleanable.dirty.ratio': 1,
  'min.compaction.lag.ms': 0,
  'max.compaction.lag.ms': Number.POSITIVE_INFINITY,
};

export class PartitionLog implements Log {
  id: LogId;
  readonly files: LogFiles;
  /** Why it failed. */
  failure: 'damage' | 'io-error' | undefined;
  readonly #content: LogContent;
  readonly #onFailure: (log: PartitionLog, cause: string) => void;
  #config = KEEP_ALL;
  #flushedOffset: number;
  #cutsPending = 0;
  #closed = false;
  /** All that waits for the disk and changes files goes through this chain. */
  #tasks: Promise<void> = Promise.resolve();
  #nextFlush: Promise<void> | undefined;
  readonly #loads = new Map<number, Promise<void>>();
  #checkpointed: { startOffset: number; highWatermark: number; atMs: number; bytesSince: number };

  constructor(id: LogId, files: LogFiles, content: LogContent, onFailure: (log: PartitionLog, cause: string) => void) {
    this.id = id;
    this.files = files;
    this.#content = content;
    this.#onFailure = onFailure;
    this.#flushedOffset = content.endOffset;
    const highWatermark = files.exists && files.checkpointOffset === undefined ? -1 : content.highWatermark;
    this.#checkpointed = { startOffset: content.startOffset, highWatermark, atMs: this.#nowMs(), bytesSince: 0 };
  }

  get startOffset(): number {
    return this.#content.startOffset;
  }

  get firstOffset(): number {
    return this.#content.segments[this.#content.indexOf(this.startOffset)]?.baseOffset ?? this.startOffset;
  }

  get endOffset(): number {
    return this.#content.endOffset;
  }

  get lastEpoch(): number {
    return this.#content.epochs.last;
  }

  get sizeBytes(): number {
    return this.#content.sizeBytes;
  }

  get flushedOffset(): number {
    return this.#flushedOffset;
  }

  get highWatermark(): number {
    return this.#content.highWatermark;
  }

  set highWatermark(offset: number) {
    this.#content.highWatermark = offset;
    this.#content.producers.settle(offset);
  }

  get lostHead(): boolean {
    return this.#content.lostHead;
  }

  set lostHead(isLost: boolean) {
    this.#content.lostHead = isLost;
  }

  get failed(): boolean {
    return this.failure !== undefined;
  }

  get truncating(): boolean {
    return this.#cutsPending > 0;
  }

  configure(config: LogConfig | undefined): void {
    this.#config = config ?? KEEP_ALL;
  }

  appendAsLeader(batch: Buffer, leaderEpoch: number): Outcome<Appended> {
    const known = this.#refusal() ?? this.#content.producers.check(batch);
    if (known !== undefined) return 'ok' in known ? known : accept(known);
    const baseOffset = this.endOffset;
    stampBatch(batch, baseOffset, leaderEpoch);
    return this.#write(batch) ?? accept({ baseOffset, nextOffset: this.endOffset, timestampMs: maxTimestampOf(batch) });
  }

  appendAsFollower(batches: Buffer, maxEpoch: number): Outcome<null> {
    const checked = this.#refusal() ?? checkFetchedBatches(batches, this.endOffset, this.lastEpoch, maxEpoch);
    return checked.ok ? (this.#write(checked.value) ?? accept(null)) : checked;
  }

  read(offset: number, limits: ReadLimits): FileSlice | Promise<void> | undefined {
    const content = this.#content;
    const segment = content.segments[content.indexOf(offset)];
    const isInside = offset >= this.firstOffset && offset < Math.min(limits.endOffset, content.endOffset);
    if (segment === undefined || !isInside || !this.#isUsable()) return undefined;
    try {
      const read = segment.read(offset, limits);
      if (read === 'cold') return this.#load(segment, offset, limits.maxBytes);
      if (read?.length !== BATCH_HEADER_BYTES || limits.everyBatch) return read;
      const isLast = read.position + read.length === segment.sizeBytes;
      if (!isLast || segment.nextOffset >= Math.min(limits.endOffset, content.endOffset)) return read;
      read.release();
      return this.read(segment.nextOffset, limits);
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  distrustCache(): void {
    for (const segment of this.#content.segments) segment.warm.cutTo(0);
  }

  /** Checks about `maxBytes` from the offset on. Returns where to go on, or undefined at the end. */
  async scrub(offset: number, maxBytes: number): Promise<{ nextOffset: number; bytes: number } | undefined> {
    const content = this.#content;
    const from = Math.max(offset, this.firstOffset);
    const segment = content.segments[content.indexOf(from)];
    if (segment === undefined || from >= content.endOffset) return undefined;
    return this.#guard(() => this.#unlessWithdrawn(segment, from, segment.check(from, maxBytes, content.epochs)));
  }

  bytesAfter(offset: number): number {
    const content = this.#content;
    const later = content.segments.slice(content.indexOf(offset));
    return later.reduce((sum, segment) => sum + segment.sizeBytes, 0) - (later[0]?.floorOf(offset) ?? 0);
  }

  endOfEpoch(epoch: number): EpochEnd {
    return this.#content.epochs.endOf(epoch, this.endOffset);
  }

  epochAt(offset: number): number {
    return this.#content.epochs.at(offset);
  }

  producers(): Iterable<ProducerState> {
    return this.#content.producers.all();
  }

  offsetAtTime(timestampMs: number): Promise<TimestampedOffset | undefined> {
    return this.#guard(() => offsetAtTime(this.#content, timestampMs));
  }

  offsetOfMaxTimestamp(): Promise<TimestampedOffset | undefined> {
    return this.#guard(() => offsetOfMaxTimestamp(this.#content));
  }

  advanceStartOffset(offset: number): void {
    this.#content.startOffset = Math.max(this.startOffset, Math.min(offset, this.highWatermark));
    this.#content.epochs.forgetBefore(this.firstOffset);
  }

  truncateTo(offset: number): Promise<void> {
    if (offset >= this.endOffset) return this.#tasks;
    return offset < this.startOffset
      ? this.resetTo(offset)
      : this.#cut(() => truncateLog(this.#content, this.files, offset));
  }

  resetTo(offset: number): Promise<void> {
    return this.#cut(() => resetLog(this.#content, this.files, offset));
  }

  flush(): Promise<void> {
    this.#nextFlush ??= this.#enqueue(async () => {
      this.#nextFlush = undefined;
      const { endOffset } = this;
      await this.files.sync();
      // Appends wait for a truncation's own task, so what is left of the log is what was synced.
      this.#flushedOffset = Math.min(endOffset, this.endOffset);
    });
    return this.#nextFlush;
  }

  applyRetention(producerIdExpirationMs: number): void {
    const wallMs = this.files.home.volume.host.clock.wallMs();
    this.advanceStartOffset(retainedFrom(this.#content, this.#config, wallMs));
    this.#content.producers.forgetIdleSince(wallMs - producerIdExpirationMs);
    for (const segment of this.#content.segments.slice(0, -1)) segment.releaseIdleMemory();
  }

  async compactIfDue(maxMapBytes: number): Promise<void> {
    const [content, config, { files }] = [this.#content, this.#config, this];
    if (!config['cleanup.policy'].includes('compact') || this.truncating || this.lostHead) return;
    await this.#guard(async () => {
      const wallMs = files.home.volume.host.clock.wallMs();
      const active = content.segments.at(-1);
      if (active !== undefined && isPastMaxLag(active, config, wallMs)) this.#rollIfThereIsSpace();
      const segments = segmentsToCompact(content, config, wallMs);
      if (segments.length === 0) return;
      const exclusively = async (change: () => Promise<void>): Promise<void> => {
        await this.#enqueue(() => change().catch(unlessOutOfSpace));
        this.#checkpointed.highWatermark = -1;
        await this.checkpoint();
      };
      const log = { content, files, config, exclusively, isUsable: () => this.#isUsable() };
      await new CompactionPass(log, segments, maxMapBytes).run();
    });
  }

  get isDueForCheckpoint(): boolean {
    const { startOffset, atMs, bytesSince } = this.#checkpointed;
    if (!this.#hasNewsForCheckpoint()) return false;
    const isOld = this.#nowMs() - atMs >= CHECKPOINT_EVERY_MS;
    return isOld || startOffset !== this.startOffset || bytesSince >= CHECKPOINT_EVERY_BYTES;
  }

  /** Also removes the segments before the log's start, once that start is durable. */
  checkpoint(): Promise<void> {
    return this.#enqueue(async () => {
      if (this.truncating || !this.#hasNewsForCheckpoint()) return;
      const content = this.#content;
      const { startOffset, highWatermark, endOffset } = content;
      if (startOffset === endOffset && content.segments.at(-1)?.sizeBytes) this.#rollIfThereIsSpace();
      const expired = content.segments.slice(0, content.indexOf(startOffset));
      const checkpoint = await takeCheckpoint(this.id.topicId, content).catch(unlessOutOfSpace);
      await this.files.sync();
      // On a full volume there may be no room for it, and the segments must go all the same.
      const written = checkpoint && (await this.files.writeCheckpoint(checkpoint).then(() => true, unlessOutOfSpace));
      if (written) this.#checkpointed = { startOffset, highWatermark, atMs: this.#nowMs(), bytesSince: 0 };
      if (this.truncating) return;
      content.segments.splice(0, expired.length);
      await this.files.removeSegments(expired);
    });
  }

  /** Resolves once nothing touches its files any more. Nothing is synced. */
  close(): Promise<void> {
    this.#closed = true;
    for (const segment of this.#content.segments) segment.revokeSlices(0);
    this.files.forget(this.#content.segments);
    return this.#tasks;
  }

  #hasNewsForCheckpoint(): boolean {
    const { startOffset, highWatermark } = this.#checkpointed;
    // A checkpoint would make the loss look like retention.
    if (this.lostHead) return false;
    return this.files.exists && (startOffset !== this.startOffset || highWatermark !== this.highWatermark);
  }

  #refusal(): Refusal | undefined {
    if (!this.#isUsable()) return refuse(ErrorCode.KAFKA_STORAGE_ERROR, "The replica's storage has failed.");
    if (this.truncating) return refuse(ErrorCode.KAFKA_STORAGE_ERROR, 'The log is being truncated.');
    if (this.files.home.volume.space.hasSpace) return undefined;
    return refuse(ErrorCode.KAFKA_STORAGE_ERROR, "The broker's volume is nearly full.");
  }

  #write(batches: Buffer): Refusal | undefined {
    const content = this.#content;
    const { host, space } = this.files.home.volume;
    const wallMs = host.clock.wallMs();
    try {
      for (let at = 0; at < batches.length; ) {
        const segment = content.segments.at(-1);
        const end = segment === undefined ? at : endOfRun(segment, batches, at, this.#config, wallMs);
        if (segment === undefined || end === at) {
          this.#roll();
          continue;
        }
        const { sizeBytes: position } = segment;
        this.files.noteWritten(segment);
        segment.file.use().write(end - at === batches.length ? batches : batches.subarray(at, end), position);
        for (; at < end; at += batchBytesOf(batches, at)) {
          content.note(segment, batches, at, this.#config['index.interval.bytes'], wallMs);
        }
        segment.warm.add(position, segment.sizeBytes);
      }
      space.count(batches.length);
      this.#checkpointed.bytesSince += batches.length;
      return undefined;
    } catch (error) {
      if (isOutOfSpace(error)) {
        space.noteExhausted();
        // A part may have been written.
        void this.#cut(() => truncateLog(content, this.files, content.endOffset));
      } else this.fail(error);
      return refuse(ErrorCode.KAFKA_STORAGE_ERROR, `The write failed: ${(error as NodeJS.ErrnoException).code}.`);
    }
  }

  #roll(): Segment {
    const segment = this.files.createSegment(this.endOffset);
    this.#content.segments.push(segment);
    return segment;
  }

  #rollIfThereIsSpace(): void {
    try {
      this.#roll();
    } catch (error) {
      unlessOutOfSpace(error);
    }
  }

  #load(segment: Segment, offset: number, maxBytes: number): Promise<void> {
    let load = this.#loads.get(offset);
    if (load === undefined) {
      const loading = (): Promise<void> =>
        this.#unlessWithdrawn(segment, offset, segment.load(offset, maxBytes, this.#content.epochs));
      load = this.#guard(loading).then(() => void this.#loads.delete(offset));
      this.#loads.set(offset, load);
    }
    return load;
  }

  /** A read may fail for no fault of the disk if its bytes were truncated or expired meanwhile. */
  #unlessWithdrawn<Result>(segment: Segment, offset: number, read: Promise<Result>): Promise<Result | undefined> {
    const { cuts } = segment;
    return read.catch((error) => {
      if (cuts === segment.cuts && offset >= this.firstOffset) throw error;
      return undefined;
    });
  }

  #cut(begin: () => Cut): Promise<void> {
    if (!this.#isUsable()) return this.#tasks;
    try {
      const finish = begin();
      this.#flushedOffset = Math.min(this.#flushedOffset, this.endOffset);
      this.#cutsPending++;
      return this.#enqueue(async () => {
        await finish();
        this.#checkpointed.highWatermark = -1;
        this.#flushedOffset = Math.max(this.#flushedOffset, this.startOffset);
        this.#cutsPending--;
      });
    } catch (error) {
      this.fail(error);
      return this.#tasks;
    }
  }

  #enqueue(task: () => Promise<void>): Promise<void> {
    this.#tasks = this.#tasks.then(() => this.#guard(task));
    return this.#tasks;
  }

  async #guard<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return this.#isUsable() ? await work() : undefined;
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  fail(error: unknown): void {
    if (!this.#isUsable()) return;
    this.failure = error instanceof DamageError ? 'damage' : 'io-error';
    this.#onFailure(this, String(error));
  }

  #isUsable(): boolean {
    return this.failure === undefined && !this.#closed;
  }

  #nowMs(): number {
    return this.files.home.volume.host.clock.nowMs();
  }
}
