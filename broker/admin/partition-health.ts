import type { PartitionHealth } from '../../admin-api/contract.ts';
import { topicConfigOf } from '../metadata/configs.ts';
import type { TopicState } from '../metadata/entities/topics.ts';
import { type ClusterImage, NO_LEADER, replicationFactor } from '../metadata/image.ts';
import type { CountedShape } from '../metadata/index/metadata-index.ts';
import { isReassigning, preferredLeader } from '../metadata/layout.ts';
import { minInSyncReplicas } from '../settings/topic-config.ts';

export function partitionHealth(image: ClusterImage, shapes: Iterable<CountedShape>): PartitionHealth {
  const health = {
    total: 0,
    underReplicated: 0,
    atMinIsr: 0,
    underMinIsr: 0,
    offline: 0,
    nonPreferredLeader: 0,
    reassigning: 0,
  };
  for (const { shape, minIsr, count } of shapes) {
    const inSync = shape.leader === NO_LEADER ? 0 : shape.isr.length;
    health.total += count;
    if (inSync < replicationFactor(shape)) health.underReplicated += count;
    if (inSync === minIsr) health.atMinIsr += count;
    if (inSync < minIsr) health.underMinIsr += count;
    if (shape.leader === NO_LEADER) health.offline += count;
    else if (shape.leader !== preferredLeader(image, shape)) health.nonPreferredLeader += count;
    if (isReassigning(shape)) health.reassigning += count;
  }
  return health;
}

export function topicHealth(image: ClusterImage, topic: TopicState): PartitionHealth {
  const config = topicConfigOf(image, topic);
  const shapes = topic.partitions.map((shape) => ({
    shape,
    minIsr: minInSyncReplicas(config, replicationFactor(shape)),
    count: 1,
  }));
  return partitionHealth(image, shapes);
}
