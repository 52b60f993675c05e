import type { Acl } from './acls.ts';
import type { BrokerState, ConfigValues, Layout, PartitionState, Tombstone, TopicState } from './image.ts';
import type { Quota } from './quotas.ts';
import type { UserState } from './users.ts';

/** The format of commits and snapshots, wherever they are stored or sent. */
export const METADATA_FORMAT = 1;

export const MAX_TOPIC_PARTITIONS = 100_000;

type Ids = readonly number[];

/** A failover writes thousands of these, so they are rows. The last five lists are left out while all are empty. */
export type PartitionRow = readonly [
  leader: number,
  leaderEpoch: number,
  partitionEpoch: number,
  replicas: Ids,
  isr: Ids,
  elr?: Ids,
  remembered?: Ids,
  offline?: Ids,
  adding?: Ids,
  removing?: Ids,
];

export type MetadataRecord =
  | { readonly type: 'controller'; readonly clusterId: string; readonly brokerId: number; readonly rebuilds: number }
  | { readonly type: 'broker'; readonly broker: BrokerState }
  | { readonly type: 'brokerRemoved'; readonly id: number }
  | { readonly type: 'layout'; readonly layout: Layout }
  | { readonly type: 'topic'; readonly id: string; readonly name: string; readonly config: ConfigValues }
  | ({ readonly type: 'topicGoal'; readonly id: string } & Pick<TopicState, 'wantedReplicas' | 'leaderZones'>)
  | { readonly type: 'topicRemoved'; readonly id: string }
  | { readonly type: 'partitions'; readonly topicId: string; readonly rows: [index: number, row: PartitionRow][] }
  | { readonly type: 'topicDefaults'; readonly config: ConfigValues }
  | { readonly type: 'brokerConfig'; readonly brokerId: number; readonly config: ConfigValues }
  | { readonly type: 'tombstone'; readonly tombstone: Tombstone }
  | { readonly type: 'user'; readonly user: UserState }
  | { readonly type: 'userRemoved'; readonly name: string }
  | { readonly type: 'acl' | 'aclRemoved'; readonly acl: Acl }
  | { readonly type: 'quota'; readonly quota: Quota }
  | { readonly type: 'producerIds'; readonly next: number };

const NONE: Ids = [];

export function toRow(state: PartitionState): PartitionRow {
  const { leader, leaderEpoch, partitionEpoch, replicas, isr, elr, remembered, offline, adding, removing } = state;
  if (elr.length + remembered.length + offline.length + adding.length + removing.length === 0) {
    return [leader, leaderEpoch, partitionEpoch, replicas, isr];
  }
  return [leader, leaderEpoch, partitionEpoch, replicas, isr, elr, remembered, offline, adding, removing];
}

export function fromRow(row: PartitionRow): PartitionState {
  const [leader, leaderEpoch, partitionEpoch, replicas, isr, ...rare] = row;
  const [elr = NONE, remembered = NONE, offline = NONE, adding = NONE, removing = NONE] = rare;
  return { replicas, adding, removing, isr, elr, remembered, offline, leader, leaderEpoch, partitionEpoch };
}

/** Metadata that a later release wrote. It must be left as it is. */
export class NewerFormatError extends Error {
  constructor(what: string, format: unknown) {
    super(`${what} has format ${String(format)}, but this release reads only up to ${METADATA_FORMAT}: upgrade it`);
  }
}

export function requireKnownFormat(what: string, format: unknown): void {
  if (typeof format === 'number' && format > METADATA_FORMAT) throw new NewerFormatError(what, format);
  if (format !== METADATA_FORMAT) throw new Error(`${what} names no format`);
}
