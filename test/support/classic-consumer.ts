// What classic consumers put into JoinGroup and SyncGroup, written apart from the broker's own reading of it.
import { Reader } from '../../broker/protocol/codec/reader.ts';
import { Writer } from '../../broker/protocol/codec/writer.ts';
import { subscriptionTo } from './consumer-protocol.ts';

const VERSION_1 = Buffer.of(0, 1);

function listed(topic: string, partitions: readonly number[]): Buffer {
  const writer = new Writer();
  writer.int32(1);
  writer.string(topic, false);
  for (const each of [partitions.length, ...partitions]) writer.int32(each);
  return Buffer.concat(writer.finish() as Buffer[]);
}

/** A cooperative consumer's subscription, with the partitions that it goes on consuming. */
export function subscriptionOwning(topic: string, owned: readonly number[]): Buffer {
  return Buffer.concat([VERSION_1, subscriptionTo(topic).subarray(2), listed(topic, owned)]);
}

export function assignmentOf(topic: string, partitions: readonly number[]): Buffer {
  return Buffer.concat([VERSION_1, listed(topic, partitions), Buffer.alloc(4, 0xff)]);
}

/** Those of the assignment's first topic. */
export function partitionsIn(assignment: Buffer = Buffer.alloc(0)): number[] {
  const reader = new Reader(assignment.subarray(2));
  if (assignment.length === 0 || reader.int32() === 0) return [];
  reader.string(reader.int16(), false);
  return Array.from({ length: reader.int32() }, () => reader.int32());
}
