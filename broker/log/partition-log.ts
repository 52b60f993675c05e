import type { OrRefusal } from '../protocol/error-codes.ts';
import type { Ending } from '../protocol/records/marker.ts';
import type { Urgency } from './compaction/batch-records.ts';
import { compactIfDue } from './compaction/pass.ts';
import type { CopyAnswer, CopyQuestion, CopySource, Soundness } from './damage/copies.ts';
import { LogDamage } from './damage/log-damage.ts';
import { recordLoss } from './damage/losses.ts';
import { unlessOutOfSpace } from './files/disk-space.ts';
import type { LogFiles } from './files/log-files.ts';
import type {
  Appended,
  ArrivalTimes,
  EpochEnd,
  Log,
  LogConfig,
  LogId,
  OffsetRange,
  ProducerState,
  ReadLimits,
  ReadResult,
  RetentionOutlook,
  StoredProducers,
  TimeLookupResult,
  TimeTarget,
} from './log.ts';
import type { LogContent } from './log-content.ts';
import { LogTasks } from './log-tasks.ts';
import { FORGETTING } from './producers/producer-budget.ts';
import type { ProducerStates } from './producers/producer-states.ts';
import { LocalReader } from './reading/local-reader.ts';
import { TimeLookups } from './reading/time-lookups.ts';
import { Checkpointer } from './recovery/checkpointer.ts';
import type { Doubt } from './recovery/epoch-check.ts';
import type { RecoveryCause } from './recovery/recovery-cause.ts';
import { DamageError } from './segments/batch-scan.ts';
import { outlookOf, retainedFrom } from './upkeep/retention.ts';
import { LogWriter } from './writing/log-writer.ts';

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

export interface LogEvents {
  onFailure(log: PartitionLog, cause: string): void;
  onDamage(log: PartitionLog): void;
  mayExpire(log: PartitionLog): boolean;
}

/** One partition's log. It hands each call to the part whose job that is. */
export class PartitionLog implements Log {
  readonly files: LogFiles;
  readonly tasks: LogTasks;
  readonly checkpointer: Checkpointer;
  readonly #content: LogContent;
  readonly #events: LogEvents;
  #id: LogId;
  #config = KEEP_ALL;
  #doubt: Doubt | undefined;
  /** These four are made when they are first needed, since most of a broker's logs may lie idle. */
  #writerOnceUsed: LogWriter | undefined;
  #readerOnceUsed: LocalReader | undefined;
  #damageOnceUsed: LogDamage | undefined;
  #timeLookups: TimeLookups | undefined;

  constructor(id: LogId, files: LogFiles, content: LogContent, events: LogEvents) {
    this.#id = id;
    this.#events = events;
    this.files = files;
    this.tasks = new LogTasks(files.home.volume.queues, this);
    this.checkpointer = new Checkpointer(content, files, this.tasks);
    this.#content = content;
    content.flushedOffset = content.endOffset;
  }

  get reader(): LocalReader {
    this.#readerOnceUsed ??= new LocalReader(this.#content, this.tasks, this.#damage, this.files.home.volume.cacheAge);
    return this.#readerOnceUsed;
  }

  get #writer(): LogWriter {
    this.#writerOnceUsed ??= new LogWriter(this.#content, this);
    return this.#writerOnceUsed;
  }

  get #damage(): LogDamage {
    this.#damageOnceUsed ??= this.#newDamage();
    return this.#damageOnceUsed;
  }

  get id(): LogId {
    return this.#id;
  }

  /** For the recovery after it has failed. */
  get doubt(): Doubt | undefined {
    return this.#doubt;
  }

  get startOffset(): number {
    return this.#content.startOffset;
  }

  get localStartOffset(): number {
    return this.#content.localStartOffset;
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

  get arrivals(): ArrivalTimes | undefined {
    return this.#content.arrivals;
  }

  get flushedOffset(): number {
    return this.#content.flushedOffset;
  }

  get highWatermark(): number {
    return this.#content.highWatermark;
  }

  raiseHighWatermark(offset: number): void {
    if (offset <= this.#content.highWatermark) return;
    this.#content.highWatermark = offset;
    this.#content.producers.settle(offset);
    this.checkpointer.noteMoved();
  }

  get firstUnstableOffset(): number {
    return this.#content.producers.firstUnstableOffset;
  }

  get stableOffset(): number {
    return this.#content.stableOffset;
  }

  get lacksFirstSegments(): boolean {
    return this.#content.lacksFirstSegments;
  }

  noteInSync(): void {
    this.#content.hasBeenInSync = true;
  }

  giveUpFirstSegments(): void {
    const content = this.#content;
    if (!content.lacksFirstSegments) return;
    const { missingFrom, localStartOffset } = content;
    content.lacksFirstSegments = false;
    this.checkpointer.noteMoved();
    if (missingFrom === undefined) return;
    void this.tasks.enqueue(() =>
      recordLoss(this.files, { firstOffset: missingFrom, nextOffset: localStartOffset }).catch(unlessOutOfSpace),
    );
  }

  get failed(): boolean {
    return this.tasks.failure !== undefined || this.#content.unfinished !== undefined;
  }

  /** Undefined unless the log has failed, and waits for no repair. */
  get recoveryCause(): RecoveryCause | undefined {
    const { unfinished, isDamaged } = this.#content;
    if (this.tasks.failure !== undefined || unfinished === undefined || isDamaged) return this.tasks.failure;
    return unfinished.cause === 'damage' ? 'damage' : 'crash';
  }

  get damagedRanges(): OffsetRange[] {
    return this.needsRepair ? this.#damage.ranges : [];
  }

  get needsRepair(): boolean {
    return this.tasks.isUsable && this.#content.isDamaged;
  }

  get expiredOffset(): number {
    return this.#content.expiredOffset;
  }

  get expiries(): number {
    return this.#content.expiries;
  }

  get truncating(): boolean {
    return this.tasks.pendingTruncations > 0;
  }

  /** A log that was found in an `aside+` folder learns its topic's name only here. */
  assignTo(id: LogId, config: LogConfig): void {
    this.#id = id;
    this.configure(config);
  }

  configure(config: LogConfig | undefined): void {
    this.#config = config ?? KEEP_ALL;
  }

  appendAsLeader(batch: Buffer, leaderEpoch: number): OrRefusal<Appended> {
    return this.#writer.appendAsLeader(batch, leaderEpoch, this.#config);
  }

  appendMarker(ending: Ending, leaderEpoch: number): OrRefusal<null> {
    return this.#writer.appendMarker(ending, this.producer(ending.producerId), leaderEpoch, this.#config);
  }

  appendAsFollower(batches: Buffer, maxEpoch: number): OrRefusal<null> {
    return this.#writer.appendAsFollower(batches, maxEpoch, this.#config);
  }

  read(offset: number, limits: ReadLimits): ReadResult {
    return this.reader.read(offset, limits);
  }

  expectEpochsUpTo(epoch: number): void {
    if (this.lastEpoch <= epoch) return;
    this.#failWith(
      { aboveEpoch: epoch },
      `a batch has epoch ${this.lastEpoch}, and the partition has only reached ${epoch}`,
    );
  }

  copy(question: CopyQuestion): Promise<CopyAnswer> {
    return this.#damage.copy(question);
  }

  soundness(): Soundness {
    return this.#damage.soundness();
  }

  repair(source: CopySource): Promise<void> {
    return this.#damage.repair(source);
  }

  distrustCache(): void {
    for (const segment of this.#content.segments) segment.warm.cutTo(0);
  }

  bytesAfter(offset: number): number {
    const content = this.#content;
    const later = content.segments.slice(content.indexOf(offset));
    return later.reduce((sum, segment) => sum + segment.sizeBytes, 0) - (later[0]?.floorOf(offset) ?? 0);
  }

  retentionOutlook(offset: number, waitedMs: number): RetentionOutlook | undefined {
    return outlookOf(this.#content, this.#config, this.files.home.volume.host.clock, { offset, waitedMs });
  }

  adoptArrivals(encoded: readonly number[], highWatermark: number): void {
    const nowMs = this.files.home.volume.host.clock.wallMs();
    this.#content.arrivals?.adopt(encoded, Math.min(highWatermark, this.endOffset), nowMs);
    this.checkpointer.noteRewritten();
  }

  endOfEpoch(epoch: number): EpochEnd {
    return this.#content.epochs.endOf(epoch, this.endOffset);
  }

  epochAt(offset: number): number {
    return this.#content.epochs.at(offset);
  }

  *producers(afterId = -1): Iterable<ProducerState> {
    try {
      // A truncation may replace the states between two pages.
      for (let page = this.#content.producers.pageAfter(afterId); page.length > 0; ) {
        yield* page;
        page = this.#content.producers.pageAfter((page.at(-1) as ProducerState).id);
      }
    } catch (error) {
      this.tasks.fail(error);
    }
  }

  producersInTransaction(): Iterable<ProducerState> {
    return this.#content.producers.inTransaction();
  }

  producer(id: number): ProducerState | undefined {
    try {
      return this.#content.producers.get(id);
    } catch (error) {
      this.tasks.fail(error);
      return undefined;
    }
  }

  offsetAtTime(target: TimeTarget, timeoutMs: number): Promise<TimeLookupResult> {
    this.#timeLookups ??= new TimeLookups(this.#content, this.#damage, this.files.home.volume.host.clock);
    return this.#timeLookups.find(target, timeoutMs);
  }

  advanceStartOffset(offset: number): void {
    this.#content.startOffset = Math.max(this.startOffset, Math.min(offset, this.highWatermark));
    this.#content.epochs.forgetBefore(this.localStartOffset);
    this.#content.arrivals?.forgetBefore(this.startOffset);
    this.checkpointer.noteMoved();
  }

  truncateTo(offset: number): Promise<void> {
    return offset >= this.endOffset ? this.tasks.idle : this.#writer.truncateTo(offset);
  }

  resetTo(offset: number, producers: StoredProducers = []): Promise<void> {
    return this.#writer.resetTo(offset, () => producers);
  }

  flush(): Promise<void> {
    return this.#writer.flush();
  }

  get producerStates(): ProducerStates {
    return this.#content.producers;
  }

  applyRetention(producerIdExpirationMs: number, runningMs: number): void {
    if (this.failed) return;
    const { clock, scheduler } = this.files.home.volume.host;
    this.advanceStartOffset(retainedFrom(this.#content, this.#config, clock, runningMs));
    const { producers } = this.#content;
    if (producers.size > 0 && !this.truncating)
      void this.tasks.guard(async () => scheduler.run(FORGETTING, producers.forgetIdle(clock, producerIdExpirationMs)));
    const { segments } = this.#content;
    for (const segment of segments) segment.releaseIdleMemory(segment === segments.at(-1));
  }

  get mayNeedCompaction(): boolean {
    return this.#content.segments.length > 0 && this.#config['cleanup.policy'].includes('compact');
  }

  async compactIfDue(maxMapBytes: number, urgency: Urgency = 'paced'): Promise<void> {
    const { files, tasks, checkpointer } = this;
    if (!this.mayNeedCompaction || this.truncating || this.lacksFirstSegments) return;
    if (this.failed || this.#content.isDamaged) return;
    const log = {
      content: this.#content,
      config: this.#config,
      files,
      tasks,
      checkpointer,
      urgency,
      mayExpire: () => this.#events.mayExpire(this),
    };
    await this.#damage.guard(() => compactIfDue(log, maxMapBytes));
  }

  checkpoint(): Promise<void> {
    return this.checkpointer.take();
  }

  /** Makes all of it durable and takes a checkpoint, unless that is done already. Then it closes. */
  async shutDown(): Promise<void> {
    await (this.flushedOffset < this.endOffset ? this.flush() : this.tasks.idle);
    if (this.checkpointer.hasNews) await this.checkpoint();
    await this.close();
  }

  /** Resolves once nothing touches its files any more. Nothing is synced. */
  close(): Promise<void> {
    this.tasks.close();
    this.#content.arrivals?.close();
    for (const segment of this.#content.segments) segment.revokeSlices(0);
    this.files.forget(this.#content.segments);
    return this.tasks.idle.then(() => this.#content.producers.close());
  }

  /** For its tasks. */
  onFailure(cause: string): void {
    this.#events.onFailure(this, cause);
  }

  #newDamage(): LogDamage {
    return new LogDamage({
      content: this.#content,
      files: this.files,
      tasks: this.tasks,
      checkpointer: this.checkpointer,
      config: () => this.#config,
      onDamage: () => this.#events.onDamage(this),
      cutWhenReopened: (cutAt) => this.#failWith({ cutAt }, `it is damaged at offset ${cutAt}, and must end there`),
    });
  }

  #failWith(doubt: Doubt, cause: string): void {
    if (this.tasks.isUsable) this.#doubt = doubt;
    this.tasks.fail(new DamageError(cause));
  }
}
