// Plays the part that programs.ts describes.
import { Consumer, FetchIsolationLevels, Producer, stringDeserializers, stringSerializers } from '@platformatic/kafka';

const [bootstrap, name, ...values] = process.argv.slice(2);
const common = { clientId: name, bootstrapBrokers: bootstrap.split(','), retries: 100, retryDelay: 100 };

const producer = new Producer({ ...common, transactionalId: name, idempotent: true, serializers: stringSerializers });
for (const value of values) {
  const transaction = await producer.beginTransaction();
  await transaction.send({ messages: [{ topic: name, value }] });
  await (value.startsWith('commit') ? transaction.commit() : transaction.abort());
}

const consumer = new Consumer({ ...common, groupId: name, deserializers: stringDeserializers, maxWaitTime: 300 });
const isolationLevel = FetchIsolationLevels.READ_COMMITTED;
for await (const { value } of await consumer.consume({ topics: [name], mode: 'earliest', isolationLevel }))
  console.log(value);
