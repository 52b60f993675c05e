import { residentMegabytes } from './processes.ts';
import { type Bench, START, type System } from './systems.ts';
import { median, newTable, note, type Table } from './table.ts';
import { LARGE, runWorkload, WORKLOADS } from './workloads.ts';

/** Through all workloads. Three JVMs on few cores compile for minutes, and Node for seconds. */
const WARM_UP_ROUNDS: Record<string, number> = { Kafka: 5, Tidemark: 2 };
const WARM_UP_SECONDS = 5;

/** Both clusters stay up, so that they stay warm, and take turns under one load tool. */
export async function compare(bench: Bench): Promise<Record<string, Table>> {
  const tables = { compare: newTable('Kafka', 'Tidemark'), limit: newTable('Plain copy') };
  const systems = new Map<string, System>();
  try {
    for (const name of bench.systems) systems.set(name, await START[name](bench.load, bench.keys));
    for (const [name, system] of systems) await warmUp(name, system);
    await takeTurns(bench, systems, tables.compare);
    for (const [name, system] of systems) {
      const value = Math.max(...system.pids().map((pid) => residentMegabytes(pid, 'peak')));
      note(tables.compare, name, { name: 'peak memory of a broker', unit: 'MB', value, target: { atMost: 0.25 } });
    }
  } finally {
    await Promise.all([...systems.values()].map((system) => system.stop()));
  }
  for (let run = 0; run < bench.runs; run++) await copyPlainly(bench, tables.limit);
  return tables;
}

async function warmUp(name: string, system: System): Promise<void> {
  const seconds = WARM_UP_SECONDS;
  for (let round = 0; round < WARM_UP_ROUNDS[name]; round++) {
    const { records } = await runWorkload(system, WORKLOADS.large, { seconds, recordsPerSecond: 0 });
    console.error(`${name}: warm-up round ${round} began at ${Math.round(records / seconds)} records a second`);
    const pace = { seconds, recordsPerSecond: records / seconds / 2 };
    for (const workload of Object.values(WORKLOADS).slice(1)) await runWorkload(system, workload, pace);
  }
}

async function takeTurns({ runs, seconds }: Bench, systems: Map<string, System>, table: Table): Promise<void> {
  const { latency, ...others } = WORKLOADS;
  const inTurn = (run: number) => (run % 2 === 0 ? [...systems] : [...systems].reverse());
  for (let run = 0; run < runs; run++) {
    for (const workload of Object.values(others)) {
      for (const [name, system] of inTurn(run)) {
        note(table, name, ...workload.rows(await runWorkload(system, workload, { seconds, recordsPerSecond: 0 })));
      }
    }
  }
  const { Kafka, Tidemark } = table.series[0].runs;
  const recordsPerSecond = (median(Kafka ?? Tidemark) * 1e6) / LARGE.recordBytes / 2;
  for (let run = 0; run < runs; run++) {
    for (const [name, system] of inTurn(run)) {
      note(table, name, ...latency.rows(await runWorkload(system, latency, { seconds, recordsPerSecond })));
    }
  }
}

async function copyPlainly({ load, seconds }: Bench, table: Table): Promise<void> {
  // It is so fast that a whole run would measure the disk.
  const copied = await load.ask('plainCopy', { copies: 3, seconds: seconds / 2 });
  const name = 'socket to file, three copies';
  note(
    table,
    'Plain copy',
    { name, unit: 'MB/s', value: copied.bytes / 1e6 / copied.seconds },
    { name, unit: 'CPU s/GB', value: copied.receiverCpuSeconds / (copied.bytes / 1e9) },
  );
}
