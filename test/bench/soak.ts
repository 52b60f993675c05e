import { residentMegabytes } from './processes.ts';
import { type Bench, startTidemark, using } from './systems.ts';
import { type Table, tableOf } from './table.ts';
import { LARGE } from './workloads.ts';

/** Tidemark alone: full load and no fault, under which no leader and no ISR may change. */
export function soak({ load, minutes }: Bench): Promise<Record<string, Table>> {
  // It writes more than a disk holds.
  const settings = { 'log.retention.check.interval.ms': 5000 };
  return using(startTidemark(load, undefined, { settings }), async ({ cluster, ask, pids }) => {
    const config = { 'retention.bytes': 128 << 20, 'segment.bytes': 64 << 20 };
    await ask('createTopic', { topic: 'soak', partitions: 6, config });
    const before = (await cluster.admin().cluster()).metadataVersion;
    const sent = await ask('produce', { topic: 'soak', ...LARGE, seconds: 60 * minutes });
    return {
      soak: tableOf([
        [`${minutes} minutes of full load`, 'MB/s', (sent.records * LARGE.recordBytes) / 1e6 / sent.seconds],
        ['leader elections', '', await cluster.metric('tidemark_leader_elections_total')],
        ['ISR shrinks', '', await cluster.metric('tidemark_isr_shrinks_total')],
        ['metadata changes', '', (await cluster.admin().cluster()).metadataVersion - before],
        ['peak memory of a broker', 'MB', Math.max(...pids().map((pid) => residentMegabytes(pid, 'peak')))],
      ]),
    };
  });
}
