import { z } from 'zod';
import { brokerIds, partitionName } from './fields.ts';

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
