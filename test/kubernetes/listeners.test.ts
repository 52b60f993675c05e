// One cluster, in plain text inside, whose listeners come and go under traffic.
import type { V1EndpointSlice, V1Pod } from '@kubernetes/client-node';
import { beforeAll, expect, test } from 'vitest';
import type { ClusterObject } from '../../operator/caches.ts';
import { createAuthority, issueCertificate } from '../../operator/certificates/issue.ts';
import { kubectlPlugin, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { GATEWAY_PORT, gatewayListener, useGateway } from './support/gateway.ts';
import { underTraffic, write } from './support/kcat.ts';
import { cluster, PATIENT, topic, useNamespace } from './support/operator.ts';
import { useUsers } from './support/users.ts';

const namespace = useNamespace('listeners');
const startGateway = useGateway();
const logIn = useUsers(namespace);
const brokers = new Brokers(namespace, 'events');
const company = await createAuthority('CN=Company', 30);

const ORDERS = { topic: 'orders', partitions: 3 };
const DOMAIN = 'listeners.svc.cluster.local';
const PUBLIC = gatewayListener();
const BATCH = { name: 'batch', port: 9096, tls: { secretName: 'batch-tls' }, authentication: 'Scram' };
const OFFICE = {
  ...{ name: 'office', port: 9097, tls: { secretName: 'office-tls' }, authentication: 'Certificate' },
  expose: {
    ...{ type: 'NodePort', trafficPolicy: 'Cluster', firstNodePort: 31500 },
    ...{ host: 'office-{id}.node1.test', bootstrapHost: 'office.node1.test' },
    brokerAnnotations: { 'example.com/name': 'office-{id}' },
    brokers: [{ id: 1, host: 'second.node1.test', nodePort: 31599 }],
  },
};
const OFFICE_HOSTS = ['office', 'office-0', 'second', 'office-2'].map((name) => `${name}.node1.test`);

beforeAll(async () => {
  const spec = { brokers: 3, config: PATIENT, authentication: 'None', listeners: [PUBLIC] };
  await namespace.apply(cluster('events', spec));
  await namespace.apply(topic('orders', { partitions: ORDERS.partitions }));
  await namespace.condition('tmt/orders', 'InSync');
});

function setListeners(...listeners: object[]): Promise<void> {
  return namespace.patchSpec('tmc/events', { listeners });
}

async function supplyCertificate(name: string, hosts: string[]): Promise<void> {
  const { cert, key } = await issueCertificate(company, { subject: 'CN=Kafka', usage: 'server', hosts, validDays: 9 });
  const stringData = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': company.cert };
  await namespace.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
}

async function advertised({ bootstrap, flags = [] }: Awaited<ReturnType<typeof logIn>>): Promise<string[]> {
  const { stdout } = await run('kcat', [...flags, '-b', bootstrap, '-L', '-J']);
  return JSON.parse(stdout)
    .brokers.map(({ name }) => name)
    .sort();
}

test('routes wait for the Gateway API and for their Gateway, and the brokers serve meanwhile', async () => {
  await namespace.condition('tmc/events', 'NoGatewayApi', 'ExternalReady');
  await write({ bootstrap: brokers.bootstrap, topic: 'orders' }, ['early']);
  await startGateway();
  await namespace.condition('tmc/events', 'Running');

  const gateway = { ...PUBLIC.expose.gateway, name: 'misspelt' };
  await setListeners({ ...PUBLIC, expose: { ...PUBLIC.expose, gateway } });
  await namespace.condition('tmc/events', 'AwaitingGateway', 'ExternalReady', /events-public, events-public-0/);
  await setListeners({ ...PUBLIC, expose: { ...PUBLIC.expose, bootstrapHost: 'elsewhere.test' } });
  await namespace.condition(
    'tmc/events',
    'RouteRefused',
    'ExternalReady',
    /events-public \(NoMatchingListenerHostname/,
  );
  await setListeners(PUBLIC);
  await namespace.condition('tmc/events', 'Running');
});

// The bed has no mesh. A sidecar secures a connection to a Pod's IP address only if an EndpointSlice has both ends of it.
test('every port that brokers dial at each other is declared to a mesh as plain TCP', async () => {
  const labelSelector = 'kubernetes.io/service-name=events-brokers';
  const declared = (await namespace.list<V1EndpointSlice>('endpointslices', { labelSelector })).flatMap(
    ({ endpoints, ports = [] }) =>
      ports
        .filter(({ appProtocol }) => appProtocol === 'tcp')
        .flatMap(({ port }) => endpoints.map(({ addresses: [ip] }) => `${ip}:${port}`)),
  );
  const ips = (await namespace.list<V1Pod>('pods')).map(({ status }) => status?.podIP);
  const decoded = (text: string): string => {
    const [ip, port] = text.split(':');
    return `${Buffer.from(ip, 'hex').reverse().join('.')}:${Number.parseInt(port, 16)}`;
  };
  await until(async () => {
    const table = await namespace.kubectl('exec', 'events-0', '--', 'cat', '/proc/net/tcp');
    const ends = [...table.matchAll(/: (\w+:\w+) (\w+:\w+) 01 /g)].map(([, near, far]) => [near, far].map(decoded));
    const betweenBrokers = ends.filter(([, far]) => ips.includes(far.split(':')[0]));
    expect(betweenBrokers).not.toEqual([]);
    expect(betweenBrokers.filter((pair) => !pair.some((end) => declared.includes(end)))).toEqual([]);
  });
});

test('a client outside reaches every broker through one port, also while other listeners are added', async () => {
  const outside = await logIn('shop', 'public');
  expect(outside.bootstrap).toBe(`public-bootstrap.gateway.test:${GATEWAY_PORT}`);
  expect(await until(() => advertised(outside))).toEqual(
    [0, 1, 2].map((id) => `public-${id}.gateway.test:${GATEWAY_PORT}`),
  );

  const runs = await brokers.runs();
  await supplyCertificate('batch-tls', [`events-bootstrap.${DOMAIN}`, `*.events-brokers.${DOMAIN}`]);
  await supplyCertificate('office-tls', OFFICE_HOSTS.toSpliced(2, 1));
  await underTraffic({ ...outside, ...ORDERS }, 'outside', async () => {
    await setListeners(PUBLIC, BATCH, OFFICE);
    await namespace.condition('tmc/events', 'UnusableCertificate', 'Ready', /does not name second\.node1\.test\./);
    expect(await brokers.runs()).toEqual(runs);
    await supplyCertificate('office-tls', OFFICE_HOSTS);
    await namespace.condition('tmc/events', 'Running');
  });
  for (const [pod, after] of Object.entries(await brokers.runs())) expect(after).not.toBe(runs[pod]);
});

test('each listener has its own addresses, certificate and login, and the command finds them', async () => {
  expect((await namespace.get<ClusterObject>('tmc/events')).status?.listeners).toEqual([
    { name: 'client', bootstrap: `events-bootstrap.${DOMAIN}:9092` },
    { name: 'public', bootstrap: `public-bootstrap.gateway.test:${GATEWAY_PORT}` },
    { name: 'batch', bootstrap: `events-bootstrap.${DOMAIN}:9096` },
    { name: 'office', bootstrap: 'office.node1.test:31500' },
  ]);
  const { metadata } = await namespace.get('service/events-office-2');
  expect(metadata.annotations).toMatchObject({ 'example.com/name': 'office-2' });
  const [clerk] = await Promise.all([logIn('clerk', 'office'), logIn('nightly', 'batch')]);
  expect(await until(() => advertised(clerk))).toEqual([
    'office-0.node1.test:31501',
    'office-2.node1.test:31503',
    'second.node1.test:31599',
  ]);

  await namespace.apply(topic('notes'));
  await namespace.condition('tmt/notes', 'InSync');
  const users = ['shop', 'clerk', 'nightly'];
  for (const user of users) {
    const { status, stderr } = await kubectlPlugin(namespace.name, `produce notes --user ${user}`, `${user}\n`);
    expect(status, stderr).toBe(0);
  }
  const { stdout, stderr } = await kubectlPlugin(namespace.name, 'consume notes -e --user nightly');
  expect(stdout.trim().split('\n').sort(), stderr).toEqual(users.sort());
});

test("a removed listener's Services and routes go, and another's clients miss nothing", async () => {
  await underTraffic({ ...(await logIn('weekly', 'batch')), ...ORDERS }, 'inside', async () => {
    await setListeners(BATCH);
    await namespace.condition('tmc/events', 'Running');
  });
  await until(async () =>
    expect(await namespace.names('services,tlsroutes')).toEqual(['Service/events-bootstrap', 'Service/events-brokers']),
  );
  await namespace.condition('tmu/shop', 'NoAuthentication', 'Ready', /has no listener public/);
});
