import { spawn } from 'node:child_process';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { DevCluster } from '../support/dev-cluster.ts';
import { finished } from '../support/finished.ts';
import { runKafkaTool, spawnJava } from '../support/kafka-tools.ts';
import { RunningProgram } from '../support/running-program.ts';
import { WatchedGroup } from '../support/watched-group.ts';

const CONSOLE_CONSUMER = 'org.apache.kafka.tools.consumer.ConsoleConsumer';

let cluster: DevCluster;
let group: WatchedGroup;

beforeEach(async () => {
  const settings = { 'group.initial.rebalance.delay.ms': 0, 'num.partitions': 3, 'offsets.topic.num.partitions': 1 };
  cluster = await DevCluster.start({ settings });
  group = new WatchedGroup(cluster, 'readers');
});

afterEach(() => cluster?.stop());

const numbers = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => String(from + index));
const kcat = (...args: string[]) => spawn('kcat', ['-b', cluster.bootstrap, ...args]);
const tool = async (mainClass: string, ...args: string[]) =>
  (await runKafkaTool(mainClass, ['--bootstrap-server', cluster.bootstrap, ...args])).stdout;
const consumerGroups = (...args: string[]) =>
  tool('org.apache.kafka.tools.consumer.group.ConsumerGroupCommand', ...args);

async function produce(values: string[]): Promise<void> {
  const input = values.map((value) => `${value}:${value}\n`).join('');
  await finished(kcat('-P', '-t', 'orders', '-K:', '-z', 'lz4', '-X', 'enable.idempotence=true'), { input });
}

/** Consumes 60 records, of which half are written after the coordinator has died. */
async function consumeThroughFailover(start: () => RunningProgram): Promise<RunningProgram> {
  await produce(numbers(0, 30));
  const consumer = start();
  await consumer.until('the first half is committed', async () => (await group.committed()) === 30);
  await group.killCoordinator();
  await produce(numbers(30, 60));
  await consumer.until('all is committed', async () => (await group.committed()) === 60 && consumer.lines.length >= 60);
  expect(consumer.lines.toSorted()).toEqual(numbers(0, 60).sort());
  return consumer;
}

test("kcat consumes in a group through its coordinator's death, and goes on where it stopped", async () => {
  const options = ['-u', '-X', 'auto.offset.reset=earliest', '-X', 'auto.commit.interval.ms=100', '-G', 'readers'];
  const consumer = await consumeThroughFailover(() => new RunningProgram(kcat(...options, 'orders')));
  consumer.child.kill('SIGTERM');
  await consumer.succeeded();
  await produce(['later']);
  expect((await finished(kcat(...options, '-e', 'orders'))).stdout).toBe('later\n');
  expect((await finished(kcat('-L'))).stdout).toMatch(/2 brokers:.*topic "orders" with 3 partitions/s);
});

test('kafka-console-consumer outlives its coordinator, and kafka-consumer-groups shows, resets and deletes its group', async () => {
  const reading = ['--topic', 'orders', '--group', 'readers', '--from-beginning'];
  const often = ['--command-property', 'auto.commit.interval.ms=100'];
  const consumer = await consumeThroughFailover(
    () =>
      new RunningProgram(spawnJava(CONSOLE_CONSUMER, ['--bootstrap-server', cluster.bootstrap, ...reading, ...often])),
  );
  const rows = (await consumerGroups('--describe', '--group', 'readers')).match(/^readers +orders .*/gm) ?? [];
  expect(rows).toHaveLength(3);
  for (const row of rows) expect(row).toMatch(/ (\d+) +\1 +0 +console-consumer-\S+ +\/127\.0\.0\.1 +console-consumer/);
  consumer.child.kill('SIGTERM');
  await expect.poll(async () => (await group.describe()).groupState, { timeout: 60_000 }).toBe('Empty');

  expect(await consumerGroups('--list', '--state')).toMatch(/^readers +Empty/m);
  await consumerGroups('--reset-offsets', '--group', 'readers', '--all-topics', '--shift-by', '-2', '--execute');
  expect(await group.committed()).toBe(54);
  expect((await tool(CONSOLE_CONSUMER, ...reading, '--max-messages', '6')).trim().split('\n')).toHaveLength(6);
  expect(await group.committed()).toBe(60);

  // Kafka's own formatters read what we wrote.
  const stored = (formatter: string) =>
    tool(
      CONSOLE_CONSUMER,
      ...['--topic', '__consumer_offsets', '--partition', '0', '--offset', 'earliest', '--max-messages', '3'],
      ...['--formatter', `org.apache.kafka.tools.consumer.${formatter}MessageFormatter`],
    );
  expect(await stored('Offsets')).toMatch(/"group":"readers","topic":"orders","partition":\d.*"offset":\d+.*"topicId"/);
  expect(await stored('GroupMetadata')).toMatch(
    /"protocolType":"consumer","generation":1.*"clientId":"console-consumer"/,
  );

  await consumerGroups('--delete-offsets', '--group', 'readers', '--topic', 'orders');
  expect(await group.committed()).toBe(0);
  await consumerGroups('--delete', '--group', 'readers');
  expect((await group.describe()).groupState).toBe('Dead');
});
