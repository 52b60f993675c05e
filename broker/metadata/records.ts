import { NewerFormatError } from '../protocol/formats.ts';
import type { ConfigValues } from '../settings/setting.ts';
import type { Acl } from './acls.ts';
import type { BrokerState, Layout, PartitionState, Tombstone, TopicState } from './image.ts';
import type { Quota } from './quotas.ts';
import type { UserState } from './users.ts';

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
const MAX_ROW_LENGTH: Required<PartitionRow>['length'] = 10;

type FieldsOf<Type, Of = MetadataRecord> = Of extends { type: infer Types }
  ? Type extends Types
    ? keyof Of
    : never
  : never;

/** What these fields hold is kept whole, with any members that a later release has added. */
const KNOWN_FIELDS: { readonly [Type in MetadataRecord['type']]: Record<Exclude<FieldsOf<Type>, 'type'>, true> } = {
  controller: { clusterId: true, brokerId: true, rebuilds: true },
  broker: { broker: true },
  brokerRemoved: { id: true },
  layout: { layout: true },
  topic: { id: true, name: true, config: true },
  topicGoal: { id: true, wantedReplicas: true, leaderZones: true },
  topicRemoved: { id: true },
  partitions: { topicId: true, rows: true },
  topicDefaults: { config: true },
  brokerConfig: { brokerId: true, config: true },
  tombstone: { tombstone: true },
  user: { user: true },
  userRemoved: { name: true },
  acl: { acl: true },
  aclRemoved: { acl: true },
  quota: { quota: true },
  producerIds: { next: true },
};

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

/** Refuses what the image has no place for, since the next snapshot would drop it. Values are not shown: some are keys. */
export function refuseUnknownContent(source: string, record: MetadataRecord): void {
  const unknown = unknownPartOf(record);
  if (unknown !== undefined) throw new NewerFormatError(source, `${unknown}, of some later format`);
}

function unknownPartOf(record: MetadataRecord): string | undefined {
  const { type } = record;
  if (!Object.hasOwn(KNOWN_FIELDS, type)) return `a record of type ${JSON.stringify(type)}`;
  for (const field in record) {
    if (field !== 'type' && !(field in KNOWN_FIELDS[type])) return `a ${type} record with ${JSON.stringify(field)}`;
  }
  const hasLongRow = type === 'partitions' && record.rows.some(([, row]) => row.length > MAX_ROW_LENGTH);
  return hasLongRow ? `a partition with more than ${MAX_ROW_LENGTH} fields` : undefined;
}
