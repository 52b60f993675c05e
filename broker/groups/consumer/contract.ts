// What goes into and comes out of a group whose coordinator assigns (KIP-848).

import { ErrorCode, refuse } from '../../protocol/error-codes.ts';
import type { MemberName, Viewer } from '../claims.ts';
import type { ClassicRecord } from '../classic/records.ts';
import type { GroupServices } from '../services.ts';
import type { TopicPartitions } from './partitions.ts';
import type { Owned } from './reconcile.ts';
import type { ConsumerRecord, Profile } from './records.ts';

/** A conversion also writes or deletes the classic group's record. */
export type ConsumerServices = GroupServices<ConsumerRecord | ClassicRecord>;

export const CONSUMER_STATES = ['Empty', 'Assigning', 'Reconciling', 'Stable'] as const;
export type ConsumerGroupState = (typeof CONSUMER_STATES)[number];

/** Member epochs with a meaning of their own. A static member that leaves temporarily keeps its partitions. */
export const Epoch = { joins: 0, leaves: -1, leavesTemporarily: -2 } as const;

/** Checked first, since even to sort or authorize many more would stall the broker. */
export const MAX_NAMED_TOPICS = 100_000;
export const TOO_MANY_TOPICS = refuse(
  ErrorCode.GROUP_MAX_SIZE_REACHED,
  `A member cannot name more than ${MAX_NAMED_TOPICS} topics.`,
);

export interface HeartbeatRequest extends MemberName {
  readonly epoch: number;
  /** What has not changed may be left out. */
  readonly profile: Partial<Profile>;
  readonly owned: Owned;
  readonly viewer: Viewer;
}

export interface HeartbeatAnswer {
  readonly memberId: string;
  readonly memberEpoch: number;
  readonly heartbeatIntervalMs?: number;
  /** Left out if the member knows it. */
  readonly assignment?: { readonly topicPartitions: readonly TopicPartitions[] };
}
