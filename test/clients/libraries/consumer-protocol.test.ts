// Each program gets the bootstrap address and one name for its topic and its group, and runs members as it is told:
// "start NAME KIND" and "stop NAME". The kinds "consumer" and "regex" have group.protocol=consumer, and "eager" and
// "cooperative" are classic. A member commits, and prints "assigned", "revoked" or "consumed", its name, and a number.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ListGroups } from '../../../broker/protocol/messages/list-groups.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { finished } from '../../support/finished.ts';
import { runKafkaTool } from '../../support/kafka-tools.ts';
import { RunningProgram } from '../../support/running-program.ts';
import { WatchedGroup } from '../../support/watched-group.ts';
import { ask } from '../../support/wire-client.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { MEMBER_PROGRAMS } from './programs.ts';

const NAME = 'orders';
const PARTITIONS = 6;

/** A group whose members change while records flow. */
async function stage(build: (typeof MEMBER_PROGRAMS)[string], brokers: number) {
  const start = build();
  const settings = {
    'group.initial.rebalance.delay.ms': 0,
    'group.consumer.heartbeat.interval.ms': 200,
    'offsets.topic.num.partitions': 1,
  };
  const cluster = await DevCluster.start({ brokers, settings });
  onTestFinished(() => cluster.stop());
  const replicas = Array.from({ length: PARTITIONS }, (_, first) =>
    cluster.ports.map((_, index) => (first + index) % brokers),
  );
  await WireTopic.create(cluster.ports, NAME, { replicas });
  const program = new RunningProgram(start([cluster.bootstrap, NAME]));
  const group = new WatchedGroup(cluster, NAME);
  let sent = 0;

  /** Replays what the members printed. A clash is a partition that one got while another had it. */
  function owners(): { now: string[]; clashes: string[] } {
    const byPartition = Array.from({ length: PARTITIONS }, () => new Set<string>());
    const clashes = [];
    for (const [word, name, partition] of program.lines.map((line) => line.split(' '))) {
      if (word === 'revoked') byPartition[+partition].delete(name);
      if (word === 'assigned' && byPartition[+partition].add(name).size > 1) clashes.push(`${name} got ${partition}`);
    }
    return { now: byPartition.flatMap((names) => [...names]).sort(), clashes };
  }

  /** Gives the orders while records are written, and waits until these members share the partitions and have committed all. */
  async function change(orders: string[], ...members: string[]): Promise<void> {
    const input = Array.from({ length: 60 }, () => `${sent}:${sent++}\n`).join('');
    const options = ['-b', cluster.bootstrap, '-P', '-t', NAME, '-K:', '-X', 'enable.idempotence=true'];
    program.child.stdin.write(orders.map((order) => `${order}\n`).join(''));
    await finished(spawn('kcat', options), { input });
    const even = members.flatMap((name) => Array(PARTITIONS / members.length).fill(name)).join();
    await program.until(`${members} share the partitions`, () => owners().now.join() === even);
    await program.until('all is committed', async () => (await group.committed()) === sent);
  }

  async function end(...members: string[]): Promise<void> {
    program.child.stdin.end(members.map((name) => `stop ${name}\n`).join(''));
    await program.succeeded();
    expect(owners()).toEqual({ now: [], clashes: [] });
    const consumed = program.lines.flatMap((line) => (line.startsWith('consumed') ? Number(line.split(' ')[2]) : []));
    expect(new Set(consumed)).toEqual(new Set(Array(sent).keys()));
  }

  return { cluster, program, group, change, end };
}

async function expectKafkaToReadOurRecords(cluster: DevCluster): Promise<void> {
  const file = join(cluster.logDirectory(0), '__consumer_offsets-0', `${'0'.repeat(20)}.log`);
  const dump = await runKafkaTool('org.apache.kafka.tools.DumpLogSegments', ['--offsets-decoder', '--files', file]);
  expect(dump.stdout + dump.stderr).not.toMatch(/error|unknown record/i);
  for (const record of [
    /"type":"3".*"epoch":\d+,"metadataHash":[1-9]/,
    /"type":"5".*"subscribedTopicNames":\["orders"\].*"supportedProtocols":\[\{"name":"cooperative-sticky"/,
    /"type":"6".*"assignmentEpoch":\d+,"assignmentTimestamp":[1-9]/,
    /"type":"7".*"topicPartitions":\[\{"topicId":".{22}","partitions":\[\d/,
    /"type":"8".*"state":1,.*"partitionsPendingRevocation":\[\{.*"assignmentEpochs":\[\d/,
    /"type":"16".*"regularExpression":"orders\.\*".*"topics":\["orders"\]/,
  ]) {
    expect(dump.stdout).toMatch(record);
  }
}

describe.each(Object.entries(MEMBER_PROGRAMS))('%s', (library, build) => {
  test("members of the consumer protocol rebalance and commit through their coordinator's death", async () => {
    const { cluster, program, group, change, end } = await stage(build, 3);
    await change(['start a consumer', 'start b regex'], 'a', 'b');
    const before = program.lines.length;
    await group.killCoordinator();
    await change([], 'a', 'b');
    expect(program.lines.slice(before).filter((line) => line.startsWith('revoked'))).toEqual([]);
    await change(['start c consumer'], 'a', 'b', 'c');
    await change(['stop a'], 'b', 'c');
    if (library.startsWith('Java')) {
      const args = ['--bootstrap-server', cluster.bootstrap, '--describe', '--group', NAME, '--state'];
      const { stdout } = await runKafkaTool('org.apache.kafka.tools.consumer.group.ConsumerGroupCommand', args);
      expect(stdout).toMatch(/^orders .* uniform +Stable +2/m);
    }
    await end('b', 'c');
  });

  test.each(['eager', 'cooperative'])('a group of %s members rolls to the consumer protocol and back', async (kind) => {
    const { cluster, change, end } = await stage(build, 1);
    const type = async () => (await ask(cluster.ports[0], ListGroups, {})).groups[0].groupType;
    // One after the other, so that the second assignment is made from what a sticky member remembers.
    await change([`start a ${kind}`], 'a');
    await change([`start b ${kind}`], 'a', 'b');
    await change(['start c regex'], 'a', 'b', 'c');
    expect(await type()).toBe('consumer');
    await change(['stop a', 'stop b'], 'c');
    await change([`start d ${kind}`], 'c', 'd');
    await change(['stop c'], 'd');
    expect(await type()).toBe('classic');
    await end('d');
    if (library.startsWith('Java') && kind === 'cooperative') await expectKafkaToReadOurRecords(cluster);
  });
});
