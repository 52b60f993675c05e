// What goes into and comes out of a group whose coordinator assigns (KIP-848).

import type { ClusterImage } from '../../metadata/image.ts';
import { ErrorCode, refuse } from '../../protocol/error-codes.ts';
import type { GroupServices, MemberName, Viewer } from '../classic/contract.ts';
import type { StateRecord } from '../records.ts';
import type { TopicPartitions } from './partitions.ts';
import type { ScanQueue } from './pattern-scan.ts';
import type { Owned } from './reconcile.ts';
import type { Profile } from './records.ts';

export interface ConsumerServices extends GroupServices {
  /** The newest image. */
  image(): ClusterImage;
  readonly scans: ScanQueue;
  readonly journal: {
    readonly maxBatchBytes: number;
    /** All of the records or none. Gives an error code. */
    append(records: readonly StateRecord[]): number;
    acknowledged(): Promise<number>;
  };
}

export type ConsumerGroupState = 'Empty' | 'Assigning' | 'Reconciling' | 'Stable';

/** The epochs by which a member says something else than where it is. A static member that pauses keeps its place. */
export const Epoch = { joins: 0, leaves: -1, pauses: -2 } as const;

/** Checked first, since even to sort or authorize many more would stall the broker. */
export const MAX_NAMED_TOPICS = 100_000;
export const TOO_MANY_TOPICS = refuse(
  ErrorCode.GROUP_MAX_SIZE_REACHED,
  `A member cannot name more than ${MAX_NAMED_TOPICS} topics.`,
);

export interface Beat extends MemberName {
  readonly epoch: number;
  /** What has not changed may be left out. */
  readonly profile: Partial<Profile>;
  readonly owned: Owned;
  readonly viewer: Viewer;
}

export interface BeatAnswer {
  readonly memberId: string;
  readonly memberEpoch: number;
  readonly heartbeatIntervalMs?: number;
  /** Left out if the member knows it. */
  readonly assignment?: { readonly topicPartitions: readonly TopicPartitions[] };
}
