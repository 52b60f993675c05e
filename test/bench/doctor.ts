// Tidemark alone: how long `doctor` takes to look at 1,000 groups on 10,000 partitions.
import { commandLineOf } from '../support/command-line.ts';
import { eventually } from '../support/eventually.ts';
import { stallGroup } from '../support/stalled-group.ts';
import { untilCheckpointed } from './growth.ts';
import { cpuSeconds } from './processes.ts';
import { type Bench, REPLICATED, secondsFor, startTidemark, using } from './systems.ts';
import { newTable, note, type Table } from './table.ts';

const PARTITIONS = 10_000;
const PARTITIONS_PER_GROUP = 100;
const SETTINGS = { 'group.initial.rebalance.delay.ms': 0, 'group.stall.timeout.ms': 1000 };

/** The worst case: each partition has ten groups, and every group is stalled on all of its partitions. */
export async function doctor({ load, runs, partitions: wanted }: Bench): Promise<Record<string, Table>> {
  const table = newTable('Tidemark');
  const partitions = Math.min(PARTITIONS, wanted);
  const groups = partitions / 10;
  await using(startTidemark(load, undefined, { settings: SETTINGS }), async (system) => {
    const { cluster } = system;
    const order = { topic: 'wide', ...REPLICATED, partitions, recordBytes: 100 };
    await system.ask('createTopic', order);
    await system.ask('produceToEach', order);
    for (let index = 0; index < groups; index++) {
      const own = Array.from(
        { length: PARTITIONS_PER_GROUP },
        (_, at) => (index * PARTITIONS_PER_GROUP + at) % partitions,
      );
      await stallGroup(cluster, `group-${index}`, { name: 'wide', partitions: own }, 0);
    }
    await untilCheckpointed(system);
    const { tidemark } = commandLineOf(() => cluster);
    const brokersCpu = () => system.pids().reduce((sum, pid) => sum + cpuSeconds(pid), 0);
    const measure = async (name: string, work: () => Promise<unknown>, target?: { below: number }) => {
      const before = brokersCpu();
      note(table, 'Tidemark', { name, unit: 's', value: await secondsFor(work), target });
      note(table, 'Tidemark', { name, unit: "s of all brokers' CPU", value: brokersCpu() - before });
    };
    // An answer that lacks some groups does not count, but its time does.
    const examine = () =>
      eventually(async () => (await tidemark('doctor')).stdout.includes(`${groups - 5} more groups have`), 120_000);
    const scrape = (id: number) => fetch(`${cluster.adminUrl(id)}/metrics`).then((page) => page.arrayBuffer());
    // A person on call gets this one, from brokers that were never asked or scraped.
    await measure('tidemark doctor, first run', examine, { below: 3 });
    for (let run = 0; run < runs; run++) {
      await measure('tidemark doctor, later runs', examine, { below: 3 });
      await measure('scrape all brokers', () => Promise.all(cluster.ids.map(scrape)));
    }
  });
  return { doctor: table };
}
