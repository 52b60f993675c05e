import type { AdmittedProducer, Journal } from '../coordination/journal.ts';
import type { CoordinatorContext } from '../coordination/role.ts';
import { ENTRY_BYTES, type StateBudget } from '../coordination/state-budget.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { CommitClaim } from './claims.ts';
import { failedJoin, type JoinAnswer, type JoinRequest } from './classic/contract.ts';
import { offsetBytes } from './committed-offsets.ts';
import { Epoch, type HeartbeatAnswer, type HeartbeatRequest } from './consumer/contract.ts';
import { expiryOf, topicOfOffset } from './expiry.ts';
import { Group } from './group.ts';
import type { GroupLoader } from './group-kind.ts';
import type { GroupMembership } from './group-membership.ts';
import { GROUP_TYPES, type GroupType, kindOf, type MembershipRecord } from './kinds.ts';
import type { OffsetRecord } from './offset-records.ts';
import { PendingOffsets } from './pending-offsets.ts';
import type { StateRecord } from './records.ts';
import { ScanQueue } from './scan-queue.ts';
import { type GroupServices, OUT_OF_MEMORY } from './services.ts';

type Loader = GroupLoader<GroupMembership<GroupType>, MembershipRecord>;
type TableContext = Pick<CoordinatorContext, 'host' | 'config' | 'image'>;

export interface TableJournal extends Pick<Journal, 'acknowledged' | 'maxBatchBytes' | 'endOffset'> {
  append(records: readonly StateRecord[], producer?: AdmittedProducer): number;
}

const TOMBSTONES_PER_BATCH = 500;
const NO_SUCH_GROUP = refuse(ErrorCode.GROUP_ID_NOT_FOUND, 'There is no such group.');

function groupBytes(groupId: string): number {
  return 8 * ENTRY_BYTES + groupId.length;
}

/**
 * The groups of one partition of __consumer_offsets.
 *
 * A commit that was answered is never lost, and never made by a member that the group has fenced. The membership's
 * check, the append and the change in memory happen in one turn, so no rebalance comes between them, and the offsets
 * are always what the log adds up to. The log may be ahead of what is replicated, so whoever tells a client of an offset or
 * a deletion first waits for the journal's acknowledgement. The offsets of a transaction are kept aside until its
 * marker is appended. Of two commits of one partition, the later in the log wins, here as in a table that is loaded.
 */
export class GroupTable {
  readonly pending: PendingOffsets;
  readonly #context: TableContext;
  readonly #journal: TableJournal;
  readonly #services: GroupServices;
  readonly #groups = new Map<string, Group>();
  /** By type, and then by group. Until all records are read, there is no telling which type a group has ended up as. */
  readonly #loaders = new Map<GroupType, Map<string, Loader>>();

  constructor(context: TableContext, journal: TableJournal, budget: StateBudget) {
    this.#context = context;
    this.#journal = journal;
    this.pending = new PendingOffsets(budget);
    this.#services = {
      host: context.host,
      config: context.config,
      budget,
      journal,
      scans: new ScanQueue(context.host.clock),
      image: () => context.image,
    };
  }

  get groups(): ReadonlyMap<string, Group> {
    return this.#groups;
  }

  /** For records from the log, in any order of their keys. Call `start` after the last. */
  replay(record: StateRecord): void {
    const { groupId } = record;
    if (record.kind === 'offset') {
      this.#apply(record);
      if (this.#groups.get(groupId)?.offsets.byTopic.size === 0) this.#forget(groupId);
      return;
    }
    const loaders = this.#loaders.get(record.kind) ?? new Map<string, Loader>();
    this.#loaders.set(record.kind, loaders);
    const loader = loaders.get(groupId) ?? kindOf(record.kind).newLoader(groupId, this.#services);
    loader.apply(record);
    if (loader.isBlank) loaders.delete(groupId);
    else loaders.set(groupId, loader);
  }

  start(): void {
    for (const type of GROUP_TYPES) {
      for (const [groupId, loader] of this.#loaders.get(type) ?? []) {
        const group = this.#groups.get(groupId) ?? this.#create(groupId);
        group.become(loader.finish(group));
      }
    }
    this.#loaders.clear();
    for (const { membership } of this.#groups.values()) membership.start();
    this.removeOffsetsOfDeletedTopics();
  }

  stop(): void {
    for (const { membership } of this.#groups.values()) membership.stop();
  }

  async classicJoin(groupId: string, request: JoinRequest): Promise<JoinAnswer> {
    const known = this.#groups.get(groupId);
    if (known !== undefined) return known.classicJoin(request);
    if (request.memberId !== '') return failedJoin(ErrorCode.UNKNOWN_MEMBER_ID, request.memberId);
    if (!this.#services.budget.admits(groupBytes(groupId))) return failedJoin(ErrorCode.GROUP_MAX_SIZE_REACHED, '');
    return this.#create(groupId).classicJoin(request);
  }

  consumerHeartbeat(groupId: string, request: HeartbeatRequest): OrRefusal<HeartbeatAnswer> {
    const known = this.#groups.get(groupId);
    if (known !== undefined) return known.consumerHeartbeat(request);
    return request.epoch === Epoch.joins
      ? this.createFor(groupId, (group) => group.consumerHeartbeat(request))
      : NO_SUCH_GROUP;
  }

  /** Makes a missing group for its first member. `admit` converts it to its own kind. A refusal leaves no group. */
  createFor<Answer>(groupId: string, admit: (group: Group) => OrRefusal<Answer>): OrRefusal<Answer> {
    if (!this.#services.budget.admits(groupBytes(groupId))) return OUT_OF_MEMORY;
    const group = this.#create(groupId);
    const blank = group.membership;
    const answer = admit(group);
    if (group.membership === blank) this.#forget(groupId);
    // A deletion would take with it the offsets that an open transaction is about to commit.
    else if (!answer.ok && this.pending.ofGroup(groupId).length === 0) this.deleteGroup(groupId);
    return answer;
  }

  /**
   * Commits all of the offsets or none. A claim with no generation needs no group, and makes one.
   * With a producer, they wait for its transaction's marker.
   */
  commit(groupId: string, claim: CommitClaim, records: readonly OffsetRecord[], producer?: AdmittedProducer): number {
    const known = this.#groups.get(groupId);
    if (known === undefined && claim.generation >= 0) return ErrorCode.GROUP_ID_NOT_FOUND;
    const errorCode = known?.membership.admitCommit(claim, producer !== undefined, records) ?? ErrorCode.NONE;
    if (errorCode !== ErrorCode.NONE || records.length === 0) return errorCode;

    let growthBytes = known === undefined ? groupBytes(groupId) : 0;
    let batchBytes = 0;
    for (const record of records) {
      // A request may name a partition twice, so what one record frees must not pay for another.
      growthBytes += Math.max(0, known && !producer ? known.offsets.growthBytes(record) : offsetBytes(record));
      batchBytes += offsetBytes(record) - ENTRY_BYTES / 2;
    }
    const fits = batchBytes <= this.#journal.maxBatchBytes && this.#services.budget.admits(growthBytes);
    return fits ? this.#write(records, producer) : ErrorCode.INVALID_COMMIT_OFFSET_SIZE;
  }

  /** Call it as the transaction's marker is appended. */
  endTransaction(producerId: number, commits: boolean): void {
    const taken = this.pending.take(producerId);
    if (commits) for (const { record, logOffset } of taken) this.#apply(record, logOffset);
  }

  /** Gives the topics whose offsets stay, because members consume them. */
  deleteOffsets(groupId: string, partitions: ReadonlyMap<string, ReadonlySet<number>>): OrRefusal<Set<string>> {
    const group = this.#groups.get(groupId);
    if (group === undefined) return NO_SUCH_GROUP;
    const { membership, offsets } = group;
    if (membership.state !== 'Empty' && membership.protocolType !== 'consumer') {
      return refuse(ErrorCode.NON_EMPTY_GROUP, 'The group has members, and they are no consumers.');
    }
    const consumed = membership.consumedTopics();
    const kept = new Set([...partitions.keys()].filter((topic) => consumed?.has(topic) ?? true));
    const errorCode = this.#writeTombstones(
      offsets.tombstones((topic, _, partition) => !kept.has(topic) && partitions.get(topic)?.has(partition) === true),
    );
    return errorCode === ErrorCode.NONE ? accept(kept) : refuse(errorCode, 'The deletion could not be written.');
  }

  deleteGroup(groupId: string): number {
    const group = this.#groups.get(groupId);
    if (group === undefined) return ErrorCode.GROUP_ID_NOT_FOUND;
    if (group.membership.state !== 'Empty') return ErrorCode.NON_EMPTY_GROUP;
    const pending = this.pending.ofGroup(groupId).map((record) => ({ ...record, value: null }));
    let errorCode = this.#writeTombstones([...group.offsets.tombstones(() => true), ...pending]);
    if (errorCode === ErrorCode.NONE) errorCode = group.membership.erase();
    if (errorCode === ErrorCode.NONE) this.#forget(groupId);
    return errorCode;
  }

  /** What cannot be written now is found again the next time. */
  removeExpired(): void {
    const { host, config } = this.#context;
    const retentionMs = config['offsets.retention.minutes'] * 60_000;
    this.removeOffsetsOfDeletedTopics();
    for (const [groupId, { membership, offsets }] of this.#groups) {
      this.#expire(offsets.tombstones(expiryOf(membership, retentionMs, host.clock)));
      const isEmpty = offsets.byTopic.size === 0 && this.pending.ofGroup(groupId).length === 0;
      if (isEmpty && membership.isAbandoned) this.deleteGroup(groupId);
    }
  }

  removeOffsetsOfDeletedTopics(): void {
    const { image } = this.#context;
    for (const { offsets } of this.#groups.values()) {
      this.#expire(offsets.tombstones((topic, committed) => !topicOfOffset(image, topic, committed)));
    }
  }

  /** A tombstone would also drop the offset that an open transaction is about to commit. */
  #expire(tombstones: readonly OffsetRecord[]): void {
    this.#writeTombstones(tombstones.filter((record) => !this.pending.has(record)));
  }

  #writeTombstones(records: readonly OffsetRecord[]): number {
    for (let start = 0; start < records.length; start += TOMBSTONES_PER_BATCH) {
      const errorCode = this.#write(records.slice(start, start + TOMBSTONES_PER_BATCH));
      if (errorCode !== ErrorCode.NONE) return errorCode;
    }
    return ErrorCode.NONE;
  }

  #write(records: readonly OffsetRecord[], producer?: AdmittedProducer): number {
    const logOffset = this.#journal.endOffset;
    const errorCode = this.#journal.append(records, producer);
    if (errorCode !== ErrorCode.NONE) return errorCode;
    for (const record of records) {
      if (producer === undefined) this.#apply(record);
      else this.pending.add(producer.producerId, record, logOffset);
    }
    return ErrorCode.NONE;
  }

  /** Unless its place in the log is given, it follows all that is pending. */
  #apply(record: OffsetRecord, logOffset = Number.POSITIVE_INFINITY): void {
    this.pending.supersede(record, logOffset);
    (this.#groups.get(record.groupId) ?? this.#create(record.groupId)).offsets.apply(record);
  }

  #create(groupId: string): Group {
    const group = new Group(groupId, this.#services);
    this.#services.budget.usedBytes += groupBytes(groupId);
    this.#groups.set(groupId, group);
    return group;
  }

  #forget(groupId: string): void {
    this.#groups.get(groupId)?.membership.stop();
    this.#groups.delete(groupId);
    this.#services.budget.usedBytes -= groupBytes(groupId);
  }
}
