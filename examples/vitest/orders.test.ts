// To run this, install Tidemark's tarball in this folder, and then: npm test
import kafkajs from 'kafkajs';
import { type Addresses, startCluster } from 'tidemark/testing';
import { afterAll, expect, onTestFinished, test } from 'vitest';

// The files that production gets.
const files = ['../production.yaml', '../topics.yaml'].map((path) => new URL(path, import.meta.url));
const cluster = await startCluster({ files });
afterAll(cluster.stop);

const { username, password, ...shopAddresses } = cluster.user('shop');
const shop = connect(shopAddresses, { mechanism: 'scram-sha-512', username, password });

function connect({ brokers }: Addresses, sasl?: kafkajs.SASLOptions): kafkajs.Kafka {
  return new kafkajs.Kafka({ brokers, sasl, logLevel: kafkajs.logLevel.NOTHING });
}

async function send(kafka: kafkajs.Kafka, topic: string, value: string): Promise<kafkajs.RecordMetadata> {
  const producer = kafka.producer();
  onTestFinished(() => producer.disconnect());
  await producer.connect();
  const [receipt] = await producer.send({ topic, messages: [{ key: 'ada', value }] });
  return receipt;
}

test('the shop reads the order that it wrote', async () => {
  await send(shop, 'orders', 'apples');

  const received: string[] = [];
  const consumer = shop.consumer({ groupId: 'shop-billing', maxWaitTimeInMs: 100 });
  onTestFinished(() => consumer.disconnect());
  await consumer.subscribe({ topic: 'orders', fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => void received.push(String(message.value)) });
  await expect.poll(() => received, { timeout: 20_000 }).toEqual(['apples']);
}, 30_000);

test('the shop may not write profiles', async () => {
  await expect(send(shop, 'customer_profiles', 'Ada')).rejects.toThrow('Not authorized');
}, 30_000);

test('writes go on while one of three brokers is down', async () => {
  await using three = await startCluster({ brokers: 3, topics: [{ name: 'orders', partitions: 3 }] });
  await three.stopBroker(0);
  expect(await send(connect(three), 'orders', 'pears')).toMatchObject({ baseOffset: '0' });
}, 30_000);
