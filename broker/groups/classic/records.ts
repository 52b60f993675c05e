// The one record that holds a classic group, in Kafka's format.
import { RecordFormat } from '../../coordination/record-format.ts';
import { bytes, int32, int64, string, structs } from '../../protocol/codec/schema.ts';
import type { RecordCodec } from '../record-codec.ts';

const VERSIONS = { newest: 4, flexibleFrom: 4 };
const WRITTEN_VERSION = 3;
const KEY_TYPE = 2;

const KEY = new RecordFormat(VERSIONS, { groupId: string });
const VALUE = new RecordFormat(VERSIONS, {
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

export type StoredClassicGroup = ReturnType<typeof VALUE.decode>;

/** A null value deletes. */
export interface ClassicRecord {
  readonly kind: 'classic';
  readonly groupId: string;
  readonly value: StoredClassicGroup | null;
}

export const classicCodec: RecordCodec<ClassicRecord> = {
  keyTypes: [KEY_TYPE],
  encode: (record) => ({
    key: KEY.encode(KEY_TYPE, record),
    value: record.value && VALUE.encode(WRITTEN_VERSION, record.value),
  }),
  decode: (_, key, value) => ({ kind: 'classic', ...KEY.decode(key), value: value && VALUE.decode(value) }),
};
