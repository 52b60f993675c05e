import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { commandLineOf } from '../support/command-line.ts';
import { DevCluster } from '../support/dev-cluster.ts';
import { compiledJava, runKafkaTool } from '../support/kafka-tools.ts';
import { RunningProgram } from '../support/running-program.ts';

let cluster: DevCluster;
const { tidemark, json } = commandLineOf(() => cluster);

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1 });
});
afterAll(() => cluster.stop());

const keys = [
  '',
  ...Array.from({ length: 300 }, (_, index) => `${['k', 'é', '鍵', '😀'][index % 4].repeat(index % 9)}${index}`),
];
const input = keys.map((key) => `${key}\t${'value '.repeat(200)}`).join('\n');

test.each(['gzip', 'snappy', 'lz4', 'zstd'])("a key goes where Java's client puts it, with %s", async (codec) => {
  await cluster.admin().createTopic({ name: codec, partitions: 7 });
  const classPath = compiledJava(join(import.meta.dirname, 'java'));
  await runKafkaTool('ProduceLines', [cluster.bootstrap, codec, codec], { input, classPath });
  expect((await json(`produce ${codec} -k \\t --compression ${codec}`, input)).records).toBe(keys.length);

  const { stdout, stderr } = await tidemark(`consume ${codec} -e -o json`);
  expect(stderr).toBe('');
  const records = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  for (const key of keys) {
    const [byJava, own] = records.filter((record) => record.key === key);
    expect(own).toMatchObject({ partition: byJava.partition, value: byJava.value });
  }
});

test("kcat reads every codec that was written, and groups describe shows it as each partition's member", async () => {
  const args = [
    '-b',
    cluster.bootstrap,
    '-G',
    'readers',
    '-u',
    '-X',
    'auto.offset.reset=earliest',
    '-X',
    'client.id=cat',
  ];
  const kcat = new RunningProgram(spawn('kcat', [...args, 'gzip', 'snappy', 'lz4', 'zstd']));
  await kcat.until('it has read all', () => kcat.lines.length === 8 * keys.length);
  const { memberStates, partitions } = await json('groups describe readers');
  expect(memberStates).toMatchObject([{ clientId: 'cat' }]);
  expect(partitions).toMatchObject(Array(28).fill({ memberId: memberStates[0].id }));
  expect(await tidemark('consume gzip -e -g readers')).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('has members'),
  });
});
