// Plays the part that libraries.test.ts describes.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Admin, ProduceAcks, Producer, stringSerializers } from '@platformatic/kafka';
import { bootstrap, name, produceUntilTold } from './part.ts';

const common = { clientId: name, bootstrapBrokers: bootstrap.split(',') };
const creator = new Admin(common);
await creator.createTopics({ topics: [name], partitions: 3, replicas: 3 });
await creator.close();

const consumers = new Set<Worker>();

/** A consumer never looks for its coordinator again, and may throw uncaught once that is gone. So it is restarted. */
function startConsumer(): void {
  const consumer = new Worker(new URL('./platformatic-consumer.ts', import.meta.url), { workerData: { common, name } });
  consumers.add(consumer);
  consumer.on('message', (value) => console.log(`consumed ${value}`));
  consumer.on('error', (error) => {
    console.error(error.message);
    if (consumers.delete(consumer)) startConsumer();
  });
}

startConsumer();
startConsumer();
const producer = new Producer({ ...common, serializers: stringSerializers });

/** A producer's own retries all go to the same broker, so a send to a dead one is repeated with fresh metadata. */
async function send(value: string, partition: number, attemptsLeft = 10): Promise<unknown> {
  return producer.send({ acks: ProduceAcks.ALL, messages: [{ topic: name, value, partition }] }).catch((error) => {
    if (attemptsLeft === 0) throw error;
    producer.clearMetadata();
    return send(value, partition, attemptsLeft - 1);
  });
}

await produceUntilTold(send);

const admin = new Admin(common);
console.log(`groups ${[...(await admin.listGroups()).keys()]}`);
console.log(`members ${(await admin.describeGroups({ groups: [name] })).get(name)?.members.size}`);
const [fetched] = await admin.listConsumerGroupOffsets({ groups: [name] });
const partitions = fetched?.topics.flatMap((topic) => topic.partitions) ?? [];
console.log(`offsets ${partitions.reduce((sum, { committedOffset }) => sum + committedOffset, 0n)}`);
for (const consumer of consumers) consumer.postMessage('leave');
await Promise.all([producer.close(), ...[...consumers].map((consumer) => once(consumer, 'exit'))]);
await admin.deleteGroups({ groups: [name] });
await admin.close();
