import { setTimeout as sleep } from 'node:timers/promises';
import { cpuSeconds, residentMegabytes, type System } from './systems.ts';

const RECORD_BYTES = 1000;
const SECONDS = 10;
const WARM_UP_ROUNDS = 8;
const STEADY = { recordsPerSecond: 1000, producer: { 'linger.ms': 0 } };
const LARGE_BATCHES = { 'batch.size': 262_144, 'linger.ms': 5 };

export async function throughput(system: System): Promise<Record<string, number>> {
  const { load } = system;
  await sleep(5000);
  const figures: Record<string, number> = { 'idle RSS, MB': residentMegabytes(system) };
  const measure = async (name: string, command: string, order: object) => {
    const cpuBefore = cpuSeconds(system);
    const { records, seconds, failed = 0 } = await load.ask(command, { seconds: SECONDS, ...order });
    if (failed > 0) throw new Error(`${failed} sends failed`);
    figures[`${name}, MB/s`] = (records * RECORD_BYTES) / 1e6 / seconds;
    figures[`${name}, broker CPU s/GB`] = (cpuSeconds(system) - cpuBefore) / ((records * RECORD_BYTES) / 1e9);
    return records;
  };
  const withTopic = async (topic: string, use: (order: object) => Promise<unknown>) => {
    await load.ask('createTopic', { topic, partitions: 6, config: { 'min.insync.replicas': 2 } });
    await use({ topic, recordBytes: RECORD_BYTES });
    await load.ask('deleteTopic', { topic });
  };

  // Both runtimes compile as they go, and on few cores three JVMs take minutes over it.
  for (let round = 0; round < WARM_UP_ROUNDS; round++) {
    await withTopic(`warm-up-${round}`, async (order) => {
      // First, since it reads the topic from its beginning.
      await load.ask('latency', { ...order, ...STEADY, seconds: 1 });
      const { records, seconds } = await load.ask('produce', { ...order, seconds: 15 });
      await load.ask('consume', { ...order, ...(await load.ask('awaitInSync', order)), seconds: 2 });
      console.error(`warm-up round ${round}: ${Math.round((records * RECORD_BYTES) / 1e6 / seconds)} MB/s`);
    });
  }
  await withTopic('default', (order) => measure('produce, default batches', 'produce', order));
  await withTopic('large', async (order) => {
    const records = await measure('produce, 256 KiB batches', 'produce', { ...order, producer: LARGE_BATCHES });
    await measure('consume', 'consume', { ...order, records });
  });
  figures['RSS after load, MB'] = residentMegabytes(system);
  await withTopic('latency', async (order) => {
    const { p50Ms, p99Ms } = await load.ask('latency', { ...order, ...STEADY, seconds: SECONDS });
    figures['end-to-end latency p50, ms'] = p50Ms;
    figures['end-to-end latency p99, ms'] = p99Ms;
  });
  return figures;
}
