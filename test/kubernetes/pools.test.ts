// One Cluster goes through all of these in turn. journey.test.ts has the plain move and the plain retirement.
import type { V1PersistentVolume, V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { beforeAll, expect, test } from 'vitest';
import type { ClusterObject } from '../../operator/caches.ts';
import { kubectlPlugin, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { leadingOperator, operatorMetrics } from './support/chart.ts';
import { readAll, underTraffic, write } from './support/kcat.ts';
import { cluster, killOperatorAfter, PATIENT, startExample, useNamespace } from './support/operator.ts';

const CLASS = 'scarce';

const namespace = useNamespace('pools');
const brokers = new Brokers(namespace, 'events');
const orders = { bootstrap: brokers.bootstrap, topic: 'orders', partitions: 6 };

beforeAll(async () => {
  await startExample(namespace, { deletionPolicy: 'Delete' });
  // Enough that a throttled move cannot finish before the test lets it.
  await write(orders, Array(1500).fill('.'.repeat(10_000)));
  await namespace.apply({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: CLASS },
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
  });
});

/** Gives the class one more volume on that node. */
async function addVolume(node: string, more: object = {}): Promise<void> {
  const free = (await namespace.list<V1PersistentVolume>('pv')).find(
    ({ metadata, spec }) =>
      metadata.name.startsWith(`${node}-`) && spec?.storageClassName === 'local' && !spec.claimRef,
  );
  await namespace.kubectl('delete', `pv/${free?.metadata.name}`);
  const metadata = { name: `${CLASS}-${free?.metadata.name}` };
  const spec = { ...free?.spec, storageClassName: CLASS, ...more };
  await namespace.apply({ apiVersion: 'v1', kind: 'PersistentVolume', metadata, spec });
  await until(async () =>
    expect(await namespace.get(`pv/${metadata.name}`)).not.toMatchObject({ status: { phase: 'Pending' } }),
  );
}

async function addVolumes(...nodes: string[]): Promise<void> {
  for (const node of nodes) await addVolume(node);
}

const change = (spec: object) => namespace.patchSpec('tmc/events', spec);
const fast = (count: number, className = CLASS) => [{ name: 'fast', brokers: count, storage: { className } }];
const throttled = (rate: '1Ki' | null) => ({ config: { 'reassignment.bytes.per.second': rate } });
const pods = async () => Object.keys(await brokers.runs()).sort();
const poolsShown = async () => (await namespace.get<ClusterObject>('tmc/events')).status?.pools;

async function untilOnly(statefulSets: string[], names: string[]): Promise<void> {
  await namespace.condition('tmc/events', 'Running');
  await until(async () =>
    expect(await namespace.names('pvc,pods,statefulsets')).toEqual([
      ...names.map((name) => `PersistentVolumeClaim/data-${name}`),
      ...names.map((name) => `Pod/${name}`),
      ...statefulSets.map((name) => `StatefulSet/${name}`),
    ]),
  );
}

async function json(words: string) {
  const { stdout, stderr } = await kubectlPlugin(namespace.name, `${words} -o json --cluster events`);
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

test('a move waits for a mistyped class to be corrected, and is taken back halfway', async () => {
  await addVolumes('node1', 'node2', 'node3');
  const before = await brokers.runs();
  await underTraffic(orders, 'back', async () => {
    await change({ brokers: 0, pools: fast(3, 'scarse'), ...throttled('1Ki') });
    await namespace.condition('tmc/events', 'AwaitingBrokers', 'Balanced', /Waiting for events-fast-100, /);
    await until(async () => expect(await namespace.names('pvc')).toHaveLength(6));
    expect(await brokers.ask(0, (admin) => admin.layout())).toMatchObject({ brokers: 3, leaving: [] });

    await killOperatorAfter(async () => {
      await change({ pools: fast(3) });
      await namespace.condition('tmc/events', 'Draining', 'Balanced', /on events-0.*being moved: [1-9]/);
    });
    await change({ brokers: 3, pools: null, ...throttled(null) });
    await untilOnly(['events'], ['events-0', 'events-1', 'events-2']);
  });
  expect(await brokers.runs()).toEqual(before);
});

test('a pool that comes back has its ids again, and takes all the data, across the zones', async () => {
  await addVolumes('node1', 'node2', 'node3', 'node1');
  await underTraffic(orders, 'move', async () => {
    await change({ brokers: 0, pools: [{ name: 'spare', brokers: 0 }, ...fast(4)] });
    const names = [100, 101, 102, 103].map((id) => `events-fast-${id}`);
    await untilOnly(['events', 'events-fast', 'events-spare'], names);
  });
  const claims = await namespace.list<V1PersistentVolumeClaim>('pvc');
  expect(claims.map(({ spec }) => spec?.storageClassName)).toEqual(Array(4).fill(CLASS));
  await until(async () =>
    expect(await poolsShown()).toMatchObject([
      { name: 'default', firstId: 0, brokers: 0, replicas: 0 },
      { name: 'fast', firstId: 100, brokers: 4, readyBrokers: 4, className: CLASS },
      { name: 'spare', firstId: 200, brokers: 0 },
    ]),
  );
  const status = await until(() => json('status'));
  expect(status.brokers).toMatchObject([100, 101, 102, 103].map((id) => ({ id, pool: 'fast' })));
  const zoneOf = (id: number) => status.brokers.find((broker) => broker.id === id).zone;
  for (const { replicas } of status.topics.find(({ name }) => name === 'orders').partitionStates)
    expect(new Set(replicas.map(zoneOf)).size).toBe(3);
  expect(await namespace.kubectl('exec', 'events-fast-101', '--', 'tidemark', 'brokers')).toMatch(/103 +fast/);
});

test('neither a drained broker that cannot run nor a new one that cannot be scheduled holds up a roll', async () => {
  await change({ drainedBrokers: [101] });
  await namespace.condition('tmc/events', 'Balanced', 'Balanced', /free to stop: events-fast-101/);
  // The class has no volume left.
  await namespace.kubectl('delete', 'pvc/data-events-fast-101', 'pod/events-fast-101', '--wait=false');
  await until(async () =>
    expect(await poolsShown()).toContainEqual(expect.objectContaining({ brokers: 4, readyBrokers: 3 })),
  );
  await namespace.condition('tmc/events', 'Running');
  await until(async () => {
    // The other three may share a node, which is a finding of its own.
    const codes = (await json('doctor')).findings.map(({ code }) => code);
    expect(codes.filter((code) => /^(Broker(Down|Drain)|NodeLost|ClusterNotReady)/.test(code))).toEqual([
      'BrokerDrained',
    ]);
    expect(await operatorMetrics(await leadingOperator())).toMatch(/^tidemark_cluster_broker_drained\{.*"101"\} 1$/m);
  });

  const before = await brokers.runs();
  await underTraffic(orders, 'roll', async () => {
    await addVolume('node1', { claimRef: { namespace: namespace.name, name: 'data-events-fast-105' } });
    await change({ pools: fast(6) });
    await until(async () => expect((await json('brokers')).brokers.at(-1)).toMatchObject({ id: 105, state: 'active' }));
    await namespace.condition('tmc/events', 'BrokersNotReady', 'Ready', /^Waiting for events-fast-104 \(not scheduled/);
    await change({ pod: { annotations: { restarted: 'today' } } });
    await namespace.condition('tmc/events', 'UpToDate', 'UpToDate');
  });
  await until(async () =>
    expect((await namespace.events('UpToDate')).join()).toMatch(/tried again .*fast-104.*fast-105/),
  );
  const after = await brokers.runs();
  for (const id of [100, 102, 103]) expect(after[`events-fast-${id}`]).not.toBe(before[`events-fast-${id}`]);
  await until(async () => expect(await pods()).toEqual(expect.arrayContaining(['events-fast-104', 'events-fast-105'])));

  await change({ pools: fast(4), drainedBrokers: null });
  await until(async () => expect(await namespace.names('pvc')).toHaveLength(4));
  await addVolumes('node2');
  // If the scheduler has looked before the volume was available, it looks again only after five minutes.
  await namespace.kubectl('delete', 'pod/events-fast-101', '--wait=false');
  await namespace.condition('tmc/events', 'Running');
  await until(async () => expect((await json('brokers')).brokers[1].replicas).toBeGreaterThan(0));
});

test("a Cluster cannot take a pool's StatefulSet, and a pool cannot change its class", async () => {
  await namespace.apply(cluster('events-fast', { config: PATIENT, deletionPolicy: 'Delete' }));
  await namespace.condition(
    'tmc/events-fast',
    'NameTaken',
    'Ready',
    /StatefulSet events-fast belongs to the Cluster events/,
  );
  await namespace.kubectl('delete', 'tmc/events-fast');
  expect((await namespace.get('statefulset/events-fast')).metadata.deletionTimestamp).toBeUndefined();
  await expect(change({ pools: fast(4, 'local') })).rejects.toThrow(/className cannot be changed.*Add a pool/);
  await expect(change({ pools: fast(0) })).rejects.toThrow(/needs 1 to 1000 brokers/);
});

test('a Cluster that is applied again over its retained claims finds its pool, even without it in the spec', async () => {
  const before = await until(() => json('status'));
  await change({ deletionPolicy: 'Retain' });
  await namespace.condition('tmc/events', 'Running');
  await namespace.kubectl('delete', 'tmc/events', '--cascade=foreground');
  await until(async () => expect(await pods()).toEqual([]));
  const pools = [
    { name: 'first', brokers: 0 },
    { name: 'second', brokers: 3 },
  ];
  await namespace.apply(cluster('events', { brokers: 0, pools, config: PATIENT, deletionPolicy: 'Delete' }));
  await untilOnly(
    ['events', 'events-first', 'events-second'],
    [300, 301, 302].map((id) => `events-second-${id}`),
  );
  await until(async () =>
    expect((await json('status')).cluster).toMatchObject({
      clusterId: before.cluster.clusterId,
      partitions: { underReplicated: 0 },
    }),
  );
  await until(async () => expect((await readAll(orders, '%o')).length).toBeGreaterThan(1500));
  await until(async () => {
    const marks = (await namespace.list('pvc')).map(
      ({ metadata }) => metadata.annotations?.['tidemark.dev/cluster-id'],
    );
    expect(marks).toEqual(Array(3).fill(before.cluster.clusterId));
  });
});
