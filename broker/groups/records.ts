// All the records of __consumer_offsets: committed offsets, and those of each kind of group.
import { refuseUnknownType } from '../coordination/record-format.ts';
import { Reader } from '../protocol/codec/reader.ts';
import { GROUP_TYPES, kindOf, type MembershipRecord } from './kinds.ts';
import { type OffsetRecord, offsetCodec } from './offset-records.ts';
import type { EncodedRecord } from './record-codec.ts';

export type StateRecord = OffsetRecord | MembershipRecord;

const CODECS = [offsetCodec, ...GROUP_TYPES.map((type) => kindOf(type).codec)];
const CODECS_BY_KEY_TYPE = new Map(
  CODECS.flatMap((codec) => codec.keyTypes.map((keyType) => [keyType, codec] as const)),
);

export function encodeRecord(record: StateRecord): EncodedRecord {
  return record.kind === 'offset' ? offsetCodec.encode(record) : kindOf(record.kind).codec.encode(record);
}

/** Undefined for a tombstone of an unknown type. Throws a WireError if the record is malformed, or of a later release. */
export function decodeRecord(key: Buffer, value: Buffer | null): StateRecord | undefined {
  const keyType = new Reader(key).int16();
  const codec = CODECS_BY_KEY_TYPE.get(keyType);
  if (codec === undefined) return refuseUnknownType(keyType, value, [...CODECS_BY_KEY_TYPE.keys()]);
  return codec.decode(keyType, key, value);
}
