import { afterAll, beforeAll, expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { BatchFlag } from '../../../broker/protocol/records/batch-header.ts';
import { batchOf, recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { WireTransactions } from '../../support/wire-transactions.ts';

const { NONE, NOT_ENOUGH_REPLICAS, OUT_OF_ORDER_SEQUENCE_NUMBER } = ErrorCode;

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 2, settings: { 'transaction.state.log.num.partitions': 1 } });
});
afterAll(() => cluster.stop());

/** Each sequence in a request of its own, and the answers' error codes. */
async function send(topic: WireTopic, sequences: number[], producerId = 7): Promise<number[]> {
  const errorCodes: number[] = [];
  for (const baseSequence of sequences) {
    const batch = batchOf([`${baseSequence}`], { producerId, baseSequence });
    errorCodes.push((await topic.produce(batch, { version: 9 })).errorCode);
  }
  return errorCodes;
}

test("a producer's second batch does not overtake a first one that was refused", async () => {
  expect(await send(new WireTopic(cluster.ports, 'late', ''), [0])).toEqual([ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
  const topic = await WireTopic.create(cluster.ports, 'late');
  expect(await send(topic, [1, 0, 1])).toEqual([NOT_ENOUGH_REPLICAS, NONE, NONE]);
  expect(recordsOf((await topic.fetch(0)).records).map(({ value }) => value)).toEqual(['0', '1']);

  const small = await WireTopic.create(cluster.ports, 'small', { config: { 'max.message.bytes': 200 } });
  const large = batchOf(['x'.repeat(300)], { producerId: 7, baseSequence: 0 });
  expect((await small.produce(large, { version: 9 })).errorCode).toBe(ErrorCode.MESSAGE_TOO_LARGE);
  expect(await send(small, [1])).toEqual([OUT_OF_ORDER_SEQUENCE_NUMBER]);
});

test("so it is with a transaction's first batch", async () => {
  const topic = await WireTopic.create(cluster.ports, 'transactional');
  const { transactionalId, producer } = await WireTransactions.start(topic, 'job');
  const write = async (baseSequence: number, isDamaged = false) => {
    const batch = batchOf(['a'], { ...producer, baseSequence, flags: BatchFlag.transactional });
    if (isDamaged) batch[batch.length - 1] ^= 1;
    const { responses } = await ask(topic.port(), Produce, { ...topic.produceRequest(batch), transactionalId });
    return only(only(responses).partitionResponses).errorCode;
  };
  expect(await write(0, true)).toBe(ErrorCode.CORRUPT_MESSAGE);
  expect([await write(1), await write(0), await write(1)]).toEqual([NOT_ENOUGH_REPLICAS, NONE, NONE]);
});

test('batches behind one that lacked replicas may be sent again, and a true gap is still out of order', async () => {
  const topic = await WireTopic.create(cluster.ports, 'short', {
    replicas: [[0, 1]],
    config: { 'min.insync.replicas': 2 },
  });
  for (const producerId of [7, 8]) expect(await send(topic, [0], producerId)).toEqual([NONE]);
  await cluster.kill(1, 'SIGTERM');
  await eventually(async () => (await send(topic, [0]))[0] === NOT_ENOUGH_REPLICAS);
  expect(await send(topic, [1])).toEqual([NOT_ENOUGH_REPLICAS]);
  expect(await send(topic, [2], 8)).toEqual([NOT_ENOUGH_REPLICAS]);
  await cluster.restart(1);
  await cluster.untilHealthy();

  expect(await send(topic, [2, 3])).toEqual([NOT_ENOUGH_REPLICAS, NOT_ENOUGH_REPLICAS]);
  expect(await send(topic, [1, 3, 2, 3])).toEqual([NONE, NOT_ENOUGH_REPLICAS, NONE, NONE]);
  expect(await send(topic, [5])).toEqual([OUT_OF_ORDER_SEQUENCE_NUMBER]);
  expect(await send(topic, [2], 8)).toEqual([OUT_OF_ORDER_SEQUENCE_NUMBER]);
});
