import { afterAll, beforeAll, expect, test } from 'vitest';
import { EndTxn } from '../../broker/protocol/messages/end-txn.ts';
import { FindCoordinator } from '../../broker/protocol/messages/find-coordinator.ts';
import { InitProducerId } from '../../broker/protocol/messages/init-producer-id.ts';
import { Produce } from '../../broker/protocol/messages/produce.ts';
import { BatchFlag } from '../../broker/protocol/records/batch-header.ts';
import type { Finding } from '../../cli/doctor/finding.ts';
import { batchOf } from '../support/batches.ts';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { ask } from '../support/wire-client.ts';
import { WireTopic } from '../support/wire-topic.ts';

let cluster: DevCluster;
const { tidemark } = commandLineOf(() => cluster);

beforeAll(async () => {
  cluster = await DevCluster.start({ settings: { 'transaction.state.log.num.partitions': 3 } });
});
afterAll(() => cluster.stop());

test('a transaction that is holding consumers back, which the metrics show too', async () => {
  const transactionalId = 'slow job';
  const [port, producer] = await eventually(async () => {
    const found = await ask(cluster.ports[0], FindCoordinator, { keyType: 1, coordinatorKeys: [transactionalId] });
    const { port } = found.coordinators[0];
    const given = await ask(port, InitProducerId, { transactionalId, transactionTimeoutMs: 600_000 });
    return given.errorCode === 0 && [port, { producerId: given.producerId, producerEpoch: given.producerEpoch }];
  });
  const held = await WireTopic.create(cluster.ports, 'held', { replicas: [[0, 1, 2]] });
  const request = held.produceRequest(batchOf(['a', 'b'], { ...producer, flags: BatchFlag.transactional }));
  await eventually(async () => {
    const { responses } = await ask(held.port(), Produce, { ...request, transactionalId });
    return responses[0].partitionResponses[0].errorCode === 0;
  });
  const open = async () =>
    JSON.parse((await tidemark('doctor -o json')).stdout).findings.filter(
      ({ code }: Finding) => code === 'TransactionOpen',
    );
  await eventually(async () =>
    expect(await open()).toMatchObject([
      {
        cause: 'Transaction slow job is holding consumers back',
        evidence: [expect.anything(), 'On held/0, read_committed stops at offset 0, before 2 records.'],
      },
    ]),
  );
  expect(await cluster.metric('tidemark_open_transactions')).toBe(1);
  expect(await cluster.metric('tidemark_oldest_open_transaction_age_seconds')).toBeGreaterThanOrEqual(3);
  expect((await ask(port, EndTxn, { transactionalId, ...producer, committed: true })).errorCode).toBe(0);
  await eventually(async () => (await cluster.metric('tidemark_transactions_total')) === 1);
  expect(await open()).toEqual([]);
});
