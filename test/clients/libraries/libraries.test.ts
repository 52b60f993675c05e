// Each program gets the bootstrap address and one name for its topic and its group, and plays this part:
// 1. It creates the topic with three partitions, and starts two consumers that commit and print "consumed N".
// 2. It sends 0, 1, 2... to the partitions in turn and prints "acknowledged N". A send that fails ends it.
// 3. At the first line of input it stops sending, and prints "produced all".
// 4. At the second it prints the "groups", and this one's "members" and summed "offsets". It leaves, and deletes the group.
import { expect, onTestFinished, test } from 'vitest';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { WatchedGroup } from '../../support/watched-group.ts';
import { ask } from '../../support/wire-client.ts';
import { PROGRAMS } from './programs.ts';

const NAME = 'orders';

/** A client without idempotence may have written a record twice, so this can exceed what was acknowledged. */
async function recordCount({ ports }: DevCluster): Promise<number> {
  const partitions = [0, 1, 2].map((partitionIndex) => ({ partitionIndex, timestamp: -1 }));
  const request = { replicaId: -1, topics: [{ name: NAME, partitions }] };
  const answers = await Promise.allSettled(ports.map((port) => ask(port, ListOffsets, request)));
  const led = answers
    .flatMap((answer) => (answer.status === 'fulfilled' ? answer.value.topics[0].partitions : []))
    .filter(({ errorCode }) => errorCode === 0);
  expect(led).toHaveLength(3);
  return led.reduce((sum, { offset }) => sum + offset, 0);
}

test.each(Object.entries(PROGRAMS))(
  "%s produces, consumes and commits through its coordinator's death",
  async (_, build) => {
    const start = build();
    const cluster = await DevCluster.start({ settings: { 'group.initial.rebalance.delay.ms': 0 } });
    onTestFinished(() => cluster.stop());
    const group = new WatchedGroup(cluster, NAME);
    const program = new RunningProgram(start([cluster.bootstrap, NAME]));
    const said = (word: string) =>
      program.lines.flatMap((line) => (line.startsWith(`${word} `) ? line.slice(word.length + 1) : []));
    const isStable = async () => {
      const { groupState, members } = await group.describe();
      return groupState === 'Stable' && members.length === 2;
    };

    await program.until(
      'both consumers are at work',
      async () => (await isStable()) && (await group.committed()) >= 30,
    );
    const committedBefore = await group.committed();
    await group.killCoordinator();
    const sentBefore = said('acknowledged').length;
    await program.until('writes go on', () => said('acknowledged').length >= sentBefore + 30);
    program.child.stdin.write('\n');
    await program.until('it stops sending', () => said('produced').length > 0);
    const records = await recordCount(cluster);
    expect(records).toBeGreaterThan(committedBefore);
    expect(records).toBeGreaterThanOrEqual(said('acknowledged').length);
    await program.until('all is committed', async () => (await group.committed()) === records && (await isStable()));
    program.child.stdin.end('\n');
    await program.succeeded();

    expect(new Set(said('consumed'))).toEqual(new Set(said('acknowledged')));
    expect(['groups', 'members', 'offsets'].flatMap(said)).toEqual([NAME, '2', String(records)]);
    expect((await group.describe()).groupState).toBe('Dead');
  },
);
