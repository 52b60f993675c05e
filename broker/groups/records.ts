// The records of __consumer_offsets, in Kafka's formats.
import { RecordFormat, refuseUnknownType } from '../coordination/record-format.ts';
import { Reader } from '../protocol/codec/reader.ts';
import { bytes, int32, int64, string, structs, uuid } from '../protocol/codec/schema.ts';
import {
  CONSUMER_KEY_TYPES,
  type ConsumerRecord,
  decodeConsumerRecord,
  encodeConsumerRecord,
} from './consumer/records.ts';

const NEWEST_VERSION = 4;
const VERSIONS = { newest: NEWEST_VERSION, flexibleFrom: 4 };
const OFFSET_KEY_TYPE = 1;
const GROUP_KEY_TYPE = 2;
const KEY_TYPES = [OFFSET_KEY_TYPE, GROUP_KEY_TYPE, ...CONSUMER_KEY_TYPES];

const OFFSET_KEY = new RecordFormat(VERSIONS, { groupId: string, topic: string, partition: int32 });
const OFFSET_VALUE = new RecordFormat(VERSIONS, {
  offset: int64,
  leaderEpoch: int32.since(3).default(-1),
  metadata: string,
  committedAtMs: int64,
  expiresAtMs: int64.since(1).until(1).default(-1),
  topicId: uuid.since(4).tagged(0),
});
const GROUP_KEY = new RecordFormat(VERSIONS, { groupId: string });
const GROUP_VALUE = new RecordFormat(VERSIONS, {
  protocolType: string,
  generation: int32,
  protocolName: string.nullable(),
  leaderId: string.nullable(),
  stateChangedAtMs: int64.since(2).default(-1),
  members: structs({
    id: string,
    instanceId: string.since(3).optional(),
    clientId: string,
    clientHost: string,
    rebalanceTimeoutMs: int32.since(1).default(-1),
    sessionTimeoutMs: int32,
    subscription: bytes,
    assignment: bytes,
  }),
});

export type CommittedOffset = ReturnType<typeof OFFSET_VALUE.decode>;
export type StoredGroup = ReturnType<typeof GROUP_VALUE.decode>;

/** A null value deletes. */
export interface OffsetRecord {
  readonly kind: 'offset';
  readonly groupId: string;
  readonly topic: string;
  readonly partition: number;
  readonly value: CommittedOffset | null;
}

export type StateRecord =
  | OffsetRecord
  | ConsumerRecord
  | { readonly kind: 'group'; readonly groupId: string; readonly value: StoredGroup | null };

export function encodeRecord(record: StateRecord): { key: Buffer; value: Buffer | null } {
  if (record.kind === 'consumer') return encodeConsumerRecord(record);
  if (record.kind === 'group') {
    return {
      key: GROUP_KEY.encode(GROUP_KEY_TYPE, record),
      value: record.value && GROUP_VALUE.encode(3, record.value),
    };
  }
  // Only version 1 has room for the retention time that old clients may ask for.
  const version = record.value?.expiresAtMs === -1 ? NEWEST_VERSION : 1;
  return {
    key: OFFSET_KEY.encode(OFFSET_KEY_TYPE, record),
    value: record.value && OFFSET_VALUE.encode(version, record.value),
  };
}

/** Undefined for a tombstone of an unknown type. Throws a WireError if the record is malformed, or of a later release. */
export function decodeRecord(key: Buffer, value: Buffer | null): StateRecord | undefined {
  const type = new Reader(key).int16();
  switch (type) {
    case OFFSET_KEY_TYPE:
      return { kind: 'offset', ...OFFSET_KEY.decode(key), value: value && OFFSET_VALUE.decode(value) };
    case GROUP_KEY_TYPE:
      return { kind: 'group', ...GROUP_KEY.decode(key), value: value && GROUP_VALUE.decode(value) };
    default:
      return decodeConsumerRecord(type, key, value) ?? refuseUnknownType(type, value, KEY_TYPES);
  }
}
