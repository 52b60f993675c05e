import { z } from 'zod';
import { brokerId, count, partitionName } from './fields.ts';

/** Clients may commit any 64-bit offset, so these are not held to safe integers. */
const offset = z.number();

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
  memberStates: z.array(
    z.object({ id: z.string(), instanceId: z.string().nullable(), clientId: z.string(), clientHost: z.string() }),
  ),
  /** Each partition that has a committed offset or is assigned to a member. */
  partitions: z.array(
    z.object({
      ...partitionName,
      memberId: z.string().nullable(),
      committedOffset: offset.nullable(),
      highWatermark: offset.nullable(),
      lagRecords: offset.nullable(),
    }),
  ),
});
export type GroupInfo = z.infer<typeof GroupInfo>;
