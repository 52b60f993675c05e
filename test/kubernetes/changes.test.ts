import type { V1Pod } from '@kubernetes/client-node';
import { beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import type { BrokerInfo } from '../../admin-api/contract.ts';
import type { TopicObject } from '../../operator/caches.ts';
import { type AuditEvent, auditLog, ctr, ownStatus, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { leadingOperator, operatorMetrics, operatorNamespace } from './support/chart.ts';
import { underTraffic, write } from './support/kcat.ts';
import { killOperatorAfter, startExample, topic, useNamespace } from './support/operator.ts';

const ALL = [0, 1, 2];
const NEXT_IMAGE = 'localhost/tidemark:next';

const namespace = useNamespace('changes');
const brokers = new Brokers(namespace, 'events');
const orders = { bootstrap: brokers.bootstrap, topic: 'orders', partitions: 6 };
const payments = { bootstrap: brokers.bootstrap, topic: 'payments', partitions: 3 };

beforeAll(async () => {
  await startExample(namespace, { deletionPolicy: 'Delete' });
  await namespace.apply(topic('payments', { partitions: 3, replicas: 2 }));
  await namespace.condition('tmt/payments', 'InSync');
  // Enough that a throttled move cannot finish before the test lets it.
  const ballast = Array(1500).fill('.'.repeat(10_000));
  for (const address of [orders, payments]) await write(address, ballast);
});
beforeEach(() => brokers.untilHealthy(ALL));

function change(spec: object): Promise<void> {
  return namespace.patchSpec('tmc/events', spec);
}

/** Null ends it. */
async function throttle(rate: '1Ki' | null): Promise<void> {
  await change({ config: { 'reassignment.bytes.per.second': rate } });
  const config = rate === null ? {} : { 'reassignment.bytes.per.second': '1024' };
  await until(async () => expect(await brokers.ask(0, (admin) => admin.config())).toEqual(config));
}

function listBrokers(): Promise<BrokerInfo[]> {
  return brokers.ask(0, (admin) => admin.brokers());
}

/** The Pods that the operator has evicted, in order. */
async function evictions(): Promise<AuditEvent[]> {
  return (await auditLog()).filter(
    ({ objectRef, responseStatus }) =>
      objectRef?.namespace === namespace.name && objectRef.subresource === 'eviction' && responseStatus?.code === 201,
  );
}

test('a rolling upgrade restarts one broker at a time, the controller last', async () => {
  for (const node of ['node1', 'node2', 'node3'])
    await ctr(node, 'images', 'tag', '--force', 'localhost/tidemark:dev', NEXT_IMAGE);
  const controller = await brokers.controller();
  await underTraffic(orders, 'roll', async () => {
    await killOperatorAfter(async () => {
      await change({ image: NEXT_IMAGE });
      await until(async () => (await evictions()).length > 0);
    });
    await namespace.condition('tmc/events', 'Running');
  });

  const evicted = await evictions();
  const order = evicted.map(({ objectRef }) => objectRef?.name);
  expect(order.toSorted()).toEqual(['events-0', 'events-1', 'events-2']);
  expect(order.at(-1)).toBe(`events-${controller}`);
  for (const [index, name] of order.entries()) {
    const pod = await namespace.get<V1Pod>(`pod/${name}`);
    expect(pod.spec?.containers.find((each) => each.name === 'broker')?.image).toBe(NEXT_IMAGE);
    const startedMs = Date.parse(String(ownStatus(pod)?.state?.running?.startedAt));
    if (index < 2) expect(startedMs).toBeLessThan(Date.parse(evicted[index + 1].stageTimestamp));
  }
  expect(await listBrokers()).toMatchObject(ALL.map(() => ({ outOfSync: 0, dueToLead: 0 })));
  expect(await namespace.events('Restarting')).toContain(`Restarting events-${controller}.`);
});

test('a bad image stops the roll at one Pod and holds up nothing else, and reverting repairs it', async () => {
  const before = await brokers.runs();
  const { image = null } = (await namespace.get<{ spec: { image?: string } }>('tmc/events')).spec;
  await change({ image: 'localhost/tidemark:missing' });
  const stuck = /^Waiting for (events-\d) \((ErrImagePull|ImagePullBackOff)\)\. events-\d may not stop: \S+-\d+ has/;
  const [, pod] = stuck.exec((await namespace.condition('tmc/events', 'RollWaiting', 'Ready', stuck)).message) ?? [];
  await until(async () => expect((await namespace.events('RollWaiting')).join()).toMatch(/may not stop: \S+-\d+ has/));
  const series =
    /^tidemark_operator_unsettled_seconds\{kind="Cluster",resource_namespace="changes",resource="events"\} [1-9]/m;
  await until(async () => expect(await operatorMetrics(await leadingOperator())).toMatch(series));
  await namespace.patchSpec('tmt/orders', { config: { 'retention.ms': '14d' } });
  await namespace.condition('tmt/orders', 'InSync');

  await change({ image });
  await namespace.condition('tmc/events', 'Running');
  expect(await brokers.runs()).toEqual({ ...before, [pod]: expect.any(String) });
});

test('3 brokers become 5 and then 3, and those that stay are not restarted', async () => {
  const before = await brokers.runs();
  const resize = async (count: number, reason: string): Promise<void> => {
    await throttle('1Ki');
    await killOperatorAfter(async () => {
      await namespace.kubectl('scale', 'tmc/events', `--replicas=${count}`);
      await namespace.condition('tmc/events', reason, 'Balanced', /being moved: [1-9]/);
    });
    await throttle(null);
    await namespace.condition('tmc/events', 'Running');
  };
  await underTraffic(orders, 'scale', async () => {
    await resize(5, 'Balancing');
    const grown = await listBrokers();
    expect(grown.map(({ replicas, leaders }) => replicas > 0 && leaders > 0)).toEqual(Array(5).fill(true));
    for (const { replicas } of await brokers.partitions(0, 'orders')) {
      expect(new Set(replicas.map((id) => grown[id].zone)).size).toBe(3);
    }
    await resize(3, 'Draining');
  });
  expect((await listBrokers()).map(({ id }) => id)).toEqual(ALL);
  expect(await brokers.runs()).toEqual(before);
  const claims = ALL.map((id) => `PersistentVolumeClaim/data-events-${id}`);
  await until(async () => expect(await namespace.names('pvc')).toEqual(claims));
});

test("a Topic's replicas go from 2 to 3 and back, with progress in its status", async () => {
  const reach = async (count: number): Promise<void> => {
    await namespace.condition('tmt/payments', 'InSync');
    await until(async () => {
      const sizes = (await brokers.partitions(0, 'payments')).map(({ replicas, isr }) => [replicas.length, isr.length]);
      expect(sizes).toEqual(Array(3).fill([count, count]));
    });
  };
  await underTraffic(payments, 'replicas', async () => {
    await throttle('1Ki');
    await killOperatorAfter(async () => {
      await namespace.patchSpec('tmt/payments', { replicas: 3 });
      await namespace.condition('tmt/payments', 'Reassigning', 'Ready', /^\d of 3 partitions have reached .* 3\.$/);
      expect((await namespace.get<TopicObject>('tmt/payments')).status?.pendingPartitions).toBeGreaterThan(0);
    });
    await throttle(null);
    await reach(3);
    await killOperatorAfter(() => namespace.patchSpec('tmt/payments', { replicas: 2 }));
    await reach(2);
  });
});

test('one node can be drained, and the drain of a second goes through by itself when the first is back', async () => {
  const [first, second] = await Promise.all([1, 2].map((id) => brokers.nodeOf(id)));
  const ours = ['--pod-selector=tidemark.dev/cluster=events'];
  const uncordon = (): Promise<string> => namespace.kubectl('uncordon', first, second);
  onTestFinished(async () => void (await uncordon()));
  const before = await brokers.runs();
  await underTraffic(orders, 'drain', async () => {
    // Its volume ties the broker to its node, so it stays away until the cordon ends.
    await namespace.kubectl('drain', first, ...ours);
    const draining = run('kubectl', ['drain', second, ...ours], { timeoutMs: 300_000 });
    await until(async () => {
      const logs = await operatorNamespace.kubectl('logs', '-l', 'app.kubernetes.io/component=operator', '--tail=-1');
      expect(logs).toMatch(/"changes","name":"events-2".*refused an eviction/);
    });
    await namespace.kubectl('uncordon', first);
    expect((await draining).stderr).toContain("would violate the pod's disruption budget. events-2 may not stop");
    await uncordon();
    await brokers.untilHealthy(ALL);
  });
  expect(await brokers.runs()).toEqual({ ...before, 'events-1': expect.any(String), 'events-2': expect.any(String) });
});

test("too few brokers for a topic's replicas are refused, and a demotion in the same edit moves only leaders", async () => {
  const placement = async (): Promise<number[][]> =>
    (await brokers.partitions(0, 'orders')).map(({ replicas }) => replicas);
  const [runs, placed] = [await brokers.runs(), await placement()];
  await change({ brokers: 2, demotedBrokers: [1] });
  await namespace.condition('tmc/events', 'Refused', 'Ready', /^spec.brokers is 2: .*"orders" has 3/);
  await until(async () =>
    expect((await listBrokers())[1]).toMatchObject({ demoted: true, leaving: false, leaders: 0 }),
  );

  await change({ brokers: 3, demotedBrokers: null });
  await until(async () => expect((await listBrokers())[1].leaders).toBeGreaterThan(0));
  expect([await brokers.runs(), await placement()]).toEqual([runs, placed]);
});

test('leaderZones pins leaders to zones, in turn', async () => {
  await namespace.patchSpec('tmt/orders', { leaderZones: ['zone-3', 'zone-1'] });
  await namespace.condition('tmt/orders', 'InSync');
  const zones = (await listBrokers()).map(({ zone }) => zone);
  await until(async () => {
    const led = (await brokers.partitions(0, 'orders')).map(({ leader }) => zones[Number(leader)]);
    expect(led).toEqual(['zone-3', 'zone-1', 'zone-3', 'zone-1', 'zone-3', 'zone-1']);
  });
});
