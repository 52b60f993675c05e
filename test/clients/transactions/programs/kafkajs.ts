// Plays the part that programs.ts describes.
import kafkajs from 'kafkajs';

const [bootstrap, name, ...values] = process.argv.slice(2);
const kafka = new kafkajs.Kafka({ brokers: bootstrap.split(','), logLevel: kafkajs.logLevel.NOTHING });

const producer = kafka.producer({ transactionalId: name, idempotent: true, maxInFlightRequests: 1 });
await producer.connect();
for (const value of values) {
  const transaction = await producer.transaction();
  await transaction.send({ topic: name, messages: [{ value }] });
  await (value.startsWith('commit') ? transaction.commit() : transaction.abort());
}

const consumer = kafka.consumer({ groupId: name, readUncommitted: false, maxWaitTimeInMs: 300 });
await consumer.connect();
await consumer.subscribe({ topics: [name], fromBeginning: true });
await consumer.run({ eachMessage: async ({ message }) => console.log(String(message.value)) });
