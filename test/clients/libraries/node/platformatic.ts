// Plays the part that libraries.test.ts describes.
import { Admin, Consumer, Producer, stringDeserializers, stringSerializers } from '@platformatic/kafka';
import { bootstrap, name, produceUntilTold } from './part.ts';

const common = { clientId: name, bootstrapBrokers: bootstrap.split(',') };
const creator = new Admin(common);
await creator.createTopics({ topics: [name], partitions: 3, replicas: 3 });
await creator.close();

const timing = { sessionTimeout: 6000, rebalanceTimeout: 10_000, heartbeatInterval: 500, maxWaitTime: 500 };
const consumers = new Set<{ close(force: boolean): Promise<void> }>();

/** A consumer never looks for its coordinator again, so one that fails is replaced. */
function startConsumer(): void {
  const consumer = new Consumer({ ...common, ...timing, groupId: name, deserializers: stringDeserializers });
  const replace = (): void => {
    if (!consumers.delete(consumer)) return;
    consumer.close(true).catch(() => undefined);
    startConsumer();
  };
  consumers.add(consumer);
  consumer
    .on('error', replace)
    .on('consumer:heartbeat:error', replace)
    .consume({ topics: [name], mode: 'committed', fallbackMode: 'earliest', autocommit: 100 })
    .then((stream) => stream.on('data', ({ value }) => console.log(`consumed ${value}`)).on('error', replace), replace);
}

startConsumer();
startConsumer();
const producer = new Producer({ ...common, serializers: stringSerializers });

/** A producer's own retries all go to the same broker, so a send to a dead one is repeated with fresh metadata. */
async function send(value: string, partition: number, attemptsLeft = 10): Promise<unknown> {
  return producer.send({ messages: [{ topic: name, value, partition }] }).catch((error) => {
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
const leaving = [...consumers];
consumers.clear();
await Promise.all([producer.close(), ...leaving.map((consumer) => consumer.close(true))]);
await admin.deleteGroups({ groups: [name] });
await admin.close();
// A consumer that could not leave its group keeps its other connections open.
process.exit();
