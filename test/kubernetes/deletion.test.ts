import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { V1Lease, V1Secret } from '@kubernetes/client-node';
import { expect, onTestFinished, test } from 'vitest';
import { auditLog, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { CHART, helm, leadingOperator, operatorMetrics, uninstallOperator } from './support/chart.ts';
import { readAll, write } from './support/kcat.ts';
import { cluster, PATIENT, topic, useNamespace } from './support/operator.ts';

const KINDS =
  'pods,statefulsets,services,configmaps,secrets,serviceaccounts,roles,rolebindings,pdb,pvc,leases,clusterstates';

const namespace = useNamespace('deletion');
const brokers = new Brokers(namespace, 'events');
const { bootstrap } = brokers;

async function create(name: string, spec: object = {}): Promise<void> {
  await namespace.apply(topic(name, { partitions: 1, ...spec }));
  await namespace.condition(`tmt/${name}`, 'InSync');
}

async function start(name: string, spec: object = {}): Promise<void> {
  await namespace.apply(cluster(name, { config: PATIENT, ...spec }));
  await namespace.condition(`tmc/${name}`, 'Running');
}

function objectsOf(name: string): Promise<string[]> {
  return namespace.names(KINDS, { labelSelector: `tidemark.dev/cluster=${name}` });
}

/** A broker that stops releases the Lease, which takes its account and its Role. */
async function expectLastWritesToHavePassed(name: string): Promise<void> {
  const calls = (await auditLog()).filter(({ objectRef }) => objectRef?.namespace === namespace.name);
  const last = calls.findLast(({ user }) => user.username.endsWith(`:${name}-broker`));
  expect(last?.responseStatus?.code).toBe(200);
  expect((await namespace.get<V1Lease>(`lease/${name}-controller`)).spec?.holderIdentity).toBeUndefined();
}

/** A Service that was just made takes a moment to lead anywhere. */
function records(name: string): Promise<string[]> {
  return until(() => readAll({ bootstrap, topic: name }));
}

test('a deleted Topic keeps its records, unless its deletionPolicy is Delete', async () => {
  await start('events');
  await create('kept');
  await create('dropped', { deletionPolicy: 'Delete' });
  for (const name of ['kept', 'dropped']) await write({ bootstrap, topic: name }, ['one', 'two']);

  await namespace.kubectl('delete', 'tmt/kept', 'tmt/dropped');
  await until(async () => {
    const folders = await namespace.kubectl('exec', 'events-0', '--', 'ls', '/var/lib/tidemark/logs');
    expect(folders.split('\n').filter((name) => /kept|dropped/.test(name))).toEqual(['kept-0']);
  });
  await create('kept');
  await create('dropped');
  expect(await records('kept')).toEqual(['one', 'two']);
  expect(await records('dropped')).toEqual([]);
});

test('a deleted Cluster leaves its data, and one of the same name takes it up', async () => {
  await start('events');
  await create('orders');
  await write({ bootstrap, topic: 'orders' }, ['one', 'two']);

  await namespace.kubectl('delete', 'tmc/events');
  const data = [
    ...['ClusterState/events', 'ConfigMap/events-retained', 'Lease/events-controller'],
    ...['PersistentVolumeClaim/data-events-0', 'Secret/events-admin-token'],
  ];
  await until(async () => expect(await objectsOf('events')).toEqual(data));
  await expectLastWritesToHavePassed('events');
  await start('events');
  expect(await records('orders')).toEqual(['one', 'two']);
});

test('the volume claims alone bring a Cluster back, even one that now asks for fewer brokers', async () => {
  await start('events', { brokers: 2 });
  await create('sales', { partitions: 4, replicas: 1 });
  const values = Array.from({ length: 40 }, (_, index) => `sale-${index}`).sort();
  await write({ bootstrap, topic: 'sales' }, values);
  expect((await brokers.partitions(0, 'sales')).map(({ leader }) => leader)).toContain(1);

  await namespace.kubectl('delete', 'tmc/events', 'tmt/sales');
  await until(async () => expect(await namespace.names('pods')).toEqual([]));
  await namespace.kubectl('delete', 'clusterstates,leases', '--all');
  await start('events', { brokers: 1 });
  expect((await records('sales')).sort()).toEqual(values);
  expect(await namespace.names('pods,pvc')).toEqual([
    'PersistentVolumeClaim/data-events-0',
    'PersistentVolumeClaim/data-events-1',
    'Pod/events-0',
  ]);
});

const SECURE = { tls: {}, authentication: 'Scram' };

async function startWithUsers(...users: string[]): Promise<void> {
  for (const name of users) {
    await namespace.apply({
      apiVersion: 'tidemark.dev/v1',
      kind: 'User',
      metadata: { name },
      spec: { cluster: 'scratch' },
    });
  }
  await start('scratch', SECURE);
  for (const name of users) await namespace.condition(`tmu/${name}`, 'InSync');
}

test('an application that is pruned as Argo CD does it, and applied again, keeps its credentials', async () => {
  const credentials = () =>
    Promise.all(
      ['scratch-authority', 'scratch-admin-token', 'shop'].map(
        async (name) => (await namespace.get<V1Secret>(`secret/${name}`)).data,
      ),
    );
  await startWithUsers('shop', 'till');
  const before = await credentials();
  await namespace.kubectl('delete', 'tmu/till', '--cascade=foreground');
  expect(await namespace.names('secrets')).not.toContain('Secret/till');

  await namespace.kubectl('delete', 'tmc/scratch', 'tmu/shop', '--cascade=foreground');
  await until(async () => expect((await objectsOf('scratch')).join()).not.toMatch(/Pod|Role|ServiceAccount/));
  await expectLastWritesToHavePassed('scratch');
  await startWithUsers('shop');
  expect(await credentials()).toEqual(before);
});

test("a Cluster whose deletionPolicy is Delete leaves nothing, and touches no other's data", async () => {
  await Promise.all([start('events'), start('scratch', { ...SECURE, deletionPolicy: 'Delete' })]);
  const others = await objectsOf('events');
  const data = ['ClusterState/scratch', 'Lease/scratch-controller', 'PersistentVolumeClaim/data-scratch-0'];
  expect(await objectsOf('scratch')).toEqual(expect.arrayContaining(data));

  await namespace.kubectl('delete', 'tmc/scratch', 'tmu/shop');
  await until(async () => expect(await objectsOf('scratch')).toEqual([]));
  expect(await objectsOf('events')).toEqual(others);
});

test('helm uninstall keeps the definitions and the brokers, and helm upgrade updates the definitions', async () => {
  await start('events');
  const runs = await brokers.runs();
  const older = mkdtempSync(join(tmpdir(), 'tidemark-chart-'));
  onTestFinished(() => rmSync(older, { recursive: true }));
  cpSync(CHART, older, { recursive: true });
  const file = join(older, 'templates/crds/topics.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('A topic in a', 'An older topic in a'));
  const definition = (): Promise<string> =>
    namespace.kubectl('get', 'crd/topics.tidemark.dev', '-o', 'jsonpath={.spec}');

  await uninstallOperator();
  expect(await namespace.names('clusters')).toEqual(['Cluster/events']);
  await helm('install', { chart: older });
  expect(await definition()).toContain('An older topic in a');
  await helm('upgrade');
  expect(await definition()).toContain('A topic in a');
  await create('later');
  expect(await brokers.runs()).toEqual(runs);
});

test('no finalizer holds up a namespace, and no series outlives it', async () => {
  await start('events', { deletionPolicy: 'Delete' });
  await create('last', { deletionPolicy: 'Delete' });
  await namespace.delete();
  await until(async () => {
    expect(await namespace.names('namespaces')).not.toContain('Namespace/deletion');
    expect(await operatorMetrics(await leadingOperator())).not.toContain('resource_namespace="deletion"');
  });
});
