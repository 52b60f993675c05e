import { z } from 'zod';

// Requests are strict, so that a misspelt field is an error. Responses are not, so that a newer broker may add fields.

const brokerId = z.int32().min(0);
const brokerIds = z.array(brokerId);
const count = z.int().min(0);
const positive = z.int32().min(1);
const config = z.record(z.string(), z.string());
const zones = z.array(z.string().min(1).max(253)).max(1000);
const address = z.object({ host: z.string(), port: count });
const partitionName = { topic: z.string(), partition: z.int32().min(0) };

export const ApiError = z.object({
  /** The name of a Kafka error code, or UNAUTHORIZED or NOT_FOUND. */
  code: z.string(),
  message: z.string(),
});
export type ApiError = z.infer<typeof ApiError>;

export const ErrorBody = z.object({ error: ApiError });
export type ErrorBody = z.infer<typeof ErrorBody>;

/** Counts of partitions. One without a leader counts as offline, under-replicated and under min ISR. */
export const PartitionHealth = z.object({
  total: count,
  underReplicated: count,
  atMinIsr: count,
  underMinIsr: count,
  offline: count,
  nonPreferredLeader: count,
  reassigning: count,
});
export type PartitionHealth = z.infer<typeof PartitionHealth>;

export const ClusterInfo = z.object({
  /** Null, like the controller, until the cluster has formed. */
  clusterId: z.string().nullable(),
  controllerId: brokerId.nullable(),
  controllerEpoch: count,
  metadataVersion: count,
  /** The broker that answered. Unless it is registered, the rest may be out of date. */
  servedBy: z.object({ id: brokerId, registered: z.boolean(), ready: z.boolean(), reason: z.string().optional() }),
  brokers: z.object({ total: count, active: count, highestId: brokerId.nullable() }),
  topics: count,
  partitions: PartitionHealth,
});
export type ClusterInfo = z.infer<typeof ClusterInfo>;

export const BrokerInfo = z.object({
  id: brokerId,
  epoch: count,
  zone: z.string().nullable(),
  state: z.enum(['active', 'shuttingDown', 'fenced']),
  controller: z.boolean(),
  demoted: z.boolean(),
  /** It is being drained, and gets no new replicas. */
  leaving: z.boolean(),
  peerAddress: address,
  listeners: z.record(z.string(), address),
  replicas: count,
  leaders: count,
  /** Its replicas that have a leader to catch up with. Those that are being moved to it do not count. */
  outOfSync: count,
  /** Partitions that a preferred election would give it now. */
  dueToLead: count,
});
export type BrokerInfo = z.infer<typeof BrokerInfo>;

export const BrokerList = z.object({ brokers: z.array(BrokerInfo) });
export type BrokerList = z.infer<typeof BrokerList>;

export const StopAnswer = z.object({
  mayStop: z.boolean(),
  /** If it may not: the partition that needs it, and the broker which that partition waits for. */
  reason: z.string().optional(),
  /** Names partitions with no replica to spare, whose writes pause whenever this broker stops. */
  warning: z.string().optional(),
});
export type StopAnswer = z.infer<typeof StopAnswer>;

export const LayoutInfo = z.object({
  /** Null until it is first set. */
  brokers: count.nullable(),
  demoted: brokerIds,
  /** Replicas and leaders are being spread, after a change of size or on request. */
  balancing: z.boolean(),
  /** Registered brokers with an id of `brokers` or more. One that is drained may be stopped, and is then forgotten. */
  leaving: z.array(z.object({ id: brokerId, replicas: count, drained: z.boolean() })),
  /** Partitions that are being moved now. */
  moving: count,
  /** Brokers that are to get replicas and are not up. */
  waitingForBrokers: brokerIds,
});
export type LayoutInfo = z.infer<typeof LayoutInfo>;

/** What is left out stays as it is. A refusal changes nothing. */
export const ChangeLayout = z.strictObject({
  /** The cluster is to consist of this many, with ids from 0. */
  brokers: positive.max(1000).optional(),
  demoted: brokerIds.max(1000).optional(),
  /** True starts a balancing of all brokers. False ends any, once the moves under way are done. */
  balance: z.boolean().optional(),
});
export type ChangeLayout = z.infer<typeof ChangeLayout>;

/** The broker settings that hold for the whole cluster and need no restart. */
export const ClusterConfig = z.strictObject({ config });
export type ClusterConfig = z.infer<typeof ClusterConfig>;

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

export const ElectLeaders = z
  .strictObject({
    kind: z.enum(['preferred', 'unclean']),
    /** Absent for every partition that its first replica does not lead. */
    partitions: z.array(z.strictObject(partitionName)).optional(),
  })
  .refine((request) => request.kind === 'preferred' || request.partitions !== undefined, {
    path: ['partitions'],
    error: 'an unclean election can lose data, so it must name its partitions',
  });
export type ElectLeaders = z.infer<typeof ElectLeaders>;

export const PartitionResult = z.object({ ...partitionName, error: ApiError.optional() });
export type PartitionResult = z.infer<typeof PartitionResult>;

export const PartitionResults = z.object({ results: z.array(PartitionResult) });
export type PartitionResults = z.infer<typeof PartitionResults>;

export const Reassign = z.strictObject({
  reassignments: z.array(z.strictObject({ ...partitionName, replicas: brokerIds.min(1) })).min(1),
  /** What each broker may send, and fetch, for replicas that are being moved. */
  throttleBytesPerSecond: z.int().min(1).optional(),
});
export type Reassign = z.infer<typeof Reassign>;

/** The query of a cancellation. Without `topic` it cancels all. */
export const CancelReassignments = z
  .strictObject({
    topic: z.string().optional(),
    partition: z
      .string()
      .regex(/^\d{1,9}$/, 'expected a partition number')
      .transform(Number)
      .optional(),
  })
  .refine((query) => query.partition === undefined || query.topic !== undefined, {
    path: ['topic'],
    error: 'a partition needs its topic',
  });
export type CancelReassignments = z.infer<typeof CancelReassignments>;

export const ReassignmentList = z.object({
  reassignments: z.array(
    z.object({ ...partitionName, replicas: brokerIds, adding: brokerIds, removing: brokerIds, isr: brokerIds }),
  ),
  throttleBytesPerSecond: z.number().nullable(),
});
export type ReassignmentList = z.infer<typeof ReassignmentList>;
