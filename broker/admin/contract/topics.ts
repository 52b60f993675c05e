import { z } from 'zod';
import { PartitionHealth } from './cluster.ts';
import { brokerId, brokerIds, config, count, positive, zones } from './fields.ts';

export const PartitionInfo = z.object({
  partition: count,
  leader: brokerId.nullable(),
  leaderEpoch: z.int(),
  replicas: brokerIds,
  isr: brokerIds,
  elr: brokerIds,
  remembered: brokerIds,
  offline: brokerIds,
  adding: brokerIds,
  removing: brokerIds,
  minIsr: count,
});
export type PartitionInfo = z.infer<typeof PartitionInfo>;

export const TopicSummary = z.object({
  name: z.string(),
  id: z.string(),
  partitions: count,
  /** The replication factor, or the least if partitions differ. */
  replicas: count,
  /** The greatest, if partitions differ. */
  maxReplicas: count,
  /** A replication factor that was asked for and is not yet reached. */
  wantedReplicas: count.nullable(),
  leaderZones: zones,
  /** Partitions that do not have `wantedReplicas` yet, and those whose first replica is not in their leader zone yet. */
  pending: z.object({ replicas: count, leaderZones: count }),
  /** Only what is set on the topic, as canonical text. */
  config,
  health: PartitionHealth,
});
export type TopicSummary = z.infer<typeof TopicSummary>;

export const TopicList = z.object({ topics: z.array(TopicSummary) });
export type TopicList = z.infer<typeof TopicList>;

export const TopicInfo = TopicSummary.extend({ partitionStates: z.array(PartitionInfo) });
export type TopicInfo = z.infer<typeof TopicInfo>;

export const CreateTopic = z.strictObject({
  name: z.string(),
  partitions: positive.optional(),
  replicas: positive.optional(),
  /** Each partition's replicas, in place of the two counts. */
  assignment: z.array(brokerIds).optional(),
  /** The zones that lead the partitions, in turn. */
  leaderZones: zones.optional(),
  config: config.optional(),
});
export type CreateTopic = z.infer<typeof CreateTopic>;

export const UpdateTopic = z.strictObject({
  /** The total. It can only grow; the present count is no error. */
  partitions: positive.optional(),
  /** Replicas are added or dropped in the background. */
  replicas: positive.optional(),
  /** Empty ends the pinning. */
  leaderZones: zones.optional(),
  /** Replaces all of the topic's own settings. */
  config: config.optional(),
});
export type UpdateTopic = z.infer<typeof UpdateTopic>;
