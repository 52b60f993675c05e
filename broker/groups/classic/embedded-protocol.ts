// The subscriptions and assignments that classic consumers exchange. Later versions only add fields at the end.
import { RecordFormat } from '../../coordination/record-format.ts';
import { WireError } from '../../protocol/codec/reader.ts';
import { arrayOf, bytes, int32, string, structs } from '../../protocol/codec/schema.ts';
import type { NamedPartitions } from '../group-membership.ts';

const VERSIONS = { newest: 3, flexibleFrom: Infinity };
const partitions = structs({ topic: string, partitions: arrayOf(int32) });

const SUBSCRIPTION = new RecordFormat(VERSIONS, {
  topics: arrayOf(string),
  userData: bytes.optional(),
  owned: partitions.since(1),
  generation: int32.since(2),
  rackId: string.since(3).optional(),
});
const ASSIGNMENT = new RecordFormat(VERSIONS, { assigned: partitions, userData: bytes.optional() });

export type Subscription = ReturnType<typeof SUBSCRIPTION.decode>;

/** Undefined if it is malformed. */
export function readSubscription(metadata: Buffer): Subscription | undefined {
  return leniently(metadata, (known) => SUBSCRIPTION.decodeUntrusted(known));
}

/** Undefined if it is malformed. A member that has had no assignment yet has no bytes. */
export function readAssignment(assignment: Buffer): ReturnType<typeof ASSIGNMENT.decode> | undefined {
  if (assignment.length === 0) return { assigned: [], userData: null };
  return leniently(assignment, (known) => ASSIGNMENT.decodeUntrusted(known));
}

/** In the version of the member's subscription. */
export function writeAssignment(assigned: readonly NamedPartitions[], subscription: Buffer): Buffer {
  return ASSIGNMENT.encode(Math.min(subscription.readInt16BE(), VERSIONS.newest), { assigned, userData: null });
}

function leniently<Value>(encoded: Buffer, decode: (known: Buffer) => Value): Value | undefined {
  if (encoded.length < 2) return undefined;
  const known = Buffer.from(encoded);
  known.writeInt16BE(Math.min(known.readInt16BE(), VERSIONS.newest));
  try {
    return decode(known);
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
