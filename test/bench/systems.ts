import { readFileSync } from 'node:fs';
import { STANDARD_JVM_FLAGS, startApacheKafka } from '../support/apache-kafka.ts';
import { DevCluster, isRunning } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { LoadTool } from './load-tool.ts';

export const IDS = [0, 1, 2];
const TICKS_PER_SECOND = 100;

/** Three brokers with their default settings, and a load tool that points at them. */
export interface System {
  readonly load: LoadTool;
  /** Only for Tidemark. */
  readonly cluster?: DevCluster;
  pid(id: number): number;
  controller(): Promise<number>;
  restart(id: number): Promise<void>;
  stop(): Promise<void>;
}

export const SYSTEMS: Record<string, () => Promise<System>> = {
  async kafka() {
    const kafka = await startApacheKafka({ jvmFlags: STANDARD_JVM_FLAGS });
    const load = new LoadTool(kafka.bootstrap);
    return {
      load,
      pid: kafka.pid,
      controller: async () => (await load.ask('quorumLeader')).id,
      restart: kafka.restart,
      stop: () => kafka.stop().finally(() => load.close()),
    };
  },
  async tidemark() {
    // The soak writes more than a disk holds.
    const cluster = await DevCluster.start({ settings: { 'log.retention.check.interval.ms': 5000 } });
    const load = new LoadTool(cluster.bootstrap);
    return {
      load,
      cluster,
      pid: (id) => cluster.pid(id),
      controller: async () => (await cluster.admin().cluster()).controllerId as number,
      async restart(id) {
        await eventually(() => !isRunning(cluster.pid(id)));
        await cluster.restart(id);
      },
      stop: () => cluster.stop().finally(() => load.close()),
    };
  },
};

/** User and system time of all three brokers. */
export function cpuSeconds(system: System): number {
  const ticks = IDS.map((id) => {
    const fields = readFileSync(`/proc/${system.pid(id)}/stat`, 'utf8')
      .split(') ')[1]
      .split(' ');
    return Number(fields[11]) + Number(fields[12]);
  });
  return ticks.reduce((sum, each) => sum + each) / TICKS_PER_SECOND;
}

/** Of the broker that uses most, in millions of bytes. */
export function residentMegabytes(system: System): number {
  const kibibytes = IDS.map((id) =>
    Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${system.pid(id)}/status`, 'utf8'))?.[1]),
  );
  return (Math.max(...kibibytes) * 1024) / 1e6;
}
