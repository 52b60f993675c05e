// Tidemark alone: what a second of one event loop carries.
import { type Bench, REPLICATED, type System, startTidemark, using, withTopic } from './systems.ts';
import { newTable, note, type Table } from './table.ts';
import { LARGE, WORKLOADS } from './workloads.ts';

const SHAPES = {
  'One broker, one replica': { brokers: 1, shape: { partitions: 6, replicas: 1 } },
  'Three brokers, three replicas': { brokers: 3, shape: REPLICATED },
};
/** What a record adds to the row's unit. */
const ROWS = {
  large: { name: 'produce 1 KB records in 128 KiB batches', unit: 'MB', perRecord: LARGE.recordBytes / 1e6 },
  small: { name: 'produce 100 B records', unit: 'MB', perRecord: 100 / 1e6 },
  tls: { name: 'produce over TLS', unit: 'MB', perRecord: LARGE.recordBytes / 1e6 },
  single: { name: 'produce one record a request', unit: 'requests', perRecord: 1 },
  backlog: { name: 'consume a backlog', unit: 'MB', perRecord: LARGE.recordBytes / 1e6 },
};

export async function loop({ load, keys, runs, seconds }: Bench): Promise<Record<string, Table>> {
  const table = newTable(...Object.keys(SHAPES));
  for (const [column, { brokers, shape }] of Object.entries(SHAPES)) {
    await using(startTidemark(load, keys, { brokers }), async (system: System) => {
      // The first is a warm-up.
      for (let run = 0; run <= runs; run++) {
        for (const [key, { name, unit, perRecord }] of Object.entries(ROWS)) {
          const pace = { seconds: seconds / 2, recordsPerSecond: 0 };
          const done = await withTopic(system, (topic) => WORKLOADS[key].run(system, topic, pace), shape);
          if (run > 0) note(table, column, { name, unit, value: (done.records * perRecord) / done.loopCpuSeconds });
        }
      }
    });
  }
  return { loop: table };
}
