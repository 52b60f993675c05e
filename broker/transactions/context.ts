import type { CoordinatorContext } from '../coordination/role.ts';
import type { PeerCalls } from '../peer/calls.ts';
import type { ServedPartition } from '../replication/served-partition.ts';

export const TRANSACTIONS_TOPIC = '__transaction_state';

/** The offsets of one partition of __consumer_offsets, which take effect with their transaction's marker. */
interface OffsetsTable {
  endTransaction(producerId: number, commits: boolean): void;
}

/** What transactions need of their broker. */
export interface TransactionContext extends CoordinatorContext {
  readonly registered: boolean;
  readonly calls: PeerCalls;
  readonly groups: { servingTable(partition: number): OffsetsTable | undefined };
  replicas(): Iterable<ServedPartition>;
}
