import type { FileSlice } from '../host/disk.ts';
import type { OrRefusal } from '../protocol/error-codes.ts';
import type { Ending, StatePosition } from '../protocol/records/marker.ts';
import type { CopyAnswer, CopyQuestion, CopySource, Soundness } from './damage/copies.ts';
import type { Pace } from './pace.ts';
import type { Load } from './reading/load.ts';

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

/**
 * Producers' states in the order of their ids, none with an open transaction, at one byte to a character. A string has
 * a tenth of a Buffer's overhead, and since it cannot change, a checkpoint can share it with the table.
 */
export type PackedStates = string;

/** Some of a log's producers on their way to or from a checkpoint. No id comes twice. */
export type StoredProducers = Iterable<ProducerState | PackedStates>;

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
  readonly markerOffset: number;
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

export interface Arrival {
  readonly offset: number;
  /** By the cluster's clock. */
  readonly atMs: number;
}

/** When a log's records arrived, from memory. Old times are less exact, and an offset may be one that holds no record. */
export interface ArrivalTimes {
  readonly hasOwnTimes: boolean;
  /** The first record at or after the offset. */
  firstFrom(offset: number): Arrival | undefined;
  /** The first record that arrived at or after the time. */
  offsetSince(timeMs: number): number | undefined;
  /** Where the records before the offset end, or the offset itself if that is unknown. */
  endBefore(offset: number): number;
  encoded(): number[];
}

/** How near retention is to deleting a record, by the limit that is nearer. */
export interface RetentionOutlook {
  /** The share of that limit that is used up. At 1, the next check deletes the record. */
  readonly usedShare: number;
  readonly leftMs?: number;
  /** How much more may be written. */
  readonly leftBytes?: number;
}

export interface ReadLimits {
  /** No batch that reaches past this offset is returned. */
  readonly endOffset: number;
  readonly maxBytes: number;
  /** Returns the first batch even if it exceeds `maxBytes`. */
  readonly atLeastOneBatch: boolean;
  /** For a follower. Others are shown no empty batch, but for the last before `endOffset`. */
  readonly everyBatch?: boolean;
  /** For a reader that must leave out what was aborted. */
  readonly listsAborted?: boolean;
}

/** Whole batches of one segment. The reader releases the slice. */
export interface ReadyRead {
  readonly kind: 'ready';
  readonly slice: FileSlice;
  /** The aborted transactions that the batches may belong to, if `listsAborted` asked for them. */
  readonly aborted: readonly AbortedTransaction[];
}

/** The batches are not at hand. They must first be loaded and checked off the loop, or repaired. */
export interface ColdRead {
  readonly kind: 'cold';
  /** Then a load brings nothing, and only tells when to look again. */
  readonly isDamaged: boolean;
  /** Starts the load, or joins the one that is under way. Read again once it has ended. */
  load(): Load;
}

/** `none` means that no batch lies within the limits, and `failed` that the log is out of service. */
export type ReadResult = ReadyRead | ColdRead | { readonly kind: 'none' } | { readonly kind: 'failed' };

/** A time, or the greatest that any record has. */
export type TimeTarget = number | 'greatest';

export type TimeLookupResult =
  | ({ readonly kind: 'found' } & TimestampedOffset)
  | { readonly kind: 'none' }
  /** The lookup goes on, and a later call for the same target takes it up. */
  | { readonly kind: 'timed out' }
  /** The log is out of service, or the record may lie in a range that awaits repair. */
  | { readonly kind: 'failed' };

/**
 * One partition's log, as handlers and coordinators see it. End offsets are exclusive.
 * Storage trouble never throws or rejects: it marks the log `failed`, or ranges of it damaged, which its store reports.
 */
export interface LogReader {
  readonly id: LogId;
  /** The first offset that clients may read. */
  readonly startOffset: number;
  /**
   * The first offset on this broker's disk, from which a follower copies. Only whole segments are removed, so it may lie
   * before `startOffset`.
   */
  readonly localStartOffset: number;
  readonly endOffset: number;
  /** Everything below it is committed. It is checkpointed now and then, and retention stays below it. */
  readonly highWatermark: number;
  /** Below it, every transaction has a marker that is below the high watermark. */
  readonly stableOffset: number;
  /** The leader epoch of the last batch, or NO_EPOCH. */
  readonly lastEpoch: number;
  /** On this broker's disk. */
  readonly sizeBytes: number;
  /** A failed log reads nothing and refuses appends, until it is reopened. */
  readonly failed: boolean;
  /** Undefined if it has never held a record. */
  readonly arrivals: ArrivalTimes | undefined;

  /** Reads from the batch that holds `offset`. It never waits, and starts no load. */
  read(offset: number, limits: ReadLimits): ReadResult;
  /** Finds the first record at or after the time. */
  offsetAtTime(target: TimeTarget, timeoutMs: number): Promise<TimeLookupResult>;
  /** For a reader who was given bad bytes: has all of them checked again before they are served. */
  distrustCache(): void;
  /** About how many bytes lie at or after the offset. It may count up to one index interval too many. */
  bytesAfter(offset: number): number;
  /** For a record that has waited this long for its reader. Undefined if retention sets it no limit. */
  retentionOutlook(offset: number, waitedMs: number): RetentionOutlook | undefined;
  /** The greatest epoch here that is at most `epoch` (else `epoch` itself), and where the next one starts or the log ends. */
  endOfEpoch(epoch: number): EpochEnd;
  /** The leader epoch of the batch that holds the offset, or NO_EPOCH. */
  epochAt(offset: number): number;
  /** In the order of ids, from the first above `afterId`. There may be millions, and the log may go on between any two. */
  producers(afterId?: number): Iterable<ProducerState>;
  /** Those with an open transaction. */
  producersInTransaction(): Iterable<ProducerState>;
  producer(id: number): ProducerState | undefined;
}

/** What a replica does to its log in either role. */
interface ReplicatedLog extends LogReader {
  /** Everything below it survives a power cut. */
  readonly flushedOffset: number;

  /** A lower offset is ignored. Only a truncation lowers the high watermark. */
  raiseHighWatermark(offset: number): void;
  /** Raises the start offset, at most to the high watermark. */
  advanceStartOffset(offset: number): void;
  /** Makes durable all that was appended before the call. Calls that overlap share their syncs. */
  flush(): Promise<void>;
}

/** The log of a replica that takes producers' writes, and is copied by followers. */
export interface LeaderLog extends ReplicatedLog {
  /** Below it, tombstones and markers may have expired. A log that ends before it may hold what they undid. */
  readonly expiredOffset: number;
  /** Rises whenever some expire. */
  readonly expiries: number;

  /** Checks a validated batch's sequence, stamps its offset and epoch in place, and writes it. A retry writes nothing. */
  appendAsLeader(batch: Buffer, leaderEpoch: number): OrRefusal<Appended>;
  /** Writes the marker that ends the producer's transaction, unless that or a later one is here already. */
  appendMarker(ending: Ending, leaderEpoch: number): OrRefusal<null>;
  /** For a log that leads although it lacks its first segments. Their records then count as lost. */
  giveUpFirstSegments(): void;
  /** Its replica is in the ISR. */
  noteInSync(): void;
  /** Unless all of the log was read a moment ago, it begins to read it. Ask again until it knows. */
  soundness(): Soundness;
  /** Makes the start offset and the high watermark durable, and removes the segments before the start. */
  checkpoint(): Promise<void>;
}

/** The log of a replica that copies its leader's. */
export interface FollowerLog extends ReplicatedLog {
  /** Where the first transaction begins that has no marker below the high watermark, or Infinity. */
  readonly firstUnstableOffset: number;
  /** Files are gone that retention did not remove, so any whole log is better. A reset clears it. */
  readonly lacksFirstSegments: boolean;
  /** A truncation or reset is not yet durable. Appends are refused meanwhile. */
  readonly truncating: boolean;

  /** Checks CRCs and continuity, and writes whole batches up to the first whose epoch exceeds `maxEpoch`. */
  appendAsFollower(batches: Buffer, maxEpoch: number): OrRefusal<null>;
  /** Drops every batch that reaches past the offset. That shows at once, and is durable when the promise resolves. */
  truncateTo(offset: number): Promise<void>;
  /** Empties the log and starts it at the offset, in the same manner, with what producers had written before that. */
  resetTo(offset: number, producers?: StoredProducers): Promise<void>;
}

/** What keeps a log configured and sound, whatever its replica's role. */
export interface MaintainedLog {
  /** Readers wait at these until they are repaired. */
  readonly damagedRanges: readonly OffsetRange[];
  /** Also for damage before the start offset, which a follower may yet have to copy. */
  readonly needsRepair: boolean;

  configure(config: LogConfig): void;
  /** No leader has had a later epoch. A log that holds one is damaged: it fails, and awaits a repair once reopened. */
  expectEpochsUpTo(epoch: number): void;
  /** What this log has of a range that is damaged on another replica. */
  copy(question: CopyQuestion): Promise<CopyAnswer>;
  /** Takes another replica's encoded times of arrival for the offsets before its high watermark. */
  adoptArrivals(encoded: readonly number[], highWatermark: number): void;
  /** Replaces damaged ranges as far as the source's verdicts allow. One call at a time. */
  repair(source: CopySource): Promise<void>;
}

/** All of a log, for the replica that owns it and hands out the parts above. */
export interface Log extends LeaderLog, FollowerLog, MaintainedLog {}

/** Whoever gives a store's logs their roles. */
export interface LogOwner {
  /** Called once for each failure, and never from inside a call on the log. */
  onFailure(log: Log, cause: string): void;
  /** Called, in the same manner, when a log in service is found to have damaged ranges. */
  onDamage(log: Log): void;
  /** Whether compaction may now drop tombstones and markers that are old enough. */
  mayExpire(log: Log): boolean;
}

/** All the logs on a broker's volume. */
export interface LogStore {
  /** The broker epoch of the last run, if it stopped cleanly and every log is still as it left it. */
  readonly cleanShutdownEpoch: number | undefined;
  /** False while the volume is nearly full. Appends are refused meanwhile. */
  readonly hasSpace: boolean;
  /** Stands for the read or sync that has been under way for the longest, if any is. */
  readonly oldestDiskCall: object | undefined;
  readonly pace: Pace;
  /** How many damaged ranges were replaced with nothing lost. */
  readonly repairedRanges: number;
  /** Rises whenever a file or a folder is set aside. */
  readonly setAsideCount: number;

  /** Call it once. A log that failed before that is not reported, and shows it by `failed`. */
  attach(owner: LogOwner): void;
  logs(): Iterable<Log>;
  get(topicId: string, partition: number): Log | undefined;
  /** The log of another topic id that has this one's name, if any. */
  namesakeOf(id: LogId): Log | undefined;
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
  /** Whether the store knows, without reading the folder, that it has no `.damaged` file. */
  lacksDamagedFiles(folder: string): boolean;
  /** Deletes one of those, or an `aside+` folder that holds no log. False for any other name, and if it cannot. */
  deleteSetAside(folder: string): Promise<boolean>;
  /** Flushes and closes every log. With an epoch, and no failed log, it marks the shutdown as clean. */
  close(brokerEpoch: number | undefined): Promise<void>;
}
