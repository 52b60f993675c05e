// Plays the part that libraries.test.ts describes.
import kafkajs from 'kafkajs';
import { bootstrap, name, produceUntilTold } from './part.ts';

const kafka = new kafkajs.Kafka({ brokers: bootstrap.split(','), logLevel: kafkajs.logLevel.NOTHING });
const creator = kafka.admin();
await creator.connect();
await creator.createTopics({ topics: [{ topic: name, numPartitions: 3, replicationFactor: 3 }] });
await creator.disconnect();

// A consumer that loses its coordinator restarts as a new member, and the group waits out its former session.
const options = { groupId: name, sessionTimeout: 6000, heartbeatInterval: 500, maxWaitTimeInMs: 500 };
const consumers = [0, 1].map(() => kafka.consumer(options));
for (const consumer of consumers) {
  await consumer.connect();
  await consumer.subscribe({ topics: [name], fromBeginning: true });
  void consumer.run({ eachMessage: async ({ message }) => console.log(`consumed ${message.value}`) });
}
const producer = kafka.producer();
await producer.connect();
await produceUntilTold((value, partition) => producer.send({ topic: name, messages: [{ value, partition }] }));

// An admin that was connected before the broker died would ask that one too.
const admin = kafka.admin();
await admin.connect();
console.log(`groups ${(await admin.listGroups()).groups.map(({ groupId }) => groupId)}`);
console.log(`members ${(await admin.describeGroups([name])).groups[0]?.members.length}`);
const [fetched] = await admin.fetchOffsets({ groupId: name });
console.log(`offsets ${fetched?.partitions.reduce((sum, { offset }) => sum + Number(offset), 0)}`);
await Promise.all([producer, ...consumers].map((client) => client.disconnect()));
await admin.deleteGroups([name]);
await admin.disconnect();
