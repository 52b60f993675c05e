import { readFileSync } from 'node:fs';
import type { V1ConfigMap, V1Lease, V1Pod, V1Service } from '@kubernetes/client-node';
import { beforeAll, expect, test } from 'vitest';
import type { TopicObject } from '../../operator/caches.ts';
import { type AuditEvent, auditLog, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { readAll, write } from './support/kcat.ts';
import { OPERATOR_USER, operatorNamespace, useNamespace } from './support/operator.ts';

const BROKER_USER = 'system:serviceaccount:install:events-broker';

const namespace = useNamespace('install');
const brokers = new Brokers(namespace, 'events');

beforeAll(async () => {
  await namespace.apply(readFileSync(new URL('events.yaml', import.meta.url), 'utf8'));
  await namespace.kubectl('wait', '--for=condition=Ready', '--timeout=120s', 'tmc/events', 'tmt/orders');
});

test('a Cluster and a Topic become Ready, and kubectl shows how they are', async () => {
  await brokers.untilHealthy([0, 1, 2]);
  const table = (await namespace.kubectl('get', 'tidemark')).replace(/ +/g, ' ');
  expect(table).toContain(`cluster.tidemark.dev/events 3 3 events-${await brokers.controller()} 0 True Running`);
  expect(table).toContain('topic.tidemark.dev/orders events 6 3 0 True InSync');
  expect(await brokers.ask(0, (admin) => admin.topic('orders'))).toMatchObject({
    id: (await namespace.get<TopicObject>('tmt/orders')).status?.topicId,
    config: { 'min.insync.replicas': '2', 'retention.ms': '604800000' },
  });
});

test('clients are given stable names, and read what they wrote', async () => {
  const { stdout } = await run('kcat', ['-L', '-b', brokers.bootstrap]);
  for (const id of [0, 1, 2]) {
    expect(stdout).toContain(`broker ${id} at events-${id}.events-brokers.install.svc.cluster.local:9092`);
  }
  const orders = { bootstrap: brokers.bootstrap, topic: 'orders' };
  await write(orders, ['one', 'two']);
  expect((await readAll(orders)).sort()).toEqual(['one', 'two']);
});

test("the brokers are on different nodes, and each knows its node's zone", async () => {
  const zones = (await brokers.ask(0, (admin) => admin.brokers())).map(({ zone }) => zone);
  const nodes = await Promise.all([0, 1, 2].map((id) => brokers.nodeOf(id)));
  expect(zones).toEqual(nodes.map((node) => node.replace('node', 'zone-')));
  expect(new Set(nodes).size).toBe(3);
});

test.each([
  ['a broker', namespace, 'events-0'],
  ['the operator', operatorNamespace, 'deployment/tidemark-operator'],
])('%s runs without root or capabilities, on a read-only root file system', async (_, where, pod) => {
  const seen = await where.kubectl('exec', pod, '--', 'cat', '/proc/1/status', '/proc/1/mounts');
  expect(seen).toMatch(/^Uid:\t10001\t10001\t/m);
  expect(seen).toMatch(/^CapEff:\t0+$/m);
  expect(seen).toMatch(/^NoNewPrivs:\t1$/m);
  expect(seen).toMatch(/^\S+ \/ \S+ ro,/m);
});

test.each([
  [BROKER_USER, 'update leases/events-controller', 'yes'],
  [BROKER_USER, 'update leases/another', 'no'],
  [BROKER_USER, 'get secrets', 'no'],
  [BROKER_USER, 'get pods', 'no'],
  [OPERATOR_USER, 'list secrets', 'no'],
  [OPERATOR_USER, 'create pods', 'no'],
])('may %s %s? %s', async (user, action, answer) => {
  const args = ['auth', 'can-i', ...action.split(' '), '-n', namespace.name, '--as', user];
  expect((await run('kubectl', args, { mayFail: true })).stdout.trim()).toBe(answer);
});

test('settled resources cause no write, not even when another replica of the operator takes over', async () => {
  const leader = async (): Promise<string | undefined> =>
    (await operatorNamespace.get<V1Lease>('lease/tidemark-operator')).spec?.holderIdentity;
  const callsSince = async (start: number): Promise<AuditEvent[]> =>
    (await auditLog()).slice(start).filter(({ objectRef }) => objectRef?.namespace === namespace.name);
  // The API server respells these quantities.
  await namespace.patchSpec('tmc/events', { resources: { requests: { cpu: '0.1', memory: '0.25Gi' } } });
  await namespace.condition('tmc/events', 'RestartNeeded', 'UpToDate');
  // Each reconciliation of a Cluster reads this Secret once.
  const reconciliations = async (count: number): Promise<void> => {
    const start = (await auditLog()).length;
    const isRead = ({ objectRef }: AuditEvent): boolean => objectRef?.name === 'events-cluster-secret';
    await until(async () => (await callsSince(start)).filter(isRead).length >= count);
  };
  await reconciliations(1);

  const start = (await auditLog()).length;
  const first = await leader();
  await operatorNamespace.kubectl('delete', 'pod', String(first));
  await until(async () => ![first, undefined].includes(await leader()));
  await reconciliations(2);

  const writes = (await callsSince(start)).filter(({ verb }) => !['get', 'list', 'watch'].includes(verb));
  const distinct = new Set(
    writes.map(({ user, verb, objectRef }) => `${user.username} ${verb} ${objectRef?.resource}`),
  );
  expect([...distinct]).toEqual([`${BROKER_USER} update leases`]);
});

test('objects that are deleted or edited by hand are put right', async () => {
  const { data } = await namespace.get<V1ConfigMap>('configmap/events-config');
  await namespace.kubectl('patch', 'configmap/events-config', '-p', '{"data": {"broker.properties": ""}}');
  await namespace.kubectl('delete', 'service/events-bootstrap');
  await until(async () => expect((await namespace.get<V1ConfigMap>('configmap/events-config')).data).toEqual(data));
  const { spec } = await until(() => namespace.get<V1Service>('service/events-bootstrap'));
  expect(spec?.ports).toContainEqual(expect.objectContaining({ port: 9092 }));
});

test('a changed Topic gains partitions, and has exactly the settings that it lists', async () => {
  await namespace.patchSpec('tmt/orders', { partitions: 8, config: { 'retention.ms': null, 'segment.ms': 3_600_000 } });
  await namespace.condition('tmt/orders', 'InSync');
  await until(async () => {
    const found = await brokers.ask(0, (admin) => admin.topic('orders'));
    expect(found?.partitions).toBe(8);
    expect(found?.config).toEqual({ 'min.insync.replicas': '2', 'segment.ms': '3600000' });
  });
});

test('metadata that outgrows its head goes into a snapshot, and the snapshot before it is removed', async () => {
  const chunks = async (): Promise<string[]> =>
    (await namespace.names('clusterstates')).filter((name) => name !== 'ClusterState/events');
  let topics = 0;
  // Long names fill the head with few partitions.
  const request = () => ({ name: String(topics++).padEnd(240, '-'), partitions: 1, replicas: 1 });
  const growUntilChunkOtherThan = (known: string[]): Promise<string[]> =>
    until(async () => {
      await brokers.ask(0, (admin) => Promise.all(Array.from({ length: 25 }, () => admin.createTopic(request()))));
      const added = (await chunks()).filter((name) => !known.includes(name));
      expect(added).not.toEqual([]);
      return added;
    });
  const second = await growUntilChunkOtherThan(await growUntilChunkOtherThan([]));
  await until(async () => expect(await chunks()).toEqual(second));
});

test('nothing was forbidden to the operator or the brokers, and no container has had to restart', async () => {
  const forbidden = (await auditLog()).filter(
    ({ annotations, objectRef }) =>
      annotations?.['authorization.k8s.io/decision'] === 'forbid' && objectRef?.namespace === namespace.name,
  );
  expect(forbidden).toEqual([]);
  const pods = await namespace.list<V1Pod>('pods');
  expect(pods.map(({ status }) => status?.containerStatuses?.[0]?.restartCount)).toEqual([0, 0, 0]);
});
