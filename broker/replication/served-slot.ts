import type { FileSlice } from '../host/disk.ts';
import { type ColdRead, type LeaderLog, NO_EPOCH } from '../log/log.ts';
import { copiesAsIfInSync } from '../metadata/held-out.ts';
import type { PartitionId } from '../metadata/image.ts';
import type { ReplicationContext } from './context.ts';
import type { CloseCause, Position, SlotAnswer, SlotOpening } from './fetch-protocol.ts';
import type { FollowerFeed, FollowerProgress } from './follower-progress.ts';
import type { Leadership, LedReplica } from './leadership.ts';
import type { Replica } from './replica.ts';
import type { Throttle } from './throttle.ts';

/** A slot whose load has not ended looks at the log again after this long: retention or compaction may have moved on. */
const LOAD_WAIT_MS = 1000;

export interface SlotOwner {
  readonly brokerId: number;
  readonly incarnation: string;
  /** The slot has records to send, or an answer that ends it. */
  onReady(slot: ServedSlot): void;
  onWatermarks(slot: ServedSlot): void;
  onEnded(slot: ServedSlot): void;
}

/** A follower's fetch of one partition in one leader epoch, on the leader. */
export class ServedSlot implements FollowerFeed {
  readonly id: number;
  readonly #context: ReplicationContext;
  readonly #owner: SlotOwner;
  /** Until it is bound. */
  #opening: SlotOpening | undefined;
  /** Where the follower's log ends. */
  #offset: number;
  #isPaused: boolean;
  #bound: { replica: LedReplica; leadership: Leadership; progress: FollowerProgress } | undefined;
  #verdict: SlotAnswer<FileSlice> | undefined;
  #isLoading = false;

  constructor(context: ReplicationContext, owner: SlotOwner, id: number, opening: SlotOpening) {
    this.#context = context;
    this.#owner = owner;
    this.id = id;
    this.#opening = opening;
    this.#offset = opening.offset;
    this.#isPaused = opening.paused;
  }

  get incarnation(): string {
    return this.#owner.incarnation;
  }

  /** A throttle that an administrator has put on the replica goes before the one for all moves. */
  get throttle(): Throttle | undefined {
    const replica = this.#bound?.replica;
    if (replica === undefined || copiesAsIfInSync(this.#context.image, replica.state, this.#owner.brokerId))
      return undefined;
    const { throttles, brokerId } = this.#context;
    const { config, partition, state } = replica;
    if (config['leader.replication.throttled.replicas'].has(partition, brokerId)) return throttles.leader;
    return state.adding.includes(this.#owner.brokerId) ? throttles.moves : undefined;
  }

  get isOutOfSync(): boolean {
    return this.#bound?.replica.state.isr.includes(this.#owner.brokerId) !== true;
  }

  /** Whether the follower is out of sync by more than this, while the partition can do without it. */
  isBehindBy(bytes: number): boolean {
    const replica = this.#bound?.replica;
    if (replica === undefined || copiesAsIfInSync(this.#context.image, replica.state, this.#owner.brokerId))
      return false;
    return replica.state.isr.length >= replica.minIsr && replica.log.bytesAfter(this.#offset) > bytes;
  }

  /** False while this broker does not lead in the slot's epoch. The follower may just have heard of it first. */
  bind(findReplica: (id: PartitionId) => Replica | undefined): boolean {
    const opening = this.#opening;
    if (opening === undefined) throw new Error(`slot ${this.id} is bound twice`);
    const replica = findReplica(opening);
    const leadership = replica?.leadership;
    const progress = leadership?.follower(this.#owner.brokerId);
    if (replica?.leaderEpoch !== opening.leaderEpoch || !leadership || !progress || replica.log.failed) return false;
    const { log } = replica;
    const { lastEpoch, offset } = opening;
    this.#opening = undefined;
    const end = lastEpoch === NO_EPOCH ? { epoch: NO_EPOCH, endOffset: log.endOffset } : log.endOfEpoch(lastEpoch);
    if (end.epoch < lastEpoch || end.endOffset < offset) this.#verdict = { kind: 'diverged', slot: this.id, ...end };
    else if (!progress.hasAgreedIn(this.incarnation) && mustStartOver(replica, progress.id, opening))
      this.#verdict = { kind: 'behind', slot: this.id, localStartOffset: log.localStartOffset };
    else {
      progress.feed?.onEnded();
      progress.feed = this;
      progress.forgetOtherRuns(this.incarnation);
      this.#bound = { replica, leadership, progress };
      leadership.onPosition(progress, opening);
      if (log.highWatermark > 0) this.#owner.onWatermarks(this);
    }
    this.onRecords();
    return true;
  }

  move(position: Position): void {
    if (this.#opening !== undefined) this.#opening = { ...this.#opening, ...position };
    this.#offset = position.offset;
    this.#isPaused = position.paused;
    this.#bound?.leadership.onPosition(this.#bound.progress, position);
    this.onRecords();
  }

  close(cause: CloseCause): void {
    if (this.#bound === undefined) return;
    const { replica, leadership, progress } = this.#bound;
    this.#bound = undefined;
    progress.feed = undefined;
    progress.isFull = cause === 'full';
    progress.hasRunOutOfSpace ||= progress.isFull;
    if (cause === 'corrupt') replica.log.distrustCache();
    // A member of the ISR stays one until it is silent or lags, which the recurring review notices.
    if (progress.isFull || !replica.state.isr.includes(progress.id)) leadership.review();
  }

  /** Undefined if there is nothing to send: the slot says when there is. After `not now`, ask again with the next turn. */
  read(maxBytes: number, atLeastOneBatch: boolean): SlotAnswer<FileSlice> | 'not now' | undefined {
    if (this.#bound === undefined) return this.#verdict;
    const { replica, progress } = this.#bound;
    const { log } = replica;
    const offset = this.#offset;
    if (this.#isPaused || offset >= log.endOffset || log.failed) return undefined;
    if (offset === log.localStartOffset && !replica.state.isr.includes(progress.id))
      progress.expiriesAtCopyStart = log.expiries;
    const mustCopyAnew = mayHaveMissedExpiry(log, offset, progress);
    // What the follower is about to drop may be the only sound copy of something.
    if (mustCopyAnew && log.soundness() !== 'sound') return 'not now';
    if (mustCopyAnew || offset < log.localStartOffset)
      return { kind: 'behind', slot: this.id, localStartOffset: log.localStartOffset };
    const read = log.read(offset, { endOffset: log.endOffset, maxBytes, atLeastOneBatch, everyBatch: true });
    if (read.kind === 'none') return 'not now';
    if (read.kind === 'cold') this.#awaitLoad(read);
    if (read.kind !== 'ready') return undefined;
    progress.noteSent(log.endOffset, this.#context.host.clock.nowMs());
    return this.answer(read.slice);
  }

  answer(records?: FileSlice): SlotAnswer<FileSlice> | undefined {
    const log = this.#bound?.replica.log;
    if (log === undefined) return undefined;
    const { highWatermark, startOffset } = log;
    return { kind: 'records', slot: this.id, offset: this.#offset, highWatermark, startOffset, records };
  }

  onRecords(): void {
    const isBehind = this.#bound !== undefined && this.#offset < this.#bound.replica.log.endOffset;
    if (this.#verdict !== undefined || (isBehind && !this.#isLoading)) this.#owner.onReady(this);
  }

  onWatermarks(): void {
    this.#owner.onWatermarks(this);
  }

  onEnded(): void {
    this.#bound = undefined;
    this.#owner.onEnded(this);
  }

  /** The link serves its other slots meanwhile. */
  #awaitLoad(read: ColdRead): void {
    this.#isLoading = true;
    const load = read.load();
    void load.endsWithin(LOAD_WAIT_MS).then(() => {
      this.#isLoading = false;
      this.onRecords();
    });
  }
}

/** Whether epochs cannot show that the follower's log is a prefix of this one. One that may be elected has agreed on all that is committed. */
function mustStartOver({ log, state }: LedReplica, followerId: number, { lastEpoch, offset }: SlotOpening): boolean {
  if ([state.isr, state.elr, state.remembered].some((ids) => ids.includes(followerId))) return false;
  // It is empty, and another leader has started it beyond records that this one keeps.
  if (lastEpoch === NO_EPOCH) return offset > Math.max(log.startOffset, log.localStartOffset);
  return offset <= log.localStartOffset && log.epochAt(offset - 1) === NO_EPOCH;
}

/**
 * A follower whose log ends at the offset will never see the tombstones and markers that have expired beyond it, and
 * would keep what they undid. That does no harm only if it has copied all it holds from this log, since they expired.
 */
function mayHaveMissedExpiry(log: LeaderLog, offset: number, follower: FollowerProgress): boolean {
  return offset > log.localStartOffset && offset < log.expiredOffset && follower.expiriesAtCopyStart !== log.expiries;
}
