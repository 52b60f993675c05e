import { Writer } from '../../broker/protocol/codec/writer.ts';

/** The metadata with which a consumer joins its group, in version 0. */
export function subscriptionTo(...topics: string[]): Buffer {
  const writer = new Writer();
  writer.int16(0);
  writer.int32(topics.length);
  for (const topic of topics) writer.string(topic, false);
  writer.int32(-1);
  return Buffer.concat(writer.finish() as Buffer[]);
}
