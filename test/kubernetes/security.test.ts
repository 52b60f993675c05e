import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'node:tls';
import type { V1Secret, V1Service } from '@kubernetes/client-node';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { filesOf } from '../../kube/secret.ts';
import { createAuthority, issueCertificate } from '../../operator/certificates/issue.ts';
import { auditLog, kubectlPlugin, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { helm, OPERATOR_USER, operatorNamespace } from './support/chart.ts';
import { flowSchemaOf } from './support/flow-schema.ts';
import { Writer } from './support/kcat.ts';
import { cluster, PATIENT, topic, useNamespace } from './support/operator.ts';

// One cluster, which starts in plain text, under an operator that is confined to its namespace.

const namespace = useNamespace('secure');
const mounts = mkdtempSync(join(tmpdir(), 'tidemark-users-'));
const BOOTSTRAP = 'events-bootstrap.secure.svc.cluster.local:9092';
const PROMETHEUS = [{ namespaceSelector: { matchLabels: { team: 'monitoring' } } }];
const CONFINED = { watchNamespaces: ['secure'], networkPolicy: { enabled: true, metricsFrom: PROMETHEUS } };
/** Where the tests' clients connect from. */
const OWN_ADDRESS = '10.200.0.1';
const WRITES_ORDERS = [{ resourceType: 'Topic', resourceName: 'orders', operations: ['Write'] }];

beforeAll(async () => {
  await namespace.apply(cluster('events', { brokers: 2, config: PATIENT }));
  await helm('upgrade', { values: { ...CONFINED, replicas: 1 } });
  await namespace.apply(topic('orders', { partitions: 2, config: { 'min.insync.replicas': 1 } }));
  await namespace.condition('tmt/orders', 'InSync');
});

afterAll(async () => {
  rmSync(mounts, { recursive: true });
  await helm('upgrade');
});

function user(name: string, spec: object = {}): object {
  const whole = { cluster: 'events', acls: WRITES_ORDERS, mountPath: join(mounts, name), ...spec };
  return { apiVersion: 'tidemark.dev/v1', kind: 'User', metadata: { name }, spec: whole };
}

const secret = async (name: string) => filesOf(await namespace.get<V1Secret>(`secret/${name}`));

/** Lays out a User's Secret as a kubelet would, and gives the flags with which kcat reads it. */
async function mount(name: string): Promise<string[]> {
  await namespace.condition(`tmu/${name}`, 'InSync');
  await run('mkdir', ['-p', join(mounts, name)]);
  for (const [file, text] of Object.entries(await secret(name))) writeFileSync(join(mounts, name, file), text);
  return ['-F', join(mounts, name, 'librdkafka.properties')];
}

function produce(flags: string[], topicName = 'orders') {
  const args = [...flags, '-P', '-t', topicName, '-X', 'message.timeout.ms=10000'];
  return run('kcat', args, { input: 'hello\n', mayFail: true });
}

/** Of the certificate that a broker shows, checked as a client would. */
async function servedSerial(id: number, ca: string): Promise<string> {
  const socket = connect({ host: `events-${id}.events-brokers.secure.svc.cluster.local`, port: 9092, ca });
  await once(socket, 'secureConnect');
  const { serialNumber } = socket.getPeerCertificate();
  socket.destroy();
  return serialNumber;
}

test('a confined operator has no rights in other namespaces, and no Pod of the chart needs more than restricted', async () => {
  const may = async (action: string, where: string) =>
    (
      await run('kubectl', ['auth', 'can-i', ...action.split(' '), '-n', where, '--as', OPERATOR_USER], {
        mayFail: true,
      })
    ).stdout;
  expect(await may('get secrets', 'secure')).toBe('yes\n');
  for (const where of ['default', 'tidemark']) expect(await may('get secrets', where)).toMatch(/^no/);
  expect(await may('list clusters.tidemark.dev', 'default')).toMatch(/^no/);
  const { metadata } = await operatorNamespace.get('namespace/tidemark');
  expect(metadata.labels).toMatchObject({ 'pod-security.kubernetes.io/enforce': 'restricted' });
});

test("the FlowSchema takes in the brokers' calls, and none from a namespace that the operator does not serve", async () => {
  expect(await flowSchemaOf('secure', 'events-broker', 'lease/events-controller')).toBe('tidemark');
  expect(await flowSchemaOf('secure', 'events-broker', 'clusterstate/events')).toBe('tidemark');
  expect(await flowSchemaOf('default', 'default', 'lease/other')).toBe('service-accounts');
});

test('the stored NetworkPolicies name who may come in, which the bed does not enforce', async () => {
  const ingress = async (where = namespace, name = 'events-broker') =>
    (await where.get<{ spec: { ingress: object[] } }>(`networkpolicy/${name}`)).spec.ingress;
  const rule = (port: number, from: object[]) => ({ ports: [{ port, protocol: 'TCP' }], from });
  const operator = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'tidemark' } },
    podSelector: { matchLabels: expect.objectContaining({ 'app.kubernetes.io/component': 'operator' }) },
  };
  const brokers = { matchLabels: { 'tidemark.dev/cluster': 'events', 'app.kubernetes.io/component': 'broker' } };
  expect(await until(ingress)).toEqual([
    { ports: ['TCP', 'UDP'].map((protocol) => ({ port: 9091, protocol })), from: [{ podSelector: brokers }] },
    rule(9092, [{ podSelector: {} }]),
    rule(9644, [operator, ...PROMETHEUS]),
  ]);
  expect(await ingress(operatorNamespace, 'tidemark-operator')).toEqual([
    { ports: [{ port: 10250, protocol: 'TCP' }] },
    rule(9644, PROMETHEUS),
  ]);
});

test("a broker can write its own Cluster's ClusterStates and Lease, and no other's", async () => {
  const state = (name: string) => ({
    apiVersion: 'tidemark.dev/v1',
    kind: 'ClusterState',
    metadata: { name },
    state: {},
  });
  const lease = (name: string) => ({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name } });
  const attempt = async (verb: string, object: object, account = 'events-broker') => {
    const args = [
      verb,
      '-n',
      'secure',
      '-f',
      '-',
      '--dry-run=server',
      '--as',
      `system:serviceaccount:secure:${account}`,
    ];
    const { status, stderr } = await run('kubectl', args, { input: JSON.stringify(object), mayFail: true });
    return status === 0 ? 'allowed' : stderr;
  };
  const confined = 'the brokers of the Cluster events may write only its own objects';
  for (const name of ['events-2', 'events-2.1-0-0', 'events.1-0-0']) await namespace.apply(state(name));
  await namespace.apply(lease('events-2-controller'));

  for (const name of ['events-2', 'events-2.1-0-0']) {
    expect(await attempt('replace', await namespace.get(`clusterstate/${name}`))).toContain('forbidden');
    expect(await attempt('delete', state(name))).toContain(confined);
  }
  expect(await attempt('replace', await namespace.get('lease/events-2-controller'))).toContain('forbidden');
  const generated = { ...state(''), metadata: { generateName: 'events' } };
  for (const object of [state('other'), state('other.1-0-0'), generated, lease('other-controller')]) {
    expect(await attempt('create', object)).toContain(confined);
  }
  expect(await attempt('create', state('events.2-0-0'))).toBe('allowed');
  expect(await attempt('delete', state('events.1-0-0'))).toBe('allowed');

  await namespace.kubectl('create', 'role', 'elector', '--verb=create', '--resource=leases');
  await namespace.kubectl('create', 'rolebinding', 'elector', '--role=elector', '--serviceaccount=secure:mqtt-broker');
  await until(async () => expect(await attempt('create', lease('mqtt'), 'mqtt-broker')).toBe('allowed'));
});

test('one roll turns on TLS and logins, and the operator and the command follow it', async () => {
  await namespace.apply(user('shop', { quotas: { producerByteRate: 1_000_000 } }));
  await namespace.condition('tmu/shop', 'NoAuthentication');
  const inClear = await namespace.tryApply(cluster('other', { authentication: 'Certificate' }));
  expect(inClear.stderr).toContain('authentication by Certificate needs TLS');

  await namespace.patchSpec('tmc/events', {
    tls: { externalSecretName: 'public' },
    authentication: 'Scram',
    external: { type: 'NodePort', authentication: 'Certificate' },
  });
  await namespace.condition('tmc/events', 'UnusableCertificate', 'Ready', /The Secret public/);
  const issuer = await createAuthority('company');
  const hosts = ['10.200.0.11', '10.200.0.12', '10.200.0.13'];
  const { cert, key } = await issueCertificate(issuer, { subject: 'CN=public', usage: 'server', hosts });
  const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': issuer.cert };
  await namespace.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'public' }, stringData });
  await namespace.kubectl('annotate', 'tmc/events', 'example.com/touched=yes');
  await namespace.condition('tmc/events', 'Running');

  await until(async () => expect((await kubectlPlugin(namespace.name, 'status')).stdout).toContain('is healthy'));
  expect((await fetch('http://events-bootstrap.secure:9644/v1/cluster')).status).toBe(403);
});

test("kcat connects by a User's files, with a password inside and a certificate outside, and may do only what is listed", async () => {
  await namespace.apply(user('till', { listener: 'External' }));
  for (const name of ['shop', 'till']) {
    const flags = await mount(name);
    await until(async () => expect(await produce(flags)).toMatchObject({ status: 0 }));
    expect((await produce(flags, 'payments')).stderr).toContain('Topic authorization failed');
  }
  expect(await namespace.get('tmu/till')).toMatchObject({ status: { username: 'CN=till', secretName: 'till' } });
});

test("the command logs in by a User's certificate, at a listener whose own certificate names only addresses", async () => {
  await until(async () => {
    expect(await kubectlPlugin(namespace.name, 'produce orders --user till', 'hello')).toMatchObject({
      status: 0,
      stderr: '',
    });
  });
  await until(async () => {
    expect((await kubectlPlugin(namespace.name, 'consume orders --user shop')).stderr).toContain(
      'No User may read orders.',
    );
  });
});

test('a login cannot be dropped by leaving its line out', async () => {
  await expect(namespace.patchSpec('tmc/events', { authentication: null })).rejects.toThrow(
    'write authentication: None',
  );
});

test("an ACL's host is the client's own address, through every external Service", async () => {
  const fromHere = { ...WRITES_ORDERS[0], host: OWN_ADDRESS };
  const services = await namespace.list<V1Service>('services', { fieldSelector: 'spec.type=NodePort' });
  expect(services.map(({ spec }) => spec?.externalTrafficPolicy)).toEqual(['Local', 'Local', 'Local']);
  await namespace.apply(user('till', { listener: 'External', acls: [fromHere] }));
  const flags = await mount('till');
  expect(await produce(flags)).toMatchObject({ status: 0 });

  await namespace.patchSpec('tmu/till', { acls: [...WRITES_ORDERS, { ...fromHere, permission: 'Deny' }] });
  await until(async () => expect((await produce(flags)).stderr).toContain('Topic authorization failed'));
  await namespace.patchSpec('tmu/till', { acls: WRITES_ORDERS });
});

test('a certificate stops working once it is replaced', async () => {
  const connects = async (flags: string[]) =>
    (await run('kcat', [...flags, '-L', '-m', '2'], { mayFail: true })).status === 0;
  const flags = await mount('till');
  const replaced = await secret('till');
  await until(() => connects(flags));
  await namespace.kubectl('delete', 'secret/till');
  await namespace.kubectl('annotate', 'tmu/till', 'example.com/touched=yes');
  await until(async () => expect((await secret('till'))['tls.crt']).not.toBe(replaced['tls.crt']));
  await until(async () => !(await connects(flags)));
  await mount('till');
  await until(() => connects(flags));
});

test("a User does not take over somebody else's Secret", async () => {
  const before = await secret('public');
  await namespace.apply(user('public'));
  await namespace.condition('tmu/public', 'SecretTaken');
  await namespace.kubectl('delete', 'tmu/public');
  expect(await secret('public')).toEqual(before);
});

/** Each send is a new process with new connections, and has no second try. */
const PRODUCER = `cd /user
until [ -e /dev/shm/stop ]; do
  echo hello | tidemark produce orders --timeout 0 -b "$(cat bootstrap)" \\
    --ca-file ca.crt --user "$(cat username)" --password-file password || exit 1
done`;

test("a Pod produces with a User's Secret through a certificate rotation, with no failed send and no restart", async () => {
  const container = {
    name: 'producer',
    image: 'localhost/tidemark:dev',
    command: ['sh', '-c', PRODUCER],
    volumeMounts: [{ name: 'user', mountPath: '/user' }],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const spec = {
    restartPolicy: 'Never',
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: [{ name: 'user', secret: { secretName: 'shop' } }],
  };
  await namespace.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'producer' }, spec });
  const sent = async () => (await namespace.kubectl('logs', 'producer')).match(/^Wrote 1 record/gm)?.length ?? 0;
  const ca = String((await secret('shop'))['ca.crt']);
  const brokers = ['-l', 'tidemark.dev/cluster=events'];
  const containers = () => new Brokers(namespace, 'events').runs();
  const [runs, oldSerial] = [await containers(), await servedSerial(0, ca)];
  await until(async () => expect(await sent()).toBeGreaterThan(0));

  await namespace.kubectl('delete', 'secret/events-broker-certificate');
  await until(async () => {
    // A change to a Pod makes its kubelet refresh its volumes now, and not within the minute.
    await namespace.kubectl('annotate', '--overwrite', 'pods', ...brokers, `example.com/touched=${Date.now()}`);
    expect([await servedSerial(0, ca), await servedSerial(1, ca)]).not.toContain(oldSerial);
  });
  const atRotation = await sent();
  await until(async () => expect(await sent()).toBeGreaterThan(atRotation + 2));

  // The container may end under the command.
  await run('kubectl', ['-n', namespace.name, 'exec', 'producer', '--', 'touch', '/dev/shm/stop'], { mayFail: true });
  await until(async () =>
    expect(await namespace.get('pod/producer')).toMatchObject({ status: { phase: 'Succeeded' } }),
  );
  expect(await containers()).toEqual(runs);
});

test('a settled User causes no write, and no credential shows in a status, an event or a log', async () => {
  const start = (await auditLog()).length;
  const calls = async () =>
    (await auditLog())
      .slice(start)
      .filter((call) => call.user.username === OPERATOR_USER && call.objectRef?.name === 'shop');
  await until(async () => {
    await namespace.kubectl('annotate', '--overwrite', 'tmu/shop', `example.com/touched=${Date.now()}`);
    expect((await calls()).length).toBeGreaterThan(1);
  });
  expect((await calls()).filter(({ verb }) => verb !== 'get')).toEqual([]);

  const logs = ['logs', '-l', 'app.kubernetes.io/name=tidemark', '--tail=-1'];
  const shown = [
    await namespace.kubectl('get', 'tidemark,events,clusterstates,configmaps', '-o', 'yaml'),
    await namespace.kubectl(...logs),
    await operatorNamespace.kubectl(...logs),
  ].join('\n');
  expect(shown).toContain('CN=till');
  for (const hidden of [(await secret('shop')).password, 'PRIVATE KEY']) expect(shown).not.toContain(hidden);
});

test('Users that are deleted while the operator is down lose their connections when it is back, with or without a finalizer', async () => {
  const [, file = ''] = await mount('shop');
  const settings = (await secret('shop'))['librdkafka.properties']?.trim().split('\n');
  const writer = new Writer({ bootstrap: BOOTSTRAP, topic: 'orders', partitions: 2 }, 'shop', settings);
  await namespace.apply(user('restored'));
  const [till, restored] = [await mount('till'), await mount('restored')];
  await helm('upgrade', { values: { ...CONFINED, replicas: 0 } });
  await until(async () => expect(await operatorNamespace.names('pods')).toEqual([]));
  await namespace.kubectl('patch', 'tmu/till', 'tmu/restored', '--type=merge', '-p', '{"metadata":{"finalizers":[]}}');
  await namespace.kubectl('delete', 'tmu', 'shop', 'till', '--wait=false');
  // As from a backup: the User has no status, and its Secret no owner.
  await namespace.kubectl('delete', 'tmu/restored', '--cascade=orphan');
  await namespace.apply(user('restored'));
  expect(await namespace.names('tmu')).toEqual(['User/restored', 'User/shop']);
  await writer.progress();

  await helm('upgrade');
  await until(async () => expect(await namespace.names('tmu')).toEqual(['User/restored']));
  await until(async () => expect(await namespace.events('UserDeleted')).toEqual([expect.stringContaining('CN=till')]));
  await until(() => expect(writer.complaints.join('\n')).toMatch(/SASL authentication error/));
  for (const flags of [['-F', file], till]) {
    expect(await run('kcat', [...flags, '-L', '-m', '2'], { mayFail: true })).toMatchObject({ status: 1 });
  }
  await namespace.condition('tmu/restored', 'InSync');
  expect(await produce(restored)).toMatchObject({ status: 0 });
  await namespace.kubectl('delete', 'tmu/restored');
  expect(await namespace.names('secrets')).not.toContain('Secret/restored');
  await until(async () => expect(await namespace.names('networkpolicies')).toEqual([]));
});

test('one roll turns TLS off again', async () => {
  await namespace.patchSpec('tmc/events', { tls: null, external: null });
  await namespace.apply(user('plain'));
  await namespace.condition('tmc/events', 'Running');
  const flags = await mount('plain');
  await until(async () => expect(await produce(flags)).toMatchObject({ status: 0 }));
});

test('a User that is deleted after its Cluster holds nothing up, and is gone from one that takes up the data', async () => {
  await namespace.apply(user('kept'));
  await namespace.apply(user('resting'));
  const [plain, kept, resting] = [await mount('plain'), await mount('kept'), await mount('resting')];
  await namespace.patchSpec('tmu/resting', { paused: true });
  await new Brokers(namespace, 'events').ask(0, (admin) => admin.putUser('by-hand', { password: 'correct horse' }));
  await namespace.kubectl('delete', 'tmc/events', '--cascade=foreground');
  await namespace.kubectl('delete', 'tmu/plain');

  await namespace.apply(cluster('events', { brokers: 2, config: PATIENT, authentication: 'Scram' }));
  await namespace.condition('tmc/events', 'Running');
  for (const flags of [kept, resting])
    await until(async () => expect(await produce(flags)).toMatchObject({ status: 0 }));
  expect((await run('kcat', [...plain, '-L', '-m', '2'], { mayFail: true })).stderr).toContain(
    'SASL authentication error',
  );
  const users = await new Brokers(namespace, 'events').ask(0, (admin) => admin.users());
  expect(users.map(({ name }) => name)).toEqual(['by-hand', 'kept', 'resting']);
  const deleted = (await namespace.events('UserDeleted')).map((message) => /the user (\S+)/.exec(message)?.[1]);
  expect(deleted.sort()).toEqual(['CN=till', 'plain']);
});
