import type { PartitionHealth } from '../../admin-api/contract.ts';
import { topicConfigOf } from '../metadata/configs.ts';
import {
  type ClusterImage,
  NO_LEADER,
  type PartitionState,
  replicationFactor,
  type TopicState,
} from '../metadata/image.ts';
import { isReassigning, preferredLeader } from '../metadata/layout.ts';
import { minInSyncReplicas } from '../settings/topic-config.ts';

/** Counts those partitions of the topics that `counts` picks. */
export function partitionHealth(
  image: ClusterImage,
  topics: Iterable<TopicState>,
  counts: (state: PartitionState) => boolean = () => true,
): PartitionHealth {
  const health = {
    total: 0,
    underReplicated: 0,
    atMinIsr: 0,
    underMinIsr: 0,
    offline: 0,
    nonPreferredLeader: 0,
    reassigning: 0,
  };
  for (const topic of topics) {
    const config = topicConfigOf(image, topic);
    for (const state of topic.partitions.filter(counts)) {
      const factor = replicationFactor(state);
      const minIsr = minInSyncReplicas(config, factor);
      const inSync = state.leader === NO_LEADER ? 0 : state.isr.length;
      health.total++;
      if (inSync < factor) health.underReplicated++;
      if (inSync === minIsr) health.atMinIsr++;
      if (inSync < minIsr) health.underMinIsr++;
      if (state.leader === NO_LEADER) health.offline++;
      else if (state.leader !== preferredLeader(image, state)) health.nonPreferredLeader++;
      if (isReassigning(state)) health.reassigning++;
    }
  }
  return health;
}
