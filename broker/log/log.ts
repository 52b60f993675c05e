import type { FileSlice } from '../host/disk.ts';
import type { OrRefusal } from '../protocol/error-codes.ts';
import type { Ending, StatePosition } from '../protocol/records/marker.ts';
import type { CopyAnswer, CopyQuestion, CopySource, Soundness } from './damage/copies.ts';
import type { Pace } from './pace.ts';

export const NO_EPOCH = -1;

export interface LogId {
  readonly topicId: string;
  readonly topic: string;
  readonly partition: number;
}

/** The topic settings that a log obeys. */
export interface LogConfig {
  readonly 'segment.bytes': number;
  readonly 'segment.ms': number;
  readonly 'index.interval.bytes': number;
  readonly 'retention.ms': number;
  readonly 'retention.bytes': number;
  readonly 'message.timestamp.type'?: string;
  readonly 'cleanup.policy': readonly string[];
  readonly 'delete.retention.ms': number;
  readonly 'min.cleanable.dirty.ratio': number;
  readonly 'min.compaction.lag.ms': number;
  readonly 'max.compaction.lag.ms': number;
}

export interface OffsetRange {
  readonly firstOffset: number;
  readonly nextOffset: number;
}

export interface Appended {
  readonly baseOffset: number;
  readonly nextOffset: number;
  /** The batch's greatest timestamp. For a duplicate, like the offsets, that of the first copy. */
  readonly timestampMs: number;
}

export interface ProducerState {
  readonly id: number;
  readonly epoch: number;
  readonly seenAtMs: number;
  /** The newest is last. */
  readonly batches: readonly (Appended & { readonly baseSequence: number; readonly leaderEpoch: number })[];
  /** Where its open transaction begins. */
  readonly openOffset?: number;
  /** When this replica first saw it. */
  readonly openedAtMs?: number;
  readonly lastMarker?: { readonly offset: number; readonly decidedAt: StatePosition };
}

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
  readonly markerOffset: number;
}

/** Batches, and the aborted transactions that they may belong to. */
export interface ReadWithAborted {
  readonly slice: FileSlice;
  readonly aborted: readonly AbortedTransaction[];
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

export interface TimestampedOffset {
  readonly offset: number;
  readonly timestampMs: number;
  readonly leaderEpoch: number;
}

export interface ReadLimits {
  /** No batch that reaches past this offset is returned. */
  readonly endOffset: number;
  readonly maxBytes: number;
  /** Returns the first batch even if it exceeds `maxBytes`. */
  readonly atLeastOneBatch: boolean;
  /** For a follower. Others are shown no empty batch, but for the last before `endOffset`. */
  readonly everyBatch?: boolean;
}

/**
 * One partition on disk. End offsets are exclusive.
 * Storage trouble never throws or rejects: it marks the log `failed`, or ranges of it damaged, which its store reports.
 */
export interface Log {
  readonly id: LogId;
  readonly startOffset: number;
  /** Where the segment that holds the start offset begins. A follower may copy from here. */
  readonly firstOffset: number;
  readonly endOffset: number;
  /** The leader epoch of the last batch, or NO_EPOCH. */
  readonly lastEpoch: number;
  readonly sizeBytes: number;
  /** Everything below it survives a power cut. */
  readonly flushedOffset: number;
  /** Set by replication and checkpointed now and then. Retention stays below it. */
  highWatermark: number;
  /** Below it, every transaction has a marker that is below the high watermark. */
  readonly stableOffset: number;
  /** Where the first transaction without such a marker begins, or Infinity. */
  readonly firstUnstableOffset: number;
  /** Below it, tombstones and markers may have expired. A log that ends before it may hold what they undid. */
  readonly expiredOffset: number;
  /** Rises whenever some expire. */
  readonly expiries: number;
  /** Set by replication. While it is false, none expire. */
  mayExpire: () => boolean;
  /** Readers wait at these until they are repaired. */
  readonly damagedRanges: readonly OffsetRange[];
  /** Also for damage before the start offset, which a follower may yet have to copy. */
  readonly needsRepair: boolean;
  /** A failed log reads nothing and refuses appends, until it is reopened. */
  readonly failed: boolean;
  /** Its first segments are missing, so another replica's log is better. A reset or `giveUpHead` clears it. */
  readonly lostHead: boolean;
  /** A truncation or reset is not yet durable. Appends are refused meanwhile. */
  readonly truncating: boolean;

  configure(config: LogConfig): void;
  /** Checks a validated batch's sequence, stamps its offset and epoch in place, and writes it. A retry writes nothing. */
  appendAsLeader(batch: Buffer, leaderEpoch: number): OrRefusal<Appended>;
  /** Writes the marker that ends the producer's transaction, unless that or a later one is here already. */
  appendMarker(ending: Ending, leaderEpoch: number): OrRefusal<null>;
  /** Checks CRCs and continuity, and writes whole batches up to the first whose epoch exceeds `maxEpoch`. */
  appendAsFollower(batches: Buffer, maxEpoch: number): OrRefusal<null>;
  /**
   * Whole batches of one segment, from the one that holds `offset`; undefined if there are none within the limits.
   * A promise means that the bytes must first be loaded or checked, off the loop: read again once it resolves.
   */
  read(offset: number, limits: ReadLimits): FileSlice | Promise<void> | undefined;
  /** Like `read`, for a reader that must leave out what was aborted. */
  readWithAborted(offset: number, limits: ReadLimits): ReadWithAborted | Promise<void> | undefined;
  /** No leader has had a later epoch. A log that holds one is damaged: it fails, and awaits a repair once reopened. */
  expectEpochsUpTo(epoch: number): void;
  /** For a log that leads although its first segments are missing. Their records then count as lost. */
  giveUpHead(): void;
  /** Has all bytes checked again before they are served. */
  distrustCache(): void;
  /** What this log has of a range that is damaged on another replica. */
  copy(question: CopyQuestion): Promise<CopyAnswer>;
  /** Unless all of the log was read a moment ago, it begins to read it. Ask again until it knows. */
  soundness(): Soundness;
  /** Replaces damaged ranges as far as the source's verdicts allow. One call at a time. */
  repair(source: CopySource): Promise<void>;
  /** About how many bytes lie at or after the offset. It may count up to one index interval too many. */
  bytesAfter(offset: number): number;
  /** The greatest epoch here that is at most `epoch` (else `epoch` itself), and where the next one starts or the log ends. */
  endOfEpoch(epoch: number): EpochEnd;
  /** The leader epoch of the batch that holds the offset, or NO_EPOCH. */
  epochAt(offset: number): number;
  producers(): Iterable<ProducerState>;
  producer(id: number): ProducerState | undefined;
  /** The first record at or after the time. */
  offsetAtTime(timestampMs: number): Promise<TimestampedOffset | undefined>;
  offsetOfMaxTimestamp(): Promise<TimestampedOffset | undefined>;
  /** Raises the start offset, at most to the high watermark. */
  advanceStartOffset(offset: number): void;
  /** Drops every batch that reaches past the offset. That shows at once, and is durable when the promise resolves. */
  truncateTo(offset: number): Promise<void>;
  /** Empties the log and starts it at the offset, in the same manner, with what producers had written before that. */
  resetTo(offset: number, producers?: readonly ProducerState[]): Promise<void>;
  /** Makes durable all that was appended before the call. Calls that overlap share their syncs. */
  flush(): Promise<void>;
  /** Makes the start offset and the high watermark durable, and removes the segments before the start. */
  checkpoint(): Promise<void>;
}

/** All the logs on a broker's volume. */
export interface LogStore {
  /** The broker epoch of the last run, if it stopped cleanly and every log is still as it left it. */
  readonly cleanShutdownEpoch: number | undefined;
  /** False while the volume is nearly full. Appends are refused meanwhile. */
  readonly hasSpace: boolean;
  readonly pace: Pace;
  /** Called once for each failure, and never from inside a call on the log. */
  onFailure: ((log: Log, cause: string) => void) | undefined;
  /** Called, in the same manner, when a log in service is found to have damaged ranges. */
  onDamage: ((log: Log) => void) | undefined;
  /** How many damaged ranges were replaced with nothing lost. */
  readonly repairedRanges: number;
  /** Rises whenever a file or a folder is set aside. */
  readonly setAsideCount: number;

  logs(): Iterable<Log>;
  get(topicId: string, partition: number): Log | undefined;
  /** Cheap: a new log has no files until it needs them. A log of another topic id under the same name is set aside. */
  openOrCreate(id: LogId, config: LogConfig): Log;
  /** Replaces a failed log by a recovered one, which fails too if it needs a repair first. Undefined if the fault persists. */
  reopen(log: Log): Promise<Log | undefined>;
  /** Deletes the partition's log, also one that was set aside. Resolves to whether it is durably gone. */
  delete(topicId: string, partition: number): Promise<boolean>;
  /** Stops using the log and keeps its files. `openOrCreate` of the same id takes it back. */
  setAside(log: Log): void;
  /** The names of the folders whose logs were set aside, and not taken back. */
  setAsideFolders(): string[];
  /** Deletes one of those, or an `aside+` folder that holds no log. False for any other name, and if it cannot. */
  deleteSetAside(folder: string): Promise<boolean>;
  /** Flushes and closes every log. With an epoch, and no failed log, it marks the shutdown as clean. */
  close(brokerEpoch: number | undefined): Promise<void>;
}
