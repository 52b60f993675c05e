import { z } from 'zod';
import { brokerId, count, partitionName } from './fields.ts';

/** Clients may commit any 64-bit offset, so these are not held to safe integers. */
const offset = z.number();

const seconds = z.number().min(0);

export const GroupMember = z.object({
  id: z.string(),
  instanceId: z.string().nullable(),
  clientId: z.string(),
  clientHost: z.string(),
});
export type GroupMember = z.infer<typeof GroupMember>;

/** Where a group stands on a partition in which it is behind. */
export const GroupPosition = z.object({
  ...partitionName,
  /** Of its oldest unread record. If retention has deleted that, where the deleted ones begin. */
  offset,
  committedOffset: offset.nullable(),
  lagRecords: offset,
  /** Null if no unread record is left. */
  lagSeconds: seconds.nullable(),
  lastCommitMs: z.number().nullable(),
  /** The one that has the partition, or in a group without members the last to leave. */
  member: GroupMember.nullable(),
});
export type GroupPosition = z.infer<typeof GroupPosition>;

export const StalledPartition = GroupPosition.extend({
  /** For how long the group has been at it, while a record waited and its offset stayed. */
  seconds,
  /** Its members keep leaving, and others come. */
  isCrashLooping: z.boolean(),
  /** It commits, but always the same offset. */
  isRecommitting: z.boolean(),
  /** Its member is working through a backlog on another partition, and may yet come to this one. */
  isMemberBusy: z.boolean(),
  /** It has no offset, and may have begun at the end of the log, after these records. */
  mayBeAtEnd: z.boolean(),
  /** What shows the stall of a group that has no offset in the topic. The offset is then where those fetches began. */
  fetches: z.enum(['repeated', 'stopped']).optional(),
});
export type StalledPartition = z.infer<typeof StalledPartition>;

export const GroupStall = z.object({
  /** Those that are stalled beyond doubt, for group.stall.timeout.ms. With none, the list holds mere suspects. */
  partitions: count,
  /** The few that have been so for longest. The worst is first. */
  longest: z.array(StalledPartition),
});
export type GroupStall = z.infer<typeof GroupStall>;

export const GroupRebalancing = z.object({
  seconds,
  /** How many began in that time. It is 1 for a single one that does not end. */
  rebalances: count,
  lastReason: z.string().nullable(),
  /** The first few that the present rebalance waits for. */
  awaited: z.array(GroupMember),
  lastDeparted: GroupMember.nullable(),
  furthestBehind: GroupPosition.nullable(),
});
export type GroupRebalancing = z.infer<typeof GroupRebalancing>;

export const EndangeredPartition = GroupPosition.extend({
  /** The offsets after its committed one that retention has deleted. */
  expiredRecords: offset,
  /** Until its oldest unread record may be deleted, by the nearer of retention.ms and retention.bytes. */
  leftSeconds: seconds.optional(),
  leftBytes: z.number().optional(),
});
export type EndangeredPartition = z.infer<typeof EndangeredPartition>;

export const GroupRetention = z.object({
  /** Whether the group is at work on any of these partitions. If it is, the others are left out. */
  isActive: z.boolean(),
  partitions: count,
  expiredRecords: offset,
  /** The first few. Those that have lost records come first, and then those that are nearest to it. */
  worst: z.array(EndangeredPartition),
});
export type GroupRetention = z.infer<typeof GroupRetention>;

/** Release 0.1.0 gives neither. */
const timing = {
  /** The age of the oldest unread record, by when it reached the cluster. Null if that is unknown, or without an offset. */
  lagSeconds: seconds.nullable().optional(),
  /** In milliseconds since 1970. */
  lastCommitMs: z.number().nullable().optional(),
};

export const GroupSummary = z.object({
  id: z.string(),
  coordinator: brokerId,
  /** The protocol by which it rebalances, as clients name it in `group.protocol`. */
  protocol: z.enum(['classic', 'consumer']),
  state: z.string(),
  /** `consumer`, another application's name, or empty for a group that only stores offsets. */
  protocolType: z.string(),
  members: count,
  /** Those for which it has committed offsets. */
  topics: z.array(z.string()),
  /** Over its committed offsets. Null if any lag is unknown. */
  lagRecords: offset.nullable(),
  ...timing,
  /** Each of these is there only while it applies. */
  stall: GroupStall.optional(),
  rebalancing: GroupRebalancing.optional(),
  retention: GroupRetention.optional(),
});
export type GroupSummary = z.infer<typeof GroupSummary>;

export const GroupList = z.object({
  groups: z.array(GroupSummary),
  /** Partitions of __consumer_offsets that no coordinator answered for. Their groups are missing from the list. */
  unavailablePartitions: count,
});
export type GroupList = z.infer<typeof GroupList>;

export const GroupInfo = GroupSummary.extend({
  /** Null until one is chosen. */
  assignor: z.string().nullable(),
  memberStates: z.array(GroupMember),
  /** Each partition that has a committed offset or is assigned to a member. */
  partitions: z.array(
    z.object({
      ...partitionName,
      memberId: z.string().nullable(),
      committedOffset: offset.nullable(),
      highWatermark: offset.nullable(),
      lagRecords: offset.nullable(),
      ...timing,
    }),
  ),
});
export type GroupInfo = z.infer<typeof GroupInfo>;
