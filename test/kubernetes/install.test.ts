import type { V1ConfigMap, V1Pod, V1Service } from '@kubernetes/client-node';
import { beforeAll, expect, test } from 'vitest';
import type { ClusterObject, TopicObject } from '../../operator/caches.ts';
import { type AuditEvent, auditLog, ownStatus, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { leadingOperator, OPERATOR_USER, operatorMetrics, operatorNamespace } from './support/chart.ts';
import { flowSchemaOf } from './support/flow-schema.ts';
import { readAll, write } from './support/kcat.ts';
import { startExample, useNamespace } from './support/operator.ts';

const BROKER_USER = 'system:serviceaccount:install:events-broker';

const namespace = useNamespace('install');
const brokers = new Brokers(namespace, 'events');

beforeAll(async () => {
  // The API server respells these quantities, drops the empty value and adds ports, and none of that is drift.
  const resources = { requests: { cpu: '0.1', memory: '0.25Gi' } };
  const pod = { tolerations: [{ key: 'dedicated', operator: 'Equal', value: '' }] };
  await startExample(namespace, { resources, pod, external: { type: 'NodePort', authentication: 'None' } });
  await brokers.untilHealthy([0, 1, 2]);
});

/** A status follows the brokers by a poll, so a Cluster may be Ready before its figures are final. */
async function untilShownHealthy(): Promise<void> {
  await until(async () => {
    const table = (await namespace.kubectl('get', 'tidemark')).replace(/ +/g, ' ');
    expect(table).toContain(`cluster.tidemark.dev/events 3 3 events-${await brokers.controller()} 0 True Running`);
    expect(table).toContain('topic.tidemark.dev/orders events 6 3 0 True InSync');
  });
}

test('a Cluster and a Topic become Ready, and kubectl shows how they are', async () => {
  await untilShownHealthy();
  expect(await brokers.ask(0, (admin) => admin.topic('orders'))).toMatchObject({
    id: (await namespace.get<TopicObject>('tmt/orders')).status?.topicId,
    config: { 'min.insync.replicas': '2', 'retention.ms': '604800000' },
  });
});

test('clients are given stable names, and read what they wrote', async () => {
  // A Service takes a moment to lead to Pods that have become ready.
  const { stdout } = await until(() => run('kcat', ['-L', '-b', brokers.bootstrap]));
  for (const id of [0, 1, 2]) {
    expect(stdout).toContain(`broker ${id} at events-${id}.events-brokers.install.svc.cluster.local:9092`);
  }
  const orders = { bootstrap: brokers.bootstrap, topic: 'orders' };
  await write(orders, ['one', 'two']);
  expect((await readAll(orders)).sort()).toEqual(['one', 'two']);
});

test("a client outside the Pods' network is given nodes' addresses and ports, and works through them", async () => {
  const bootstrap = String((await namespace.get<ClusterObject>('tmc/events')).status?.externalBootstrap);
  expect(bootstrap).toMatch(/^10\.200\.0\.1\d:3\d{4}$/);
  const { stdout } = await until(() => run('kcat', ['-L', '-b', bootstrap]));
  for (const id of [0, 1, 2]) {
    const { status } = await namespace.get<V1Pod>(`pod/events-${id}`);
    const { spec } = await namespace.get<V1Service>(`service/events-external-${id}`);
    expect(stdout).toContain(`broker ${id} at ${status?.hostIP}:${spec?.ports?.[0]?.nodePort}`);
  }
  const values = Array.from({ length: 60 }, (_, index) => `outside-${index}`);
  await write({ bootstrap, topic: 'orders' }, values);
  expect(await readAll({ bootstrap, topic: 'orders' })).toEqual(expect.arrayContaining(values));
});

test('only the working operator exports figures about resources', async () => {
  await until(async () => {
    const leader = await leadingOperator();
    const text = await operatorMetrics(leader);
    expect(text).toContain('tidemark_operator_leader 1\n');
    expect(text).toMatch(/^tidemark_operator_reconciles_total\{kind="Topic"\} [1-9]/m);
    expect(text).toContain('tidemark_cluster_reachable{resource_namespace="install",cluster="events"} 1\n');
    expect(text).toContain('_under_replicated_partitions{resource_namespace="install",cluster="events"} 0\n');
    expect(text).not.toMatch(/^tidemark_operator_unsettled_seconds.*"install"/m);
    const [standby] = await operatorNamespace.list<V1Pod>('pods', {
      fieldSelector: `metadata.name!=${leader.metadata.name}`,
    });
    const idle = await operatorMetrics(standby);
    expect(idle).toContain('tidemark_operator_leader 0\n');
    expect(idle).not.toContain('resource_namespace=');
  });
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
  // A replica of the operator may be starting.
  const seen = await until(() => where.kubectl('exec', pod, '--', 'cat', '/proc/1/status', '/proc/1/mounts'));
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
  [OPERATOR_USER, 'delete persistentvolumes', 'no'],
])('may %s %s? %s', async (user, action, answer) => {
  const args = ['auth', 'can-i', ...action.split(' '), '-n', namespace.name, '--as', user];
  expect((await run('kubectl', args, { mayFail: true })).stdout.trim()).toBe(answer);
});

test('the operator may create a Pod only as a dry run', async () => {
  const { spec } = await namespace.get<V1Pod>('pod/events-0');
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'bare' }, spec });
  const create = (...flags: string[]) =>
    run('kubectl', ['create', '-f', '-', '-n', namespace.name, '--as', OPERATOR_USER, ...flags], {
      input,
      mayFail: true,
    });
  expect((await create('--dry-run=server')).stdout).toContain('pod/bare created (server dry run)');
  expect((await create()).stderr).toContain('the operator creates Pods only as a dry run');
});

test("the operator may delete its own Secrets, and nobody else's", async () => {
  await namespace.kubectl('create', 'secret', 'generic', 'foreign');
  const remove = (name: string) =>
    run('kubectl', ['delete', 'secret', name, '-n', namespace.name, '--as', OPERATOR_USER, '--dry-run=server'], {
      mayFail: true,
    });
  expect(await remove('events-keyring')).toMatchObject({ status: 0 });
  expect((await remove('foreign')).stderr).toContain('the operator deletes only what it has made');
});

test("the API server gives the brokers' calls for the Lease and the head a priority level of their own", async () => {
  expect(await flowSchemaOf('install', 'events-broker', 'lease/events-controller')).toBe('tidemark');
  expect(await flowSchemaOf('install', 'events-broker', 'clusterstate/events')).toBe('tidemark');
  expect(await flowSchemaOf('install', 'events-broker', 'configmap/events-config')).toBe('service-accounts');
  expect(await run('kubectl', ['get', '--raw', '/metrics']).then(({ stdout }) => stdout)).toMatch(
    /^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="tidemark",priority_level="tidemark"\} \d\d/m,
  );
});

test('settled resources cause no write, not even when another replica of the operator takes over', async () => {
  const callsSince = async (start: number): Promise<AuditEvent[]> =>
    (await auditLog()).slice(start).filter(({ objectRef }) => objectRef?.namespace === namespace.name);
  // Each reconciliation of a Cluster reads this Secret once.
  const reconciliations = async (count: number): Promise<void> => {
    const start = (await auditLog()).length;
    const isRead = ({ objectRef }: AuditEvent): boolean => objectRef?.name === 'events-cluster-secret';
    await until(async () => {
      // Spares the wait for the next poll. The audit log leaves out what the test itself does.
      await namespace.kubectl('annotate', '--overwrite', 'tmc/events', 'tmt/orders', `example.com/at=${Date.now()}`);
      return (await callsSince(start)).filter(isRead).length >= count;
    });
  };
  await untilShownHealthy();
  // The read comes early in a reconciliation, so only a second one shows that the first has made all its writes.
  await reconciliations(2);

  const start = (await auditLog()).length;
  await operatorNamespace.kubectl('delete', 'pod', (await leadingOperator()).metadata.name);
  await leadingOperator();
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
  await namespace.patchSpec('tmt/orders', { partitions: 8, config: { 'retention.ms': null, 'segment.ms': '1h' } });
  await namespace.condition('tmt/orders', 'InSync');
  await until(async () => {
    const found = await brokers.ask(0, (admin) => admin.topic('orders'));
    expect(found?.partitions).toBe(8);
    expect(found?.config).toEqual({ 'min.insync.replicas': '2', 'segment.ms': '3600000' });
  });
});

test("a change that is made behind a Topic's back is undone", async () => {
  await brokers.ask(0, (admin) => admin.updateTopic('orders', { replicas: 2, config: { 'retention.ms': '1' } }));
  // Anything that touches the resource spares the wait for the next poll.
  await namespace.kubectl('annotate', 'tmt/orders', 'example.com/touched=yes');
  await until(async () => {
    const found = await brokers.ask(0, (admin) => admin.topic('orders'));
    expect(found).toMatchObject({ replicas: 3, wantedReplicas: null, health: { reassigning: 0 } });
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
  const first = await growUntilChunkOtherThan([]);
  await growUntilChunkOtherThan(first);
  await until(async () => {
    const left = await chunks();
    expect(left).toHaveLength(1);
    expect(first).not.toContain(left[0]);
  });
});

test('nothing was forbidden to the operator or the brokers, and no container has had to restart', async () => {
  const forbidden = (await auditLog()).filter(
    ({ annotations, objectRef }) =>
      annotations?.['authorization.k8s.io/decision'] === 'forbid' && objectRef?.namespace === namespace.name,
  );
  expect(forbidden).toEqual([]);
  const pods = await namespace.list<V1Pod>('pods');
  expect(pods.map((pod) => ownStatus(pod)?.restartCount)).toEqual([0, 0, 0]);
});
