import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import kafkajs from 'kafkajs';
import { startCluster } from 'tidemark/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isRunning, TIDEMARK } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';

const ROOT = join(import.meta.dirname, '../..');
const pidOf = (directory: string, id = 0) => Number(readFileSync(join(directory, `broker-${id}/pid`), 'utf8'));

function tidemark({ directory }, args: string[], input?: string): string {
  return execFileSync(process.execPath, [TIDEMARK, ...args, '--data-dir', directory], { input, encoding: 'utf8' });
}

async function send({ brokers, username, password }, topic: string) {
  const sasl = username && { mechanism: 'scram-sha-512', username, password };
  const kafka = new kafkajs.Kafka({ brokers, sasl, logLevel: kafkajs.logLevel.NOTHING, retry: { retries: 0 } });
  const producer = kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
  try {
    await producer.connect();
    await producer.send({ topic, messages: [{ key: 'a', value: 'one' }] });
  } finally {
    await producer.disconnect();
  }
}

test('two clusters run apart, for a test that fakes timers and blocks its thread, and leave nothing', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const clusters = await Promise.all([
    startCluster({ topics: [{ name: 'first', partitions: 3, config: { 'retention.ms': '1h' } }] }),
    startCluster({ config: { 'log.retention.ms': '2d' } }),
  ]);
  for (const cluster of clusters) onTestFinished(cluster.stop);
  const pids = clusters.map(({ directory }) => pidOf(directory));
  tidemark(clusters[1], ['produce', 'second'], 'one\n');
  expect(clusters.map((cluster) => tidemark(cluster, ['topics', 'list']).match(/first|second/g))).toEqual([
    ['first'],
    ['second'],
  ]);

  await Promise.all(clusters.map((cluster) => cluster[Symbol.asyncDispose]()));
  expect(pids.filter(isRunning)).toEqual([]);
  expect(clusters.filter(({ directory }) => existsSync(directory))).toEqual([]);
  await expect(clusters[0].startBroker(0)).rejects.toThrow('The cluster has stopped');
});

test("production's files run on one broker, and bind their User", async () => {
  const files = [new URL('../../examples/production.yaml', import.meta.url), join(ROOT, 'examples/topics.yaml')];
  const cluster = await startCluster({ files });
  onTestFinished(cluster.stop);
  expect(cluster.notes).toEqual([
    expect.stringContaining('tls is left out'),
    'Topic orders: replicas is capped from 3 to 1, the number of brokers.',
    expect.stringContaining('Topic customer_profiles: replicas is capped'),
  ]);
  const shop = cluster.user('shop');
  await send(shop, 'orders');
  await expect(send(shop, 'customer_profiles')).rejects.toThrow('Not authorized to access topics');
  await expect(send({ ...shop, password: 'wrong' }, 'orders')).rejects.toThrow('authentication failed');
  await expect(send({ brokers: shop.brokers }, 'orders')).rejects.toThrow();
  await send(cluster, 'customer_profiles');
  // The Cluster turns automatic creation off.
  await expect(send(cluster, 'misspelt')).rejects.toThrow('does not host this topic-partition');
  expect(() => cluster.user('shp')).toThrow('no User "shp". They have: shop.');
});

test('brokers stop, crash and come back at their addresses, with their records', async () => {
  const cluster = await startCluster({ brokers: 3, topics: [{ name: 'orders' }] });
  onTestFinished(cluster.stop);
  const pids = [0, 1, 2].map((id) => pidOf(cluster.directory, id));
  await cluster.stopBroker(0);
  await send({ brokers: [cluster.brokers[1]] }, 'orders');
  await cluster.startBroker(0);
  await send({ brokers: [cluster.brokers[0]] }, 'orders');
  await Promise.all([0, 1, 2].map(cluster.killBroker));
  expect(pids.filter(isRunning)).toEqual([]);
  for (const id of [0, 1, 2]) await cluster.startBroker(id);
  expect(tidemark(cluster, ['consume', 'orders', '--max-records', '2'])).toBe('one\none\n');
  await expect(cluster.stopBroker(3)).rejects.toThrow('There is no broker 3. The ids are 0, 1, 2.');
});

test.each([
  ['ends without stopping it', () => undefined],
  ['is killed', (child) => child.kill('SIGKILL')],
])('a cluster is cleared away if its process %s', async (_, end) => {
  const script = `const { startCluster } = await import('tidemark/testing');
    console.log((await startCluster()).directory); process.stdin.resume();`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], { cwd: ROOT });
  onTestFinished(() => void child.kill());
  const directory = String(await once(child.stdout, 'data')).trim();
  const pid = pidOf(directory);
  end(child);
  child.stdin.end();
  await once(child, 'exit');
  await eventually(() => !isRunning(pid) && !existsSync(directory));
});

test('bad options fail with their cause, and leave nothing', async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'tidemark-test-'));
  vi.stubEnv('TMPDIR', scratch);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(scratch, { recursive: true });
  });
  const noCertificate = { 'ssl.certificate.location': '/no/cert', 'ssl.key.location': '/no/cert' };
  const cases = [
    [{ broker: 3 }, 'broker is 3: there is no such field'],
    [{ topics: [{ name: 'a', partitions: 0 }] }, 'topics[0]: spec.partitions is 0'],
    [{ config: { 'num.partition': 2 } }, 'The nearest valid name is num.partitions'],
    [{ files: ['/no/such/file'] }, 'cannot read /no/such/file'],
    [{ config: { 'listener.security.protocol.map': 'CLIENT:SSL', ...noCertificate } }, /broker 0 exited.*\/no\/cert/s],
  ];
  await Promise.all(cases.map(([options, cause]) => expect(startCluster(options)).rejects.toThrow(cause)));
  expect(readdirSync(scratch)).toEqual([]);
});
