import { type ClusterImage, isActive, type PartitionId, type TopicState } from '../../metadata/image.ts';
import { isLeaving, pinnedZone, stayingBrokers, targetReplicas } from '../../metadata/layout.ts';
import { type Ids, sameIds } from '../decisions/id-lists.ts';
import { ClusterModel, type PartitionModel, type Sizes } from './cluster-model.ts';
import { evenLeaders } from './even-leaders.ts';
import { levelReplicas } from './level-replicas.ts';
import { repair } from './repair.ts';
import { mayNeedSeparating, Separation } from './separate.ts';

/** It holds only while the partition is headed for `from`. */
export interface Move extends PartitionId {
  readonly from: Ids;
  readonly to: Ids;
}

/** Whether any of the partitions that `counts` picks is not yet on its way to what it must have. */
export function needsRepair(image: ClusterImage, counts: (id: PartitionId) => boolean = () => true): boolean {
  const allAreSuspect = mayNeedSeparating(image) || [...image.brokers.keys()].some((id) => isLeaving(image, id));
  const zones = new Set(stayingBrokers(image).map(({ zone }) => zone));
  const separation = new Separation(image);
  const isAmiss = (topic: TopicState): boolean =>
    topic.partitions.some((state, index) => {
      if (!counts({ topicId: topic.id, partition: index })) return false;
      const target = targetReplicas(state);
      const zone = pinnedZone(topic, index);
      if (zone !== undefined && zones.has(zone) && image.brokers.get(target[0] ?? -1)?.zone !== zone) return true;
      if (separation.swapsFor(target).length > 0) return true;
      return target.length !== (topic.wantedReplicas ?? target.length) || target.some((id) => isLeaving(image, id));
    });
  const suspects = [...image.topics.values()].filter(
    (topic) => allAreSuspect || topic.wantedReplicas || topic.leaderZones,
  );
  return suspects.some(isAmiss);
}

/** A balancing waits for all its receivers, or the first to start would get what a later one then takes away. */
export function canBalance({ layout, brokers }: ClusterImage): boolean {
  return layout.filling?.every((id) => isActive(brokers.get(id))) ?? false;
}

/** At most one move for each partition. Repairs come first, and larger partitions before smaller. */
export function planMoves(image: ClusterImage, sizes: Sizes, balances: boolean): Move[] {
  const model = new ClusterModel(image, sizes);
  const isChanged = (partition: PartitionModel): boolean => !sameIds(idsOf(partition), targetReplicas(partition.state));
  const separation = new Separation(image);
  for (const partition of model.partitions.toSorted((a, b) => b.bytes - a.bytes)) repair(model, partition, separation);
  const repaired = new Set(model.partitions.filter(isChanged));
  if (balances && model.staying.length > 0) {
    levelReplicas(
      model,
      model.staying.filter(({ id }) => image.layout.filling?.includes(id)),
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
