import { expect, onTestFinished, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { batchOf, recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { WireTopic } from '../../support/wire-topic.ts';

test("a producer's second batch does not overtake a first one that was refused", async () => {
  const cluster = await DevCluster.start({ brokers: 1 });
  onTestFinished(() => cluster.stop());
  const send = async (topic: WireTopic, baseSequence: number) =>
    (await topic.produce(batchOf([`${baseSequence}`], { producerId: 7, baseSequence }), { version: 9 })).errorCode;
  expect(await send(new WireTopic(cluster.ports, 'late', ''), 0)).toBe(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
  const topic = await WireTopic.create(cluster.ports, 'late');
  expect([await send(topic, 1), await send(topic, 0), await send(topic, 1)]).toEqual([
    ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER,
    0,
    0,
  ]);
  expect(recordsOf((await topic.fetch(0)).records).map(({ value }) => value)).toEqual(['0', '1']);

  const small = await WireTopic.create(cluster.ports, 'small', { config: { 'max.message.bytes': 200 } });
  const large = batchOf(['x'.repeat(300)], { producerId: 7, baseSequence: 0 });
  expect((await small.produce(large, { version: 9 })).errorCode).toBe(ErrorCode.MESSAGE_TOO_LARGE);
  expect(await send(small, 1)).toBe(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
});
