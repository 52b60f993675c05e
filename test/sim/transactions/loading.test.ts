import { expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { ListTransactions } from '../../../broker/protocol/messages/list-transactions.ts';
import { TRANSACTIONS_TOPIC } from '../../../broker/transactions/context.ts';
import { World } from '../../world/world.ts';
import { SimulatedClient } from '../clients/client.ts';

const PRODUCER = { transactionTimeoutMs: 60_000, producerId: -1, producerEpoch: -1 };

async function oneBroker() {
  const world = new World({ seed: 1, brokers: 1 });
  await world.startAll();
  const [machine] = world.machines;
  const client = new SimulatedClient(world, 'client');
  await world.resultOf(client.connect(machine));
  return { world, machine, client, isLoaded: () => machine.broker?.transactionCoordinator.current !== undefined };
}

test('idempotent producers, and tools that list transactions, leave the coordinator off', async () => {
  const { world, client, isLoaded } = await oneBroker();
  const answers = [
    await world.resultOf(client.send(InitProducerId, { ...PRODUCER, transactionalId: null })),
    await world.resultOf(client.send(ListTransactions, {})),
  ];
  await world.run(10_000);
  expect([answers.map(({ errorCode }) => errorCode), isLoaded()]).toEqual([[ErrorCode.NONE, ErrorCode.NONE], false]);
});

test.each([
  ['NOT_COORDINATOR', 60_000],
  ['INVALID_TRANSACTION_TIMEOUT', 0],
] as const)('a request that finds the coordinator off gets its answer all the same: %s', async (error, timeoutMs) => {
  const { world, client } = await oneBroker();
  const request = { ...PRODUCER, transactionalId: 't', transactionTimeoutMs: timeoutMs };
  expect((await world.resultOf(client.send(InitProducerId, request))).errorCode).toBe(ErrorCode[error]);
});

test('a request that comes while the coordinator loads succeeds, and a restart loads it unasked', async () => {
  const { world, machine, isLoaded } = await oneBroker();
  void machine.broker?.transactions.ensureTopic();
  await world.until('the topic is missing', () => world.image.topicIdsByName.has(TRANSACTIONS_TOPIC));
  expect(isLoaded()).toBe(false);
  const initiated = machine.broker?.transactions.onCoordinator((coordinator) =>
    coordinator.init('t', 60_000, undefined),
  );
  expect(await world.resultOf(initiated)).toMatchObject({ ok: true });
  machine.crash();
  machine.start();
  await world.until('the coordinator stays off', isLoaded);
});
