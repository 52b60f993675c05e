import type { OrRefusal } from '../protocol/error-codes.ts';
import type { StatePosition } from '../protocol/records/marker.ts';

export interface Producer {
  readonly producerId: number;
  readonly producerEpoch: number;
}

export type TopicPartition = readonly [topic: string, partition: number];

/** A request to add partitions to a transaction, or with `verifyOnly` to confirm that they are in it. */
export interface Admission extends Producer {
  readonly transactionalId: string;
  readonly partitions: readonly TopicPartition[];
  readonly verifyOnly: boolean;
}

export interface WithAdmission {
  readonly transactions: {
    /** Asks the coordinator, for the leader of a partition that is about to take a transaction's first write. */
    admit(admission: Admission): Promise<OrRefusal<StatePosition>>;
  };
}
