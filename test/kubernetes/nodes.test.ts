import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { kubectlPlugin, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { operatorNamespace } from './support/chart.ts';
import { cluster, PATIENT, topic, useNamespace } from './support/operator.ts';

const ZONE = 'topology.kubernetes.io/zone';
const PAIR = [0, 1];

const namespace = useNamespace('nodes');
const brokers = new Brokers(namespace, 'events');

// Two brokers on one node, which has no zone yet. Their volumes keep them there.
beforeAll(async () => {
  await namespace.kubectl('label', 'node/node1', `${ZONE}-`);
  await namespace.kubectl('cordon', 'node2', 'node3');
  await namespace.apply(topic('orders', { partitions: 4, replicas: 2 }));
  await namespace.apply(cluster('events', { brokers: 2, config: PATIENT }));
  await namespace.condition('tmt/orders', 'InSync');
  await namespace.kubectl('uncordon', 'node2', 'node3');
}, 600_000);
beforeEach(() => brokers.untilHealthy(PAIR));
afterAll(async () => {
  await namespace.kubectl('label', '--overwrite', 'node/node1', `${ZONE}=zone-1`);
  await namespace.kubectl('uncordon', 'node2', 'node3');
});

test('the status and doctor say that one node holds every replica', async () => {
  const { status, message } = await namespace.condition('tmc/events', 'SharedNode', 'Spread');
  expect([status, message]).toEqual([
    'False',
    expect.stringMatching(/all on one: 4\. The node node1 runs events-0, events-1/),
  ]);
  expect((await kubectlPlugin(namespace.name, 'doctor')).stdout).toContain('The node node1 runs brokers 0 and 1.');
});

test('the status says that records were lost, and the Cluster stays ready', async () => {
  await namespace.condition('tmc/events', 'Intact', 'Intact');
  // A log gets its folder with its first record.
  await run('kcat', ['-P', '-b', brokers.bootstrap, '-t', 'orders', '-p', '3', '-X', 'acks=all'], { input: 'x' });
  const lost = '/var/lib/tidemark/logs/orders-3/00000000000000000040.00000000000000000056.lost.damaged';
  await namespace.kubectl('exec', 'events-1', '--', 'touch', lost);
  await namespace.condition('tmc/events', 'RecordsLost', 'Intact', /^Records of orders-3 were damaged/);
  await namespace.condition('tmc/events', 'Running');
});

test('a zone that comes late is taken up', async () => {
  const zones = async () => (await brokers.ask(0, (admin) => admin.brokers())).map(({ zone }) => zone);
  expect(await zones()).toEqual([null, null]);
  await namespace.kubectl('label', 'node/node1', `${ZONE}=zone-1`);
  await until(async () => expect(await zones()).toEqual(['zone-1', 'zone-1']));
});

test('of two evictions at once, one passes', async () => {
  await until(async () => expect(await namespace.evict('events-0', { dryRun: true })).toBe('evicted'));
  // The cordon keeps the evicted broker away, however late the other answer comes.
  await namespace.kubectl('cordon', 'node1');
  onTestFinished(async () => void (await namespace.kubectl('uncordon', 'node1')));
  const answers = await Promise.all(PAIR.map((id) => namespace.evict(`events-${id}`)));
  expect(answers.sort()).toEqual([expect.stringContaining('TooManyRequests'), 'evicted']);
});

test('neither of two brokers that are each behind the other can be evicted', async () => {
  // A file in the place of its folder fails each follower's log.
  const folders = ['/var/lib/tidemark/logs/mutual-1', '/var/lib/tidemark/logs/mutual-0'];
  for (const id of PAIR) await namespace.kubectl('exec', `events-${id}`, '--', 'touch', folders[id]);
  await brokers.ask(0, (admin) => admin.createTopic({ name: 'mutual', assignment: [PAIR, PAIR.toReversed()] }));
  for (const partition of ['0', '1']) {
    await run('kcat', ['-P', '-b', brokers.bootstrap, '-t', 'mutual', '-p', partition, '-X', 'acks=1'], { input: 'x' });
  }
  await until(async () => expect((await brokers.partitions(0, 'mutual')).map(({ isr }) => isr)).toEqual([[0], [1]]));
  await namespace.kubectl('wait', '--for=condition=Ready=false', '--timeout=100s', 'pod/events-1');
  for (const id of [1, 0]) {
    expect(await namespace.evict(`events-${id}`)).toMatch(
      new RegExp(`TooManyRequests.* may not stop: mutual-${id} has`),
    );
  }
  for (const id of PAIR) await namespace.kubectl('exec', `events-${id}`, '--', 'rm', folders[id]);
  await brokers.ask(0, (admin) => admin.deleteTopic('mutual'));
});

test('while no operator answers, brokers cannot be evicted, and other Pods can', async () => {
  const scale = (replicas: number) =>
    operatorNamespace.kubectl('scale', 'deployment/tidemark-operator', `--replicas=${replicas}`);
  onTestFinished(async () => {
    await scale(2);
    await operatorNamespace.kubectl('rollout', 'status', 'deployment/tidemark-operator');
  });
  await scale(0);
  await until(async () => expect(await operatorNamespace.names('pods')).toEqual([]));
  expect(await namespace.evict('events-0')).toContain('failed calling webhook "evictions.tidemark.dev"');
  // Admission comes first, so a Pod that is looked for has passed it.
  for (const pod of ['database-0', 'web-5d8f9-x7k2p', 'a.b-0'])
    expect(await namespace.evict(pod)).toContain('NotFound');
});

test('the replicas move apart when a broker comes on another node', async () => {
  await namespace.kubectl('scale', 'tmc/events', '--replicas=3');
  await namespace.condition('tmc/events', 'Spread', 'Spread');
  await namespace.condition('tmc/events', 'Running');
  for (const { replicas } of await brokers.partitions(0, 'orders')) expect(replicas).toContain(2);
});
