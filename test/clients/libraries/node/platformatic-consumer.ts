// One consumer of platformatic.ts, in a thread that ends with its first error.
import { parentPort, workerData } from 'node:worker_threads';
import { Consumer, stringDeserializers } from '@platformatic/kafka';

const { common, name } = workerData;
const timing = { sessionTimeout: 6000, rebalanceTimeout: 10_000, heartbeatInterval: 500, maxWaitTime: 500 };
const consumer = new Consumer({ ...common, ...timing, groupId: name, deserializers: stringDeserializers });
consumer.on('consumer:heartbeat:error', ({ error }) => {
  throw error;
});
const stream = await consumer.consume({ topics: [name], mode: 'committed', fallbackMode: 'earliest', autocommit: 100 });
stream.on('data', ({ value }) => parentPort?.postMessage(value));
parentPort?.once('message', async () => {
  await consumer.close(true);
  process.exit();
});
