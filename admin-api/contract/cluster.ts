import { z } from 'zod';
import { address, brokerId, brokerIds, count, positive } from './fields.ts';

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
  /** The stored format that the cluster writes. Brokers of release 0.1.0, which know only 1, leave it out. */
  format: positive.optional(),
  /** The broker that answered. Unless it is registered, the rest may be out of date. */
  servedBy: z.object({ id: brokerId, registered: z.boolean(), ready: z.boolean(), reason: z.string().optional() }),
  /** The registered ones. `ids` is there if they do not go from 0 without a gap, except from release 0.1.0. */
  brokers: z.object({ total: count, active: count, highestId: brokerId.nullable(), ids: brokerIds.optional() }),
  topics: count,
  partitions: PartitionHealth,
});
export type ClusterInfo = z.infer<typeof ClusterInfo>;

export const ProbationInfo = z.object({
  /** `slow_loop`, `slow_disk`, `slow_link`, `flapping` or `disk_full`. A later release may have more. */
  reason: z.string(),
  /** What was measured, as a sentence for people. */
  evidence: z.string(),
  /** When it began, in milliseconds since 1970. */
  sinceMs: count,
  /** How long the broker must be healthy before it returns. */
  holdMs: count,
  /** How much of that it has served without a break: 0 while it is sick or down. Absent for `disk_full`. */
  healthyMs: count.optional(),
});
export type ProbationInfo = z.infer<typeof ProbationInfo>;

/** Why replicas stay on a broker that they should leave. */
export const HealingObstacle = z.object({
  /** `too_many_down`, `older_release`, `no_leader`, `no_broker`, `not_apart` or `no_room`. A later release may have more. */
  reason: z.string(),
  /** A sentence for people. */
  message: z.string(),
});
export type HealingObstacle = z.infer<typeof HealingObstacle>;

export const DownInfo = z.object({
  /** How long it has been down, at the least. It rises in 30 steps to `broker.replace.after.ms`, and stays there. */
  forMs: count,
  /** Until its replicas are rebuilt elsewhere. Absent if that is turned off. */
  dueInMs: count.optional(),
  overdue: z.boolean(),
  /** Its replicas that are being copied to other brokers now. */
  moving: count,
  /** Given also before it is due. */
  obstacle: HealingObstacle.optional(),
  /** Whether it may come back without its volume, and if not, why. */
  discard: z.object({ allowed: z.boolean(), reason: z.string().optional() }),
});
export type DownInfo = z.infer<typeof DownInfo>;

export const FillingInfo = z.object({
  /** When the volume was found to be filling. */
  usedPercent: count,
  /** Its replicas that are being copied to other brokers now. */
  moving: count,
  /** Given if it cannot shed enough. */
  obstacle: HealingObstacle.optional(),
});
export type FillingInfo = z.infer<typeof FillingInfo>;

export const BrokerInfo = z.object({
  id: brokerId,
  epoch: count,
  zone: z.string().nullable(),
  /** The machine that it runs on, if it names one. */
  node: z.string().optional(),
  state: z.enum(['active', 'shuttingDown', 'fenced']),
  controller: z.boolean(),
  demoted: z.boolean(),
  /** It is being drained, and gets no new replicas. */
  leaving: z.boolean(),
  probation: ProbationInfo.optional(),
  /** Unless it is active. Brokers of release 0.1.0 leave it out. */
  down: DownInfo.optional(),
  /** While its volume sheds replicas, or would if it could. */
  filling: FillingInfo.optional(),
  peerAddress: address,
  listeners: z.record(z.string(), address),
  replicas: count,
  leaders: count,
  /** Its replicas that have a leader to catch up with. Those that are being moved to it or held out do not count. */
  outOfSync: count,
  /** Its replicas that go on copying, and that probation keeps out of their ISRs until they are needed. */
  heldOut: count.optional(),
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

/** Counts of partitions whose replicas would be lost together. */
export const SpreadInfo = z.object({
  /** Two or more of their replicas are on one node. */
  sharingNode: count,
  /** Those among them that have no replica on any other node. */
  onOneNode: count,
  /** They are in fewer zones than they could be. */
  sharingZone: count,
});
export type SpreadInfo = z.infer<typeof SpreadInfo>;

export const LayoutInfo = z.object({
  /** How many the cluster is to consist of. Null until it is first set. */
  brokers: count.nullable(),
  /** Their ids, if those do not go from 0 without a gap. */
  members: brokerIds.optional(),
  demoted: brokerIds,
  /** Replicas and leaders are being spread, after a change of size or on request. */
  balancing: z.boolean(),
  /** The controller balances by load unasked. Brokers of release 0.1.0 leave this and the next out. */
  autoBalance: z.boolean().optional(),
  /** Partitions have been placed by load, so uneven counts of leaders are no fault. */
  balancedByLoad: z.boolean().optional(),
  /** Registered brokers that are not among those. One that is drained may be stopped, and is then forgotten. */
  leaving: z.array(z.object({ id: brokerId, replicas: count, drained: z.boolean() })),
  /** Partitions that are being moved now. */
  reassigning: count,
  /** Brokers that are to get replicas and are not up. */
  waitingForBrokers: brokerIds,
  /** Brokers of release 0.1.0 leave it out. */
  spread: SpreadInfo.optional(),
});
export type LayoutInfo = z.infer<typeof LayoutInfo>;

/** The ids of the brokers that the cluster is to consist of. Undefined until they are first set. */
export function membersOf({ brokers, members }: LayoutInfo): number[] | undefined {
  return members ?? (brokers === null ? undefined : [...Array(brokers).keys()]);
}

/** Whether the controller gives a broker no replicas, and it has none. */
export function isEmptied(layout: LayoutInfo, brokerId: number): boolean {
  const { brokers, members, leaving } = layout;
  const isMember = members?.includes(brokerId) ?? (brokers === null || brokerId < brokers);
  return !isMember && leaving.every(({ id, drained }) => id !== brokerId || drained);
}

/** What is left out stays as it is. A refusal changes nothing. */
export const ChangeLayout = z.strictObject({
  /** The cluster is to consist of this many, with ids from 0. */
  brokers: positive.max(1000).optional(),
  /** Or of the brokers with these ids. No broker of release 0.1.0 may be up. */
  members: z.array(brokerId.max(99_999)).min(1).max(1000).optional(),
  demoted: brokerIds.max(1000).optional(),
  /** True starts a balancing of all brokers. False ends any, once the moves under way are done. */
  balance: z.boolean().optional(),
  /** That balancing leaves alone the topics that were placed by hand. */
  keepManual: z.boolean().optional(),
  /** True needs format 2. */
  autoBalance: z.boolean().optional(),
});
export type ChangeLayout = z.infer<typeof ChangeLayout>;
