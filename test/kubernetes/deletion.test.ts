import { expect, test } from 'vitest';
import { until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { readAll, write } from './support/kcat.ts';
import { cluster, topic, useNamespace } from './support/operator.ts';

const KINDS =
  'pods,statefulsets,services,configmaps,secrets,serviceaccounts,roles,rolebindings,pdb,pvc,leases,clusterstates';

const namespace = useNamespace('deletion');
const { bootstrap } = new Brokers(namespace, 'events');

async function create(name: string, spec: object = {}): Promise<void> {
  await namespace.apply(topic(name, { partitions: 1, ...spec }));
  await namespace.condition(`tmt/${name}`, 'InSync');
}

async function start(name: string, spec: object = {}): Promise<void> {
  await namespace.apply(cluster(name, spec));
  await namespace.condition(`tmc/${name}`, 'Running');
}

function objectsOf(name: string): Promise<string[]> {
  return namespace.names(KINDS, '-l', `tidemark.dev/cluster=${name}`);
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
  const data = ['ClusterState/events', 'Lease/events-controller', 'PersistentVolumeClaim/data-events-0'];
  await until(async () => expect(await objectsOf('events')).toEqual(data));
  await start('events');
  expect(await records('orders')).toEqual(['one', 'two']);
});

test('the volume claims alone are enough to bring a Cluster back', async () => {
  await start('events');
  await create('sales');
  await write({ bootstrap, topic: 'sales' }, ['one', 'two']);

  await namespace.kubectl('delete', 'tmc/events', 'tmt/sales');
  await until(async () => expect(await namespace.names('pods')).toEqual([]));
  await namespace.kubectl('delete', 'clusterstates,leases', '--all');
  await start('events');
  expect(await records('sales')).toEqual(['one', 'two']);
});

test("a Cluster whose deletionPolicy is Delete leaves nothing, and touches no other's data", async () => {
  await Promise.all([start('events'), start('scratch', { deletionPolicy: 'Delete' })]);
  const others = await objectsOf('events');
  const data = ['ClusterState/scratch', 'Lease/scratch-controller', 'PersistentVolumeClaim/data-scratch-0'];
  expect(await objectsOf('scratch')).toEqual(expect.arrayContaining(data));

  await namespace.kubectl('delete', 'tmc/scratch');
  await until(async () => expect(await objectsOf('scratch')).toEqual([]));
  expect(await objectsOf('events')).toEqual(others);
});
