import { type Bench, REPLICATED, START, using } from './systems.ts';
import { newTable, note, type Table } from './table.ts';
import { LARGE } from './workloads.ts';

const ROW = { name: 'start until the first acknowledged write', unit: 's', target: { atMost: 0.2 } };

export async function start({ load, runs, systems }: Bench): Promise<Record<string, Table>> {
  const table = newTable('Kafka', 'Tidemark');
  // The first is the load tool's warm-up.
  for (let run = 0; run <= runs; run++) {
    for (const name of systems) {
      await using(START[name](load), async (system) => {
        await system.ask('createTopic', { topic: 'first', ...REPLICATED });
        await system.ask('produce', { topic: 'first', ...LARGE, records: 1 });
        if (run > 0) note(table, name, { ...ROW, value: (performance.now() - system.spawnedAtMs) / 1000 });
      });
    }
  }
  return { start: table };
}
