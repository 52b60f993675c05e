// One broker with default settings, among 1,000 half-sent requests, 100 consumers that never read and oversize batches.
import { setTimeout as sleep } from 'node:timers/promises';
import { oversizeBatches, roundTrip, UnrulyClients } from '../cluster/wire/unruly-clients.ts';
import { batchOf } from '../support/batches.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { WireClient } from '../support/wire-client.ts';
import { WireTopic } from '../support/wire-topic.ts';
import { residentMegabytes } from './processes.ts';
import { type Table, tableOf } from './table.ts';

const MIB = 1024 * 1024;
const DURATION_MS = 60_000;

export async function overload(): Promise<Record<string, Table>> {
  const batches = oversizeBatches(100 * MIB, ['gzip', 'zstd', 'lz4']);
  const cluster = await DevCluster.start({ brokers: 1 });
  try {
    const [full, topic] = [
      await WireTopic.create(cluster.ports, 'full'),
      await WireTopic.create(cluster.ports, 'normal'),
    ];
    for (let count = 0; count < 60; count++) await full.produce(batchOf(Array(100).fill('x'.repeat(10_000))));
    const unruly = new UnrulyClients(full);
    const times: number[] = [];
    try {
      for (const batch of batches) unruly.stream(batch);
      await unruly.neverRead(100);
      await unruly.sendHalves(1000, 50 * MIB);
      const client = await WireClient.connect(topic.port());
      for (const endMs = Date.now() + DURATION_MS; Date.now() < endMs; await sleep(100)) {
        const startMs = performance.now();
        await roundTrip(client, topic, times.length);
        times.push(performance.now() - startMs);
      }
      client.close();
    } finally {
      await unruly.stop();
    }
    return {
      overload: tableOf([
        ['peak memory', 'MB', residentMegabytes(cluster.pid(0), 'peak')],
        ['oversize batches refused', '', unruly.refusedBatches],
        ['half-sent requests closed', '', unruly.closedByBroker],
        ['round trips of 1 MB by a normal client', '', times.length],
        ['its first round trip', 'ms', times[0]],
        ['its slowest later one', 'ms', Math.max(...times.slice(1))],
      ]),
    };
  } finally {
    await cluster.stop();
  }
}
