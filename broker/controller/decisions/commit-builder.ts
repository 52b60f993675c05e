import type { ControllerEvent, ElectionKind, ShrinkReason } from '../../controller-api/events.ts';
import { topicConfigOf } from '../../metadata/configs.ts';
import { tombstoneKey } from '../../metadata/entities/tombstones.ts';
import {
  type ClusterImage,
  isActive,
  type Layout,
  NO_LEADER,
  type PartitionId,
  type PartitionState,
  partitionOf,
  replicationFactor,
  type TopicState,
} from '../../metadata/image.ts';
import { ImageBuilder } from '../../metadata/image-builder.ts';
import { byPreference, isReassigning } from '../../metadata/layout.ts';
import type { MetadataRecord } from '../../metadata/records.ts';
import { minInSyncReplicas, type TopicConfig } from '../../settings/topic-config.ts';
import { type ElectionVerdict, electLeader } from './elect-leader.ts';
import { type Ids, sameIds, union, without } from './id-lists.ts';
import { withIsr, withReplicas } from './isr-changes.ts';
import { LogEnds } from './log-ends.ts';

const LISTS = ['replicas', 'adding', 'removing', 'isr', 'elr', 'remembered', 'offline'] as const;

export interface Revision {
  /** Why a replica left the ISR. */
  readonly reasonFor?: (brokerId: number) => ShrinkReason | undefined;
  /** How the revised state's leader was chosen, if it is a new one. */
  readonly election?: ElectionKind;
  /** An administrator has ordered an unclean election. */
  readonly unclean?: boolean;
  /** Raises the partition epoch even if nothing else changes. */
  readonly answers?: boolean;
}

/** The next commit, in the making. Decisions add to it, and each sees what those before it decided. */
export class CommitBuilder {
  readonly imageBuilder: ImageBuilder;
  readonly events: ControllerEvent[] = [];
  /** Partitions that got a leader who may lack acknowledged writes. */
  readonly uncleanlyElected: PartitionId[] = [];
  readonly version: number;
  readonly #logEnds: LogEnds;
  readonly #earlierUncleanElections: number;
  readonly #tombstones = new Map<string, { brokerId: number; topicId: string; partitions: Set<number> }>();

  constructor(base: ClusterImage, logEnds = new LogEnds(), version = base.version + 1) {
    this.imageBuilder = new ImageBuilder(base);
    this.version = version;
    this.#logEnds = logEnds;
    this.#earlierUncleanElections = base.layout.uncleanElections ?? 0;
  }

  get image(): ClusterImage {
    return this.imageBuilder.image;
  }

  minIsrOf(id: PartitionId, state: PartitionState): number {
    return minInSyncReplicas(this.configOf(id.topicId), replicationFactor(state));
  }

  configOf(topicId: string): TopicConfig {
    const topic = this.image.topics.get(topicId);
    if (topic === undefined) throw new Error(`there is no topic ${topicId}`);
    return topicConfigOf(this.image, topic);
  }

  canLead(state: PartitionState, brokerId: number): boolean {
    return isActive(this.image.brokers.get(brokerId)) && !state.offline.includes(brokerId);
  }

  *partitions(): Iterable<[PartitionId, PartitionState]> {
    for (const { id: topicId, partitions } of [...this.image.topics.values()]) {
      for (const [partition, state] of partitions.entries()) yield [{ topicId, partition }, state];
    }
  }

  election(id: PartitionId, state: PartitionState, ordersUnclean = false): ElectionVerdict {
    const inOrder = { ...state, replicas: byPreference(this.image, state.replicas) };
    return electLeader(inOrder, {
      canLead: (brokerId) => this.canLead(state, brokerId),
      logEndOf: (brokerId) => this.#logEnds.find(this.image, id, brokerId),
      allowsUnclean: ordersUnclean || this.configOf(id.topicId)['unclean.leader.election.enable'],
    });
  }

  /** Gives the partition the wanted state, and all that follows from it: a leader, a finished reassignment, epochs. */
  revise(id: PartitionId, wanted: PartitionState, revision: Revision = {}): void {
    const before = partitionOf(this.image, id);
    if (before === undefined) throw new Error(`there is no partition ${id.partition} of topic ${id.topicId}`);
    let kind = revision.election;
    const withLeader = (state: PartitionState): PartitionState => {
      if (state.isr.includes(state.leader)) {
        const leader = this.#reliefFor(state);
        if (leader === undefined) return state;
        kind ??= 'isr';
        return { ...state, leader };
      }
      const verdict = this.election(id, state, revision.unclean);
      if (!verdict.elected) return { ...state, leader: NO_LEADER };
      if (kind === undefined || verdict.kind !== 'isr') kind = verdict.kind;
      if (verdict.kind === 'isr') return { ...state, leader: verdict.leader };
      // The eligible replicas do not hold what an uncleanly elected leader will call committed.
      const elr = verdict.kind === 'unclean' ? [] : state.elr;
      return withIsr({ ...state, elr, leader: verdict.leader }, [verdict.leader], this.minIsrOf(id, state));
    };
    const after = withLeader(this.#withReassignmentDone(id, withLeader(wanted)));
    const changed = after.leader !== before.leader || LISTS.some((list) => !sameIds(before[list], after[list]));
    if (changed || revision.answers) this.#record(id, before, after, kind, revision);
  }

  setLayout(layout: Layout): void {
    if (JSON.stringify(layout) !== JSON.stringify(this.image.layout)) this.imageBuilder.add({ type: 'layout', layout });
  }

  setGoal(topic: TopicState, goal: Pick<TopicState, 'wantedReplicas' | 'leaderZones'>): void {
    const { wantedReplicas } = goal;
    const leaderZones = goal.leaderZones?.length ? goal.leaderZones : undefined;
    if (wantedReplicas === topic.wantedReplicas && leaderZones?.join() === topic.leaderZones?.join()) return;
    this.imageBuilder.add({ type: 'topicGoal', id: topic.id, wantedReplicas, leaderZones });
  }

  /** Orders the broker to delete its logs of these partitions, or withdraws that order. */
  setTombstones(brokerId: number, topicId: string, partitions: Ids, ordered: boolean): void {
    const key = tombstoneKey(brokerId, topicId);
    const tombstone = this.#tombstones.get(key) ?? {
      brokerId,
      topicId,
      partitions: new Set(this.image.tombstones.get(key)?.partitions),
    };
    this.#tombstones.set(key, tombstone);
    for (const partition of partitions) tombstone.partitions[ordered ? 'add' : 'delete'](partition);
  }

  /** The commit's records. Tombstones come last, each once, however many decisions touched it. */
  finish(): readonly MetadataRecord[] {
    if (this.uncleanlyElected.length > 0) {
      const uncleanElections = this.#earlierUncleanElections + this.uncleanlyElected.length;
      this.setLayout({ ...this.image.layout, uncleanElections });
    }
    for (const [key, { brokerId, topicId, partitions }] of this.#tombstones) {
      const tombstone = { brokerId, topicId, partitions: [...partitions] };
      const isSame = sameIds(tombstone.partitions, this.image.tombstones.get(key)?.partitions ?? []);
      if (!isSame) this.imageBuilder.add({ type: 'tombstone', tombstone });
    }
    this.#tombstones.clear();
    return this.imageBuilder.records;
  }

  /** The in-sync replica that takes over from a demoted leader. */
  #reliefFor(state: PartitionState): number | undefined {
    const { demoted } = this.image.layout;
    if (!demoted.includes(state.leader)) return undefined;
    return state.replicas.find((id) => state.isr.includes(id) && !demoted.includes(id) && this.canLead(state, id));
  }

  #withReassignmentDone(id: PartitionId, state: PartitionState): PartitionState {
    const { replicas, adding, removing, isr } = state;
    if (!isReassigning(state) || state.leader === NO_LEADER) return state;
    const target = without(replicas, removing);
    const required = target.length < replicationFactor(state) ? target : without(adding, removing);
    const done = withReplicas(state, target);
    const minIsr = this.minIsrOf(id, done);
    if (without(required, isr).length > 0 || done.isr.length < minIsr) return state;
    return withIsr(done, done.isr, minIsr);
  }

  #record(
    id: PartitionId,
    before: PartitionState,
    after: PartitionState,
    kind: ElectionKind | undefined,
    { reasonFor }: Revision,
  ): void {
    const dropped = without(before.replicas, after.replicas);
    // A new epoch voids all that the leader knows of its followers, so also of one whose log has failed.
    const wentOffline = without(after.offline, before.offline).length > 0;
    const isNewEpoch = kind !== undefined || after.leader !== before.leader || dropped.length > 0 || wentOffline;
    const leaderEpoch = before.leaderEpoch + (isNewEpoch ? 1 : 0);
    this.imageBuilder.setPartition(id, { ...after, leaderEpoch, partitionEpoch: before.partitionEpoch + 1 });
    for (const brokerId of dropped) this.setTombstones(brokerId, id.topicId, [id.partition], true);
    for (const brokerId of without(after.replicas, before.replicas)) {
      this.setTombstones(brokerId, id.topicId, [id.partition], false);
    }

    for (const follower of without(before.isr, after.isr)) {
      this.events.push({ type: 'isrShrink', follower, reason: reasonFor?.(follower) ?? 'reassigned' });
    }
    for (const follower of without(after.isr, union(before.isr, [after.leader]))) {
      this.events.push({ type: 'isrExpand', follower });
    }
    if (kind !== undefined && after.leader !== NO_LEADER) this.events.push({ type: 'election', kind });
    if (kind === 'unclean') this.uncleanlyElected.push(id);
  }
}
