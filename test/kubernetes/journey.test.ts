// One Cluster's life, under one producer and one consumer group. They keep the password and the authority's certificate
// that release 0.1.0 gave them, so they would notice if either were replaced.
import { join } from 'node:path';
import type { V1Pod, V1Secret } from '@kubernetes/client-node';
import { afterAll, expect, test } from 'vitest';
import { filesOf } from '../../kube/secret.ts';
import type { ClusterObject, TopicObject } from '../../operator/caches.ts';
import { buildRelease, COMMIT_OF_0_1_0 } from '../upgrade/earlier-release.ts';
import { Backup } from './support/backup.ts';
import { kubectlPlugin, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { CHART, helm, uninstallOperator } from './support/chart.ts';
import { GATEWAY_PORT, gatewayListener, useGateway } from './support/gateway.ts';
import { PROMPT, Reader, Writer, write } from './support/kcat.ts';
import { cluster, killOperatorAfter, topic, useNamespace } from './support/operator.ts';
import { useUsers } from './support/users.ts';

const PARTITIONS = 6;
/** Release 0.1.0 reads no units. */
const PATIENT = { 'broker.session.timeout.ms': '8000' };
/** A send fails only if it is refused, or outlasts this, which has to cover a restore of everything. */
const RETRYING = ['enable.idempotence=true', 'message.timeout.ms=600000', ...PROMPT];
const REFUSED = /Delivery failed|Authentication failed|authorization failed|certificate verify failed/i;

const namespace = useNamespace('journey');
const brokers = new Brokers(namespace, 'events');
const logIn = useUsers(namespace);
const startGateway = useGateway();

// The next file expects today's operator, however far this one gets.
afterAll(() => helm('upgrade'));

const untilRunning = () => namespace.condition('tmc/events', 'Running', 'Ready', /./, 600_000);
const secret = async (name: string) => filesOf(await namespace.get<V1Secret>(`secret/${name}`));

async function lasting(): Promise<object> {
  await namespace.condition('tmt/orders', 'InSync');
  await namespace.condition('tmu/shop', 'InSync');
  return {
    clusterId: (await namespace.get<ClusterObject>('tmc/events')).status?.clusterId,
    topicId: (await namespace.get<TopicObject>('tmt/orders')).status?.topicId,
    password: (await secret('shop')).password,
    authority: await secret('events-authority'),
  };
}

async function images(): Promise<string[]> {
  return (await namespace.list<V1Pod>('pods')).map(
    ({ spec }) => spec.containers.find(({ name }) => name === 'broker').image,
  );
}

async function holders(): Promise<number[]> {
  const { stdout } = await kubectlPlugin(namespace.name, 'topics describe orders -o json');
  const { partitionStates } = JSON.parse(stdout);
  return [...new Set<number>(partitionStates.flatMap(({ replicas }) => replicas))].sort((a, b) => a - b);
}

async function installEarlierRelease(): Promise<void> {
  await uninstallOperator();
  await helm('install', { chart: join(buildRelease(COMMIT_OF_0_1_0), 'charts/tidemark'), tag: '0.1.0' });
  // The API server takes up the earlier definitions only after a moment.
  await until(() =>
    namespace.apply(cluster('events', { brokers: 3, config: PATIENT, tls: {}, authentication: 'Scram' })),
  );
  await namespace.apply(topic('orders', { partitions: PARTITIONS, replicas: 3, config: { 'min.insync.replicas': 2 } }));
  await untilRunning();
  expect(await images()).toEqual(Array(3).fill('localhost/tidemark:0.1.0'));
}

async function upgrade(): Promise<void> {
  const release = ['tidemark', CHART, '--namespace', 'tidemark'];
  await run('helm', ['upgrade', ...release, '--reuse-values', '--set', 'image.tag=dev', '--wait'], {
    timeoutMs: 300_000,
  });
  await until(async () => expect(await images()).toEqual(Array(3).fill('localhost/tidemark:dev')), 600_000);
  await untilRunning();
  expect(await namespace.get('tmc/events')).toMatchObject({ status: { format: 1 } });
  await namespace.patchSpec('tmc/events', { format: 2 });
  await untilRunning();
}

/** The listener is added in the middle, and shares a roll with the rotation. */
async function rotateSecretsAndAddListener(): Promise<void> {
  const before = await secret('events-keyring');
  const stringData = { secret: 'a secret of our own, with a final newline\n' };
  // So that both changes are seen at once, and take two rolls and not three.
  await namespace.patchSpec('tmc/events', { paused: true });
  await namespace.condition('tmc/events', 'Paused');
  await namespace.kubectl('delete', 'secret/events-admin-token', 'secret/events-cluster-secret');
  await namespace.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'events-cluster-secret' }, stringData });
  await killOperatorAfter(async () => {
    await namespace.patchSpec('tmc/events', { paused: false });
    await until(async () => (await secret('events-keyring'))['secret.next'] === stringData.secret.trim(), 600_000);
  });
  await namespace.patchSpec('tmc/events', { listeners: [gatewayListener()] });
  await until(async () => expect(await kubectlPlugin(namespace.name, 'topics list')).toMatchObject({ status: 0 }));
  await untilRunning();
  const { token } = await secret('events-admin-token');
  await until(async () => {
    const keyring = await secret('events-keyring');
    expect(keyring).toMatchObject({ secret: stringData.secret.trim(), token });
    for (const old of [before.secret, before.token]) expect(Object.values(keyring)).not.toContain(old);
  });
  expect(token).not.toBe(before.token);
}

async function moveToPool(): Promise<void> {
  await namespace.patchSpec('tmc/events', {
    brokers: 0,
    pools: [{ name: 'large', brokers: 4, storage: { size: '2Gi' } }],
  });
  await untilRunning();
  expect(await namespace.names('pods')).toEqual([100, 101, 102, 103].map((id) => `Pod/events-large-${id}`));
  expect(await holders()).toEqual([100, 101, 102, 103]);
}

async function retireMiddleBroker(): Promise<void> {
  await namespace.patchSpec('tmc/events', { drainedBrokers: [101] });
  await untilRunning();
  expect(await holders()).toEqual([100, 102, 103]);
}

/** The Pods run on. The resources come back before their Secrets, and the User last. */
async function restoreAroundOrphans(writer: Writer): Promise<void> {
  for (const name of ['tmc/events', 'tmt/orders']) await namespace.patchSpec(name, { deletionPolicy: 'Delete' });
  await until(async () => (await namespace.list('tmc,tmt')).every(({ metadata }) => metadata.finalizers?.length === 1));
  await untilRunning();
  const [runs, backup] = [await brokers.runs(), await Backup.of(namespace)];
  await namespace.kubectl('delete', 'tmc,tmt,tmu,statefulsets', '--all', '--cascade=orphan');
  await namespace.kubectl('delete', 'secrets,pdb', '--all');
  await namespace.kubectl('delete', 'configmap', 'events-config', 'events-ca');
  await writer.progress();

  await backup.restore(['Cluster', 'Topic']);
  await namespace.condition('tmc/events', 'AwaitingRestore', 'Ready', /the Secret events-authority/);
  await backup.restore(['ConfigMap', 'PodDisruptionBudget', 'StatefulSet', 'Secret']);
  await untilRunning();
  await writer.progress();
  await backup.restore(['User']);
  await namespace.condition('tmu/shop', 'InSync');

  const { uid } = (await namespace.get('tmc/events')).metadata;
  const made = await namespace.list('statefulsets,services,pdb,roles,rolebindings');
  const adopted = made.filter(({ metadata }) => metadata.ownerReferences?.some((owner) => owner.uid === uid));
  expect(adopted).toEqual(made);
  const { managedFields } = (await namespace.get('statefulset/events-large')).metadata;
  expect(managedFields.map(({ manager }) => manager)).not.toContain('kubectl-create');
  expect(await brokers.runs()).toEqual(runs);
  for (const name of ['tmc/events', 'tmt/orders']) await namespace.patchSpec(name, { deletionPolicy: 'Retain' });
  await until(async () => (await namespace.list('tmc,tmt')).every(({ metadata }) => !metadata.finalizers?.length));
}

/** No broker runs meanwhile, so sends wait. The volumes are newer than the backup, and so is their metadata. */
async function restoreNamespace(): Promise<void> {
  await untilRunning();
  expect(await namespace.events('UserDeleted')).toEqual([]);
  const backup = await Backup.of(namespace);
  expect(await kubectlPlugin(namespace.name, 'topics create after-the-backup')).toMatchObject({ status: 0 });
  await namespace.kubectl('delete', 'tmc/events', '--cascade=foreground');
  await until(async () => expect(await namespace.names('pods')).toEqual([]));
  await namespace.delete();
  await until(async () => expect(await namespace.names('namespaces')).not.toContain('Namespace/journey'));

  await namespace.create();
  await backup.releaseVolumes();
  await backup.restore();
  await untilRunning();
  await until(async () =>
    expect((await kubectlPlugin(namespace.name, 'topics list')).stdout).toContain('after-the-backup'),
  );
}

async function reachFromOutside(): Promise<void> {
  const outside = { ...(await logIn('outside', 'public')), topic: 'orders' };
  expect(outside.bootstrap).toBe(`public-bootstrap.gateway.test:${GATEWAY_PORT}`);
  const { stdout } = await until(() => run('kcat', [...outside.flags, '-L']));
  for (const id of [100, 102, 103]) {
    expect(stdout).toContain(`broker ${id} at public-${id}.gateway.test:${GATEWAY_PORT}`);
    expect(stdout).toContain(`leader ${id},`);
  }
  const values = Array.from({ length: 200 }, (_, index) => `outside ${index}`);
  await write(outside, values);
  // It cannot read to the end, since the producer is still writing.
  await new Reader(outside, 'outside', 'outside').reach(values.length);
}

test('release 0.1.0 is upgraded, moved, restored and exposed, and no send, record or credential is lost', async () => {
  await Promise.all([installEarlierRelease(), startGateway()]);
  const orders = { ...(await logIn('shop', 'Client')), topic: 'orders', partitions: PARTITIONS };
  const atFirst = await lasting();
  const writer = new Writer(orders, 'journey', RETRYING);
  const reader = new Reader(orders, 'journey', 'journey');
  await writer.progress();
  await reader.reach(writer.sent);

  const steps = [upgrade, rotateSecretsAndAddListener, moveToPool, retireMiddleBroker];
  for (const step of [...steps, restoreAroundOrphans, restoreNamespace, reachFromOutside]) {
    const startMs = performance.now();
    await step(writer);
    await writer.progress();
    await reader.reach(writer.sent);
    expect(await lasting(), step.name).toEqual(atFirst);
    expect(
      [...writer.complaints, ...reader.complaints].filter((line) => REFUSED.test(line)),
      step.name,
    ).toEqual([]);
    console.info(`${step.name}: ${Math.round((performance.now() - startMs) / 1000)} s, ${writer.sent} records so far`);
  }
  await writer.finishAndVerify();
  await reader.reach(writer.sent);
  expect(await namespace.events('UserDeleted')).toEqual([]);
}, 2_400_000);
