import type { TopicState } from '../../metadata/entities/topics.ts';
import { type Ids, sameIds } from '../../metadata/id-lists.ts';
import type { ClusterImage, PartitionId } from '../../metadata/image.ts';
import { findPartitions, type ShapeFilter, topicsWithGoals } from '../../metadata/index/queries.ts';
import { pinnedZone, targetReplicas, usableBrokers } from '../../metadata/layout.ts';
import { standingOf } from '../../metadata/standing.ts';
import { ClusterModel, type PartitionModel, type Sizes } from './cluster-model.ts';
import { evenLeaders } from './even-leaders.ts';
import { levelReplicas } from './level-replicas.ts';
import { repair } from './repair.ts';
import { Separation } from './separate.ts';

/** It holds only while the partition is headed for `from`. */
export interface Move extends PartitionId {
  readonly from: Ids;
  readonly to: Ids;
}

/** Whether any of the partitions that `counts` picks is not yet on its way to what it must have. */
export function needsRepair(image: ClusterImage, counts: (id: PartitionId) => boolean = () => true): boolean {
  const separation = new Separation(image);
  const isMisplaced: ShapeFilter = (shape) => {
    const target = targetReplicas(shape);
    return separation.swapsFor(target).length > 0 || target.some((id) => standingOf(image, id).shedsReplicas);
  };
  for (const { topic, partition } of findPartitions(image, isMisplaced)) {
    if (counts({ topicId: topic.id, partition })) return true;
  }
  const zones = new Set(usableBrokers(image).map(({ zone }) => zone));
  const missesGoal = (topic: TopicState): boolean =>
    topic.partitions.some((state, index) => {
      if (!counts({ topicId: topic.id, partition: index })) return false;
      const target = targetReplicas(state);
      const zone = pinnedZone(topic, index);
      if (zone !== undefined && zones.has(zone) && image.brokers.get(target[0] ?? -1)?.zone !== zone) return true;
      return topic.wantedReplicas !== undefined && target.length !== topic.wantedReplicas;
    });
  return topicsWithGoals(image).some(missesGoal);
}

/** A balancing waits for all its receivers, or the first to start would get what a later one then takes away. */
export function canBalance(image: ClusterImage): boolean {
  return image.layout.balancingTargets?.every((id) => standingOf(image, id).mayJoinIsr) ?? false;
}

/** At most one move for each partition. Repairs come first, and larger partitions before smaller. */
export function planMoves(image: ClusterImage, sizes: Sizes, balances: boolean): Move[] {
  const model = new ClusterModel(image, sizes);
  const isChanged = (partition: PartitionModel): boolean => !sameIds(idsOf(partition), targetReplicas(partition.state));
  const separation = new Separation(image);
  for (const partition of model.partitions.toSorted((a, b) => b.bytes - a.bytes)) repair(model, partition, separation);
  const repaired = new Set(model.partitions.filter(isChanged));
  if (balances && model.usable.length > 0) {
    levelReplicas(
      model,
      model.usable.filter(({ id }) => image.layout.balancingTargets?.includes(id)),
    );
    evenLeaders(model);
  }
  const partitions = [...new Set([...repaired, ...model.partitions])].filter(isChanged);
  return partitions.map((partition) => ({
    ...partition.id,
    from: targetReplicas(partition.state),
    to: idsOf(partition),
  }));
}

function idsOf({ brokers }: PartitionModel): Ids {
  return brokers.map(({ id }) => id);
}
