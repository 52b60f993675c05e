import { z } from 'zod';
import { count, partitionName } from './fields.ts';

/** A transaction that is open in one partition. Consumers with read_committed wait at its first offset. */
export const OpenTransaction = z.object({
  /** Null if no coordinator that answered knows it. */
  transactionalId: z.string().nullable(),
  producerId: count,
  ...partitionName,
  firstOffset: count,
  /** From there to the high watermark, whoever wrote them. */
  heldRecords: count,
  ageSeconds: z.number().min(0),
});
export type OpenTransaction = z.infer<typeof OpenTransaction>;

/** The oldest few, the oldest first. */
export const TransactionList = z.object({ transactions: z.array(OpenTransaction) });
export type TransactionList = z.infer<typeof TransactionList>;
