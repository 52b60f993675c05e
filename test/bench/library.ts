// Tidemark alone: how long a test waits for `tidemark/testing`.
import { startCluster } from 'tidemark/testing';
import type { Bench } from './systems.ts';
import { newTable, note, type Table } from './table.ts';

const topics = [{ name: 'orders', partitions: 3 }];
const files = ['production', 'topics'].map((name) => new URL(`../../examples/${name}.yaml`, import.meta.url));
const ROWS = [
  { name: 'start one broker with a topic', options: { topics }, target: { below: 1 } },
  { name: "start one broker with production's files", options: { files }, target: { below: 1 } },
  { name: 'start three brokers with a topic', options: { brokers: 3, topics } },
];

export async function library({ runs }: Bench): Promise<Record<string, Table>> {
  const table = newTable('Tidemark');
  // The first fills the page cache.
  for (let run = 0; run <= runs; run++) {
    for (const { options, ...row } of ROWS) {
      const startedMs = performance.now();
      const cluster = await startCluster(options);
      if (run > 0) note(table, 'Tidemark', { ...row, unit: 's', value: (performance.now() - startedMs) / 1000 });
      await cluster.stop();
    }
  }
  return { library: table };
}
