// Tidemark alone: what a restart reads.
import { readMegabytes } from './processes.ts';
import { type Bench, evictLogs, REPLICATED, secondsFor, startTidemark, type Tidemark, using } from './systems.ts';
import { newTable, note, type Table } from './table.ts';
import { LARGE } from './workloads.ts';

const RECORDS_BY_COLUMN = { 'Logs of 40 MB': 40_000, 'Logs of 4 GB': 4_000_000 };
const RECORDS_SINCE_CHECKPOINT = 100_000;
const VICTIM = 2;

export async function restart({ load, runs }: Bench): Promise<Record<string, Table>> {
  const table = newTable(...Object.keys(RECORDS_BY_COLUMN));
  for (const [column, records] of Object.entries(RECORDS_BY_COLUMN)) {
    await using(startTidemark(load), async (system) => {
      const order = { topic: 'kept', ...REPLICATED, ...LARGE };
      await system.ask('createTopic', order);
      await system.ask('produce', { ...order, records });
      const measure = async (name: string, signal: 'SIGTERM' | 'SIGKILL') => {
        const { seconds, megabytes } = await startAgain(system, signal);
        note(table, column, { name, unit: 's', value: seconds }, { name, unit: 'MB read', value: megabytes });
      };
      for (let run = 0; run < runs; run++) await measure('start after a clean stop', 'SIGTERM');
      for (let run = 0; run < runs; run++) {
        await startAgain(system, 'SIGTERM');
        await system.ask('produce', { ...order, records: RECORDS_SINCE_CHECKPOINT });
        await measure('start after a crash, 100 MB past the checkpoints', 'SIGKILL');
      }
    });
  }
  return { restart: table };
}

async function startAgain(system: Tidemark, signal: 'SIGTERM' | 'SIGKILL') {
  await system.cluster.kill(VICTIM, signal);
  evictLogs(system, VICTIM);
  const seconds = await secondsFor(() => system.restart(VICTIM));
  const megabytes = readMegabytes(system.cluster.pid(VICTIM));
  await system.cluster.untilHealthy();
  return { seconds, megabytes };
}
