import { encodeLogEnd } from '../controller-api/session-messages.ts';
import { type Appended, type EpochEnd, type Log, NO_EPOCH } from '../log/log.ts';
import type { PartitionState } from '../metadata/entities/topics.ts';
import { NO_LEADER, replicationFactor } from '../metadata/image.ts';
import { ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { Ending } from '../protocol/records/marker.ts';
import { minInSyncReplicas, type TopicConfig } from '../settings/topic-config.ts';
import type { ReplicationContext } from './context.ts';
import type { FetchTrails } from './fetch-trails.ts';
import { type FlushedReplica, FlushPolicy } from './flush-policy.ts';
import type { FollowingReplica } from './follow.ts';
import { Leadership, type LedReplica } from './leadership.ts';
import type { Cancel, ServedPartition } from './served-partition.ts';

interface Waiter {
  readonly nextOffset: number;
  readonly acks: 'leader' | 'all';
  readonly done: (errorCode: number) => void;
}

/** Where a broker was on leaving the ISR. Every replica has one while a broker is down, so it is a list and no map. */
interface Departure {
  readonly brokerId: number;
  readonly offset: number;
  readonly other: Departure | undefined;
}

const NOTHING_TO_CANCEL: Cancel = () => undefined;

/** This broker's copy of one partition, in whatever role the metadata gives it. */
export class Replica implements ServedPartition, LedReplica, FollowingReplica, FlushedReplica {
  readonly topicId: string;
  readonly partition: number;
  state: PartitionState;
  config: TopicConfig;
  log: Log;
  minIsr = 1;
  leadership: Leadership | undefined;
  readonly trailNumber: number;
  readonly flushPolicy: FlushPolicy;
  readonly #context: ReplicationContext;
  #waiters: Set<Waiter> | undefined;
  #watchers: Set<() => void> | undefined;
  #departures: Departure | undefined;
  #isRemoved = false;

  /** Call `update` next. */
  constructor(context: ReplicationContext, log: Log, state: PartitionState, config: TopicConfig) {
    this.#context = context;
    this.topicId = log.id.topicId;
    this.partition = log.id.partition;
    this.log = log;
    this.state = state;
    this.config = config;
    this.trailNumber = context.fetchTrails.nextNumber();
    this.flushPolicy = new FlushPolicy(context, this);
  }

  get isLeader(): boolean {
    return this.leadership !== undefined;
  }

  get leaderEpoch(): number {
    return this.state.leaderEpoch;
  }

  get highWatermark(): number {
    return this.log.highWatermark;
  }

  get highWatermarkIsCurrent(): boolean {
    return this.log.highWatermark >= (this.leadership?.epochStartOffset ?? 0);
  }

  get lowWatermark(): number {
    const live = this.leadership?.followers.filter(({ id }) => this.#context.image.brokers.get(id)?.fenced === false);
    return Math.min(this.log.startOffset, ...(live ?? []).map(({ startOffset }) => startOffset));
  }

  get countedOffset(): number {
    return this.config['flush.messages'] === 1 ? this.log.flushedOffset : this.log.endOffset;
  }

  get isOffline(): boolean {
    return this.state.offline.includes(this.#context.brokerId);
  }

  /** The broker to fetch from, if there is one and this replica can. */
  get leaderToFollow(): number | undefined {
    const { leader } = this.state;
    const follows = leader !== NO_LEADER && leader !== this.#context.brokerId && !this.#isRemoved;
    return follows && !this.isOffline && !this.log.failed ? leader : undefined;
  }

  update(state: PartitionState, config: TopicConfig): void {
    const before = this.state;
    const isNewEpoch = state.leaderEpoch !== this.state.leaderEpoch;
    this.#departures = this.#departuresIn(state);
    this.state = state;
    this.config = config;
    this.minIsr = minInSyncReplicas(config, replicationFactor(state));
    this.log.configure(config);
    this.log.expectEpochsUpTo(state.leaderEpoch);
    const leads = state.leader === this.#context.brokerId;
    if (isNewEpoch || !leads) this.#endLeadership();
    if (state.isr.includes(this.#context.brokerId) && !this.log.failed) this.log.noteInSync();
    if (leads && !this.log.failed) this.log.giveUpFirstSegments();
    if (leads) this.leadership ??= new Leadership(this.#context, this);
    this.leadership?.onStateChanged();
    this.flushPolicy.apply();
    this.#context.onStateChanged(this, before);
    this.#announce();
    this.#reportToController();
  }

  /** The log has failed, or has been replaced by a recovered one. */
  onLogChanged(log: Log): void {
    this.log = log;
    this.update(this.state, this.config);
  }

  remove(): void {
    this.#isRemoved = true;
    this.#endLeadership();
    this.flushPolicy.stop();
    this.#announce();
  }

  /** Tells a new controller all that is still unanswered. */
  reportAgain(): void {
    const proposal = this.leadership?.proposal;
    if (proposal !== undefined) this.#context.outbox.add('proposeIsr', proposal);
    this.#reportToController();
  }

  check(leaderEpoch: number, needs: 'leader' | 'replica'): number {
    if (this.#isRemoved) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
    if (leaderEpoch >= 0 && leaderEpoch < this.leaderEpoch) return ErrorCode.FENCED_LEADER_EPOCH;
    if (leaderEpoch > this.leaderEpoch) return ErrorCode.UNKNOWN_LEADER_EPOCH;
    // A follower that is out of sync may hold records that its leader does not, or lack some that clients have seen.
    const mayServe = this.isLeader || (needs === 'replica' && this.state.isr.includes(this.#context.brokerId));
    if (!mayServe) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
    return this.log.failed ? ErrorCode.KAFKA_STORAGE_ERROR : ErrorCode.NONE;
  }

  endOfEpoch(epoch: number): EpochEnd | undefined {
    if (this.isLeader && epoch === this.leaderEpoch) return { epoch, endOffset: this.log.endOffset };
    const known = this.isLeader ? this.leaderEpoch : this.log.lastEpoch;
    return epoch > known || epoch === NO_EPOCH ? undefined : this.log.endOfEpoch(epoch);
  }

  append(batch: Buffer, acks: 'leader' | 'all'): OrRefusal<Appended> {
    return this.#lead(acks, batch.length, () => this.log.appendAsLeader(batch, this.leaderEpoch));
  }

  appendMarker(ending: Ending): OrRefusal<null> {
    return this.#lead('all', 0, () => this.log.appendMarker(ending, this.leaderEpoch));
  }

  appendAsFollower(batches: Buffer): ReturnType<Log['appendAsFollower']> {
    const { diskDelays } = this.#context;
    diskDelays.beginAppend();
    const appended = this.log.appendAsFollower(batches, this.leaderEpoch);
    diskDelays.endAppend(batches.length);
    return appended;
  }

  whenAcknowledged(nextOffset: number, acks: 'leader' | 'all', done: (errorCode: number) => void): Cancel {
    const waiter = { nextOffset, acks, done };
    const errorCode = this.#verdictOn(waiter);
    if (errorCode !== undefined) {
      done(errorCode);
      return NOTHING_TO_CANCEL;
    }
    this.#waiters ??= new Set();
    this.#waiters.add(waiter);
    return () => void this.#waiters?.delete(waiter);
  }

  noteFetched(bytes: number): void {
    this.#context.meters.noteFetched(this, bytes);
  }

  get fetchTrails(): FetchTrails {
    return this.#context.fetchTrails;
  }

  deleteRecordsBefore(offset: number): Promise<void> {
    this.log.advanceStartOffset(offset);
    for (const { feed } of this.leadership?.followers ?? []) feed?.onWatermarks();
    return this.log.checkpoint();
  }

  watch(changed: () => void): Cancel {
    this.#watchers ??= new Set();
    this.#watchers.add(changed);
    return () => void this.#watchers?.delete(changed);
  }

  /** Where a broker that is out of sync was on leaving the ISR, if this replica saw that. */
  leftIsrAt(brokerId: number): number | undefined {
    let departure = this.#departures;
    while (departure !== undefined && departure.brokerId !== brokerId) departure = departure.other;
    return departure?.offset;
  }

  onWatermarksRaised(): void {
    this.#announce();
  }

  onFlushed(): void {
    this.leadership?.raiseHighWatermark();
    this.#context.onCountedOffsetRaised(this);
    this.#settleWaiters();
  }

  #lead<Value>(acks: 'leader' | 'all', bytes: number, write: () => OrRefusal<Value>): OrRefusal<Value> {
    const { leadership, log, state, minIsr } = this;
    if (leadership === undefined) return refuse(ErrorCode.NOT_LEADER_OR_FOLLOWER, 'This broker is not the leader.');
    if (leadership.isCutOff)
      return refuse(ErrorCode.NOT_LEADER_OR_FOLLOWER, 'This broker is cut off from its cluster.');
    if (acks === 'all' && state.isr.length < minIsr) {
      const message = `${state.isr.length} replicas are in sync, and min.insync.replicas is ${minIsr}.`;
      return refuse(ErrorCode.NOT_ENOUGH_REPLICAS, message);
    }
    const { endOffset } = log;
    this.#context.diskDelays.beginAppend();
    const appended = write();
    this.#context.diskDelays.endAppend(bytes);
    if (log.endOffset === endOffset) return appended;
    this.#context.meters.noteWritten(this, bytes);
    // Otherwise a partition that takes in more than the throttle lets out could never be moved.
    for (const id of state.adding) if (!state.isr.includes(id)) this.#context.throttles.moves.grant(bytes);
    this.flushPolicy.apply();
    leadership.onAppended(endOffset);
    return appended;
  }

  /**
   * The departures in the next state. A broker that leaves the ISR holds about what is committed then.
   * Followers note that too, so that one which comes to lead knows how far behind a dead broker is.
   */
  #departuresIn(next: PartitionState): Departure | undefined {
    if (next.isr.length === next.replicas.length) return undefined;
    const { isr } = this.state;
    // The watermark of a replica that is itself out of sync says nothing of others.
    const watermark = isr.includes(this.#context.brokerId) ? this.log.highWatermark : undefined;
    let departures: Departure | undefined;
    for (const brokerId of next.replicas) {
      if (next.isr.includes(brokerId)) continue;
      const offset = isr.includes(brokerId) ? watermark : this.leftIsrAt(brokerId);
      if (offset !== undefined) departures = { brokerId, offset, other: departures };
    }
    return departures;
  }

  #endLeadership(): void {
    this.leadership?.end();
    this.leadership = undefined;
  }

  #verdictOn({ nextOffset, acks }: Waiter): number | undefined {
    // As a follower it may truncate the write, and then reach the same offset with other records.
    if (!this.isLeader) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
    if (this.log.failed) return ErrorCode.KAFKA_STORAGE_ERROR;
    if (nextOffset <= (acks === 'all' ? this.log.highWatermark : this.countedOffset)) return ErrorCode.NONE;
    const isStuck = acks === 'all' && this.state.isr.length < this.minIsr;
    return isStuck ? ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND : undefined;
  }

  #settleWaiters(): void {
    for (const waiter of this.#waiters ?? []) {
      const errorCode = this.#verdictOn(waiter);
      if (errorCode === undefined) continue;
      this.#waiters?.delete(waiter);
      waiter.done(errorCode);
    }
  }

  /** Tells those who wait for the replica. If that is put off, it still happens before any input is read. */
  #announce(): void {
    if (this.#waiters === undefined && this.#watchers === undefined) return;
    if (this.#context.isLookingUp) return void Promise.resolve(this).then(Replica.#announceNow);
    Replica.#announceNow(this);
  }

  static #announceNow(replica: Replica): void {
    replica.#settleWaiters();
    for (const changed of replica.#watchers ?? []) changed();
  }

  #reportToController(): void {
    const { topicId, partition, log, state, isOffline } = this;
    const { outbox } = this.#context;
    if (log.failed !== isOffline) outbox.add('replicaHealth', { topicId, partition, failed: log.failed });
    if (state.leader !== NO_LEADER || log.failed || isOffline) return;
    const { lastEpoch, endOffset, lacksFirstSegments } = log;
    const { partitionEpoch } = state;
    outbox.add(
      'logEnds',
      encodeLogEnd({ topicId, partition, partitionEpoch, lastEpoch, endOffset, lacksFirstSegments }),
    );
  }
}
