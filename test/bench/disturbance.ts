// Tidemark alone: what work on old data does to the latency of live traffic.
import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.ts';
import { LoadTool } from './load-tool.ts';
import {
  type Bench,
  evictLogs,
  REPLICATED,
  secondsFor,
  startTidemark,
  type Tidemark,
  using,
  withTopic,
} from './systems.ts';
import { newTable, note, type Table } from './table.ts';
import { LARGE } from './workloads.ts';

const LIVE = { ...LARGE, recordsPerSecond: 10_000 };
const LEAD_IN_MS = 1500;
const VICTIM = 2;
const PATIENCE_MS = 600_000;

interface Disturbance {
  readonly shape?: object;
  readonly fill: { readonly records: number; readonly recordBytes: number; readonly keys?: number };
  /** Before and after the topic is filled. */
  before?(system: Tidemark): Promise<void>;
  after?(system: Tidemark): Promise<void>;
  /** Lasts as long as the work does. */
  run(system: Tidemark, topic: string, otherLoad: LoadTool): Promise<unknown>;
}

const BULK = { records: 1_000_000, recordBytes: 1000 };
const COMPACTED = { 'min.insync.replicas': '2', 'segment.bytes': String(16 << 20) };

const DISTURBANCES: Record<string, Disturbance> = {
  'a consumer reads cold data': {
    fill: BULK,
    async after(system) {
      // A broker that has restarted knows nothing of the data either.
      for (const id of system.cluster.ids) {
        await system.cluster.kill(id, 'SIGTERM');
        evictLogs(system, id);
        await system.restart(id);
        await system.cluster.untilHealthy();
      }
    },
    run: ({ cluster }, topic, otherLoad) => otherLoad.ask('consume', { bootstrap: cluster.bootstrap, topic, ...BULK }),
  },
  'a replica catches up': {
    fill: BULK,
    before: ({ cluster }) => cluster.kill(VICTIM, 'SIGTERM'),
    async run(system) {
      await system.restart(VICTIM);
      await system.cluster.untilHealthy();
    },
  },
  'every broker compacts': {
    shape: { ...REPLICATED, config: COMPACTED },
    fill: { records: 400_000, recordBytes: 1000, keys: 10_000 },
    async run(system, topic) {
      await system.cluster.admin().updateTopic(topic, { config: { ...COMPACTED, 'cleanup.policy': 'compact' } });
      await eventually(() => sleep(100).then(() => largestLogBytes(system, topic) < 2 * (16 << 20)), PATIENCE_MS);
    },
  },
};

export async function disturbance({ load, runs, seconds }: Bench, only = ''): Promise<Record<string, Table>> {
  const table = newTable('Undisturbed', 'Disturbed');
  // It stands in for a client on another machine.
  const otherLoad = new LoadTool();
  execFileSync('chrt', ['--idle', '--all-tasks', '--pid', '0', String(otherLoad.pid)]);
  const starting = startTidemark(load, undefined, { settings: { 'log.cleaner.backoff.ms': 500 } });
  await using(starting, async (system) => {
    await watchLive(system, () => sleep(2 * seconds * 1000));
    for (const [name, each] of Object.entries(DISTURBANCES).filter(([name]) => name.includes(only))) {
      for (let run = 0; run < runs; run++) {
        const calm = await watchLive(system, () => sleep(seconds * 1000));
        const disturbed = await withTopic(system, (topic) => disturb(system, topic, each, otherLoad), each.shape);
        const row = { name, unit: 'p99 ms', target: { atMost: 2 } };
        note(table, 'Undisturbed', { ...row, value: calm.p99Ms });
        note(table, 'Disturbed', { ...row, value: disturbed.p99Ms });
        const value = (each.fill.records * each.fill.recordBytes) / 1e6 / disturbed.seconds;
        note(table, 'Disturbed', { name, unit: 'MB/s of that work', value });
      }
    }
  }).finally(() => otherLoad.close());
  return { disturbance: table };
}

function disturb(system: Tidemark, topic: string, each: Disturbance, otherLoad: LoadTool) {
  return watchLive(
    system,
    () => each.run(system, topic, otherLoad),
    async () => {
      await each.before?.(system);
      await system.ask('produce', { topic, ...LARGE, ...each.fill });
      // Or the brokers would take the filling for the live traffic's rate.
      await sleep(2000);
      await each.after?.(system);
      // Brokers that have just started would be slow by themselves.
      if (each.after) await withTopic(system, (topic) => system.ask('latency', { topic, ...LIVE, seconds: 8 }));
    },
  );
}

/** The latency of live traffic for as long as `during` lasts. */
function watchLive(system: Tidemark, during: () => Promise<unknown>, prepare?: () => Promise<unknown>) {
  return withTopic(system, async (topic) => {
    await prepare?.();
    const watching = system.ask('latency', {
      topic,
      ...LIVE,
      seconds: PATIENCE_MS / 1000,
      countFromMs: Date.now() + LEAD_IN_MS,
    });
    await sleep(LEAD_IN_MS);
    const seconds = await secondsFor(during);
    const [{ p99Ms }] = await Promise.all([watching, system.ask('interrupt')]);
    return { p99Ms, seconds };
  });
}

function largestLogBytes(system: Tidemark, topic: string): number {
  const folders = system.cluster.ids.flatMap((id) =>
    Array.from({ length: REPLICATED.partitions }, (_, index) => join(system.logDirectory(id), `${topic}-${index}`)),
  );
  const bytesIn = (folder: string) =>
    readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  return Math.max(...folders.map(bytesIn));
}
