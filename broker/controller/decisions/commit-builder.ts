import type { ControllerEvent, ShrinkReason } from '../../controller-api/events.ts';
import type { LogEnd } from '../../controller-api/session-messages.ts';
import { topicConfigOf } from '../../metadata/configs.ts';
import { tombstoneKey } from '../../metadata/entities/tombstones.ts';
import type { PartitionState, TopicState } from '../../metadata/entities/topics.ts';
import { type Ids, sameIds, union, without } from '../../metadata/id-lists.ts';
import {
  type ClusterImage,
  type Layout,
  type PartitionId,
  partitionOf,
  replicationFactor,
} from '../../metadata/image.ts';
import { ImageBuilder } from '../../metadata/image-builder.ts';
import { findPartitions, type ShapeFilter } from '../../metadata/index/queries.ts';
import { type MetadataRecord, toStoredLayout } from '../../metadata/records.ts';
import { minInSyncReplicas, type TopicConfig } from '../../settings/topic-config.ts';
import type { ElectionFacts } from './elect-leader.ts';
import { LogEnds } from './log-ends.ts';
import { nextPartitionState, type WantedChange } from './next-partition-state.ts';

export interface ChangeOptions extends Omit<WantedChange, 'state'> {
  /** Why a replica left the ISR. */
  readonly reasonFor?: (brokerId: number) => ShrinkReason | undefined;
  readonly isUncleanOrdered?: boolean;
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

  /** Those that match, or all, in the image's order. A decision may change each as it comes. */
  *partitions(matches: ShapeFilter = () => true): Iterable<[PartitionId, PartitionState]> {
    for (const { topic, partition, state } of findPartitions(this.image, matches)) {
      yield [{ topicId: topic.id, partition }, state];
    }
  }

  electionFacts(id: PartitionId, isUncleanOrdered = false): ElectionFacts {
    const { image } = this;
    const logEndOf = (brokerId: number): LogEnd | undefined => this.#logEnds.find(image, id, brokerId);
    return { image, config: this.configOf(id.topicId), isUncleanOrdered, logEndOf };
  }

  /** Gives the partition the wanted state, and all that `nextPartitionState` says must follow from it. */
  changePartition(id: PartitionId, state: PartitionState, options: ChangeOptions = {}): void {
    const before = partitionOf(this.image, id);
    if (before === undefined) throw new Error(`there is no partition ${id.partition} of topic ${id.topicId}`);
    const { election, answersProposal, isUncleanOrdered, reasonFor } = options;
    const facts = this.electionFacts(id, isUncleanOrdered);
    const change = nextPartitionState(before, { state, election, answersProposal }, facts);
    if (change === undefined) return;

    const after = change.state;
    this.imageBuilder.setPartition(id, after);
    for (const dropped of without(before.replicas, after.replicas))
      this.addTombstones(dropped, id.topicId, [id.partition]);
    for (const added of without(after.replicas, before.replicas))
      this.removeTombstones(added, id.topicId, [id.partition]);
    for (const follower of without(before.isr, after.isr)) {
      this.events.push({ type: 'isrShrink', follower, reason: reasonFor?.(follower) ?? 'reassigned' });
    }
    for (const follower of without(after.isr, union(before.isr, [after.leader]))) {
      this.events.push({ type: 'isrExpand', follower });
    }
    if (change.election !== undefined) this.events.push({ type: 'election', kind: change.election });
    if (change.election === 'unclean') this.uncleanlyElected.push(id);
  }

  setLayout(layout: Layout): void {
    if (JSON.stringify(layout) === JSON.stringify(this.image.layout)) return;
    this.imageBuilder.add({ type: 'layout', layout: toStoredLayout(layout) });
  }

  setGoal(topic: TopicState, goal: Pick<TopicState, 'wantedReplicas' | 'leaderZones'>): void {
    const { wantedReplicas } = goal;
    const leaderZones = goal.leaderZones?.length ? goal.leaderZones : undefined;
    if (wantedReplicas === topic.wantedReplicas && leaderZones?.join() === topic.leaderZones?.join()) return;
    this.imageBuilder.add({ type: 'topicGoal', id: topic.id, wantedReplicas, leaderZones });
  }

  /** Orders the broker to delete its logs of these partitions. */
  addTombstones(brokerId: number, topicId: string, partitions: Ids): void {
    const toDelete = this.#partitionsToDelete(brokerId, topicId);
    for (const partition of partitions) toDelete.add(partition);
  }

  /** For logs that the broker has deleted, or is to have again. */
  removeTombstones(brokerId: number, topicId: string, partitions: Ids): void {
    const toDelete = this.#partitionsToDelete(brokerId, topicId);
    for (const partition of partitions) toDelete.delete(partition);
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

  #partitionsToDelete(brokerId: number, topicId: string): Set<number> {
    const key = tombstoneKey(brokerId, topicId);
    const tombstone = this.#tombstones.get(key) ?? {
      brokerId,
      topicId,
      partitions: new Set(this.image.tombstones.get(key)?.partitions),
    };
    this.#tombstones.set(key, tombstone);
    return tombstone.partitions;
  }
}
