import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import kafkajs from 'kafkajs';
import { startTidemark } from './tidemark.ts';

const { container, bootstrap } = await startTidemark({ TIDEMARK_CONFIG_NUM_PARTITIONS: '3' });
const kafka = new kafkajs.Kafka({ brokers: [bootstrap], logLevel: kafkajs.logLevel.NOTHING });
const producer = kafka.producer({ transactionalId: 'shop' });
const consumer = kafka.consumer({ groupId: 'billing', maxWaitTimeInMs: 100 });

after(async () => {
  await Promise.all([producer.disconnect(), consumer.disconnect()]);
  await container.stop();
});

test('a group reads the orders that a transaction wrote', async () => {
  const orders = ['apples', 'pears', 'plums'];
  await producer.connect();
  const transaction = await producer.transaction();
  await transaction.send({ topic: 'orders', messages: orders.map((value, partition) => ({ partition, value })) });
  await transaction.commit();

  const received: string[] = [];
  const { promise: allReceived, resolve } = Promise.withResolvers<void>();
  await consumer.connect();
  await consumer.subscribe({ topic: 'orders', fromBeginning: true });
  await consumer.run({
    async eachMessage({ message }) {
      if (received.push(String(message.value)) === orders.length) resolve();
    },
  });
  await allReceived;
  assert.deepEqual(received.sort(), orders);
});
