import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { checkBrokerSettings } from '../../../apply/broker-settings.ts';
import { clusterSchema } from '../../../crds/cluster.ts';
import { listenersOf } from '../../../crds/listeners.ts';
import { userSchema } from '../../../crds/user.ts';
import { renewAuthority } from '../../../operator/certificates/authority.ts';
import { brokerFiles } from '../../../operator/certificates/leaves.ts';
import { certifiedHosts } from '../../../operator/cluster/certificates.ts';
import { planExposure } from '../../../operator/cluster/listeners/exposure.ts';
import { openListenerWarning } from '../../../operator/cluster/listeners/security.ts';
import { bootstrapFields } from '../../../operator/cluster/listeners/status.ts';
import { networkPolicy } from '../../../operator/cluster/network-policy.ts';
import { planCluster } from '../../../operator/cluster/plan.ts';
import { planUser } from '../../../operator/user/plan.ts';
import { poolsFor } from './desired.ts';
import { pod } from './fixtures.ts';
import { startedBroker } from './started-broker.ts';

const owner = { namespace: 'shop', name: 'events', uid: 'uid' };
const defaults = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };
const authority = await renewAuthority('events', undefined);
const outside = (authentication: string, more = {}) => ({ external: { type: 'NodePort', authentication, ...more } });

function planned(change: object) {
  const spec = clusterSchema.shape.spec.parse({ brokers: 3, storage: { size: '1Gi' }, ...change });
  const desired = { owner, spec, settings: {}, ...poolsFor(spec), defaults };
  const nodes = [{ metadata: { name: 'n1' }, status: { addresses: [{ type: 'InternalIP', address: '10.0.0.1' }] } }];
  return { desired, ...planCluster(desired, { find: () => undefined, nodes, secretsHash: 's' }) };
}

function started(change: object, addresses: object = { 'node.n1': '10.0.0.1', 'port.events-0': '30000' }) {
  return startedBroker(planned(change).manifests, { addresses });
}

test('each listener gets its own login and certificate, and peers are encrypted unless that is turned off', () => {
  const spec = { tls: { externalSecretName: 'public' }, authentication: 'Scram', ...outside('Certificate') };
  const own = { cert: '/etc/tidemark/tls/tls.crt' };
  expect(started(spec).listeners).toMatchObject({
    CLIENT: { certificate: own, mechanisms: ['SCRAM-SHA-256', 'SCRAM-SHA-512'], clientAuth: 'none' },
    EXTERNAL: {
      certificate: { cert: '/etc/tidemark/external-tls/tls.crt', ca: '/etc/tidemark/tls/ca.crt' },
      clientAuth: 'required',
      knownUsersOnly: true,
    },
    ADMIN: { certificate: own },
    PEER: { certificate: own },
  });
  expect(started({ tls: { encryptPeers: false, secretName: 'mine' } }).listeners).toMatchObject({
    CLIENT: { certificate: { cert: '/etc/tidemark/client-tls/tls.crt' } },
    PEER: { certificate: undefined },
  });
  expect(Object.keys(started(spec, {}).listeners).sort()).toEqual(['ADMIN', 'CLIENT', 'PEER']);
});

test.each([
  [outside('None'), false, undefined],
  [outside('Scram'), true, 'User:ANONYMOUS'],
  [{ authentication: 'Scram' }, true, undefined],
  [{ authentication: 'Scram', ...outside('Scram') }, true, undefined],
])('ACLs bind whoever logs in, and only a listener with no login is open: %j', (spec, isEnforced, superUsers) => {
  const { settings } = started(spec);
  expect(['authorizer.class.name' in settings, settings['super.users']]).toEqual([isEnforced, superUsers]);
});

test.each(['ssl.ca.location', 'listener.security.protocol.map', 'listener.name.client.ssl.client.auth', 'super.users'])(
  'spec.config cannot set %s',
  (key) => {
    const problems = [{ remedy: expect.stringContaining('spec.tls') }];
    expect(checkBrokerSettings({ [key]: 'x' })).toMatchObject({ ok: false, problems });
  },
);

test('the certificate names every Pod, the bootstrap Service and the external addresses', async () => {
  const { desired, exposure } = planned({
    tls: { extraHosts: ['kafka.example'] },
    ...outside('None', { host: 'k{id}.example' }),
  });
  const certificate = new X509Certificate(
    (await brokerFiles(authority, certifiedHosts(desired, exposure), {}))['tls.crt'],
  );
  const hosts = ['events-99.events-brokers.shop.svc.cluster.local', 'events-0.events-brokers.shop.svc', 'k2.example'];
  for (const host of [...hosts, 'events-bootstrap', 'events-bootstrap.shop.svc', 'kafka.example']) {
    expect(certificate.checkHost(host), host).toBeDefined();
  }
  expect(certificate.checkIP('10.0.0.1')).toBeDefined();
  expect(certificate.checkHost('events-0.events-brokers.other.svc')).toBeUndefined();
});

test.each([
  [{}, undefined],
  [outside('None'), undefined],
  [{ authentication: 'Scram' }, undefined],
  [{ authentication: 'Scram', ...outside('Scram') }, undefined],
  [outside('Scram'), 'spec.authentication'],
  [{ authentication: 'Scram', ...outside('None') }, 'spec.external.authentication'],
])('an open listener beside one with a login is warned of: %j', (spec, field) => {
  expect(openListenerWarning(planned(spec).desired.spec)?.message.match(/spec\.\S+/)?.[0]).toBe(field);
});

test.each([
  [{}, 'Local'],
  [{ type: 'LoadBalancer' }, 'Local'],
  [{ trafficPolicy: 'Cluster' }, 'Cluster'],
])('every external Service of %j has the traffic policy %s', (more, policy) => {
  const services = planned(outside('None', more)).manifests.filter(({ name }) => name.name.includes('external'));
  expect(services.map(({ object }) => object.spec.externalTrafficPolicy)).toEqual(Array(4).fill(policy));
});

test('with node ports, clients are given addresses that serve while broker 0 is down', () => {
  const { spec, brokers } = planned(outside('None')).desired;
  const nodes = [0, 1, 2].map((id) => ({
    metadata: { name: `n${id}` },
    status: { addresses: [{ type: 'InternalIP', address: `10.9.0.${id}` }] },
  }));
  const exposure = planExposure(owner, listenersOf(spec), brokers, nodes, () => ({
    spec: { ports: [{ nodePort: 30000 }] },
  }));
  const placed = (id: number, state?: 'unready') => ({ ...pod(id, state), spec: { nodeName: `n${id}` } });
  const members = [0, 1, 2];
  const status = bootstrapFields(
    exposure,
    { metadata: owner, spec },
    { members, pods: [placed(0), placed(1), placed(2)] },
    defaults,
  );
  const externalBootstrapServers = '10.9.0.0:30000,10.9.0.1:30000,10.9.0.2:30000';
  expect(status).toMatchObject({ externalBootstrap: '10.9.0.0:30000', externalBootstrapServers });
  for (const first of [[], [placed(0, 'unready')]]) {
    const fields = bootstrapFields(
      exposure,
      { metadata: owner, spec, status },
      { members, pods: [...first, placed(1), placed(2)] },
      defaults,
    );
    expect(fields).toMatchObject({ externalBootstrap: '10.9.0.1:30000', externalBootstrapServers });
  }
});

test('an empty list of clients lets in nobody, and not everybody', () => {
  const { spec } = networkPolicy(owner, { clientsFrom: [], adminFrom: [] }, listenersOf({})).object;
  const ports = ['TCP', 'UDP'].map((protocol) => ({ port: 9091, protocol }));
  expect(spec.ingress).toMatchObject([{ ports, from: [{}] }]);
});

function user(cluster: object, spec: object = {}, present = {}, suppliedCa?: string) {
  const [listener] = listenersOf(planned(cluster).desired.spec);
  const entrance = { listener, bootstrap: 'b:9092', authority: 'tls' in cluster ? authority : undefined, suppliedCa };
  return planUser('shop', userSchema.shape.spec.parse({ cluster: 'events', ...spec }), entrance, present);
}

test.each(['Scram', 'Certificate'])(
  'a User with %s keeps its credentials until its Secret goes',
  async (authentication) => {
    const cluster = { tls: {}, authentication };
    const first = await user(cluster);
    expect(await user(cluster, {}, first.files)).toEqual(first);
    expect((await user(cluster)).files).not.toEqual(first.files);
    expect(first.declaration.password).toBe(first.files.password ?? null);
    expect(first.username).toBe(authentication === 'Scram' ? 'shop' : 'CN=shop');
  },
);

test("a User trusts the listener's own issuer, or with none named the system's", async () => {
  const cluster = { tls: { secretName: 'mine' }, authentication: 'Scram' };
  expect((await user(cluster, {}, {}, 'theirs')).files['ca.crt']).toBe('theirs');
  expect(JSON.stringify((await user(cluster)).files)).not.toMatch(/ca\.crt|truststore/);
});

test('a password that would break out of a properties file is replaced', async () => {
  const { files } = await user(
    { authentication: 'Scram' },
    {},
    { password: 'long enough, but";\nsecurity.protocol=X' },
  );
  expect(files.password).toMatch(/^[\w-]{43}$/);
});

test('each operation of a rule becomes an ACL, and quotas pass as they are', async () => {
  const acls = [
    { resourceType: 'Topic', resourceName: 'orders-', patternType: 'Prefixed', operations: ['Read', 'Write'] },
    { resourceType: 'Cluster', operations: ['Alter'], permission: 'Deny' },
  ];
  const { declaration } = await user({ authentication: 'Scram' }, { acls, quotas: { consumerByteRate: 5 } });
  expect(declaration).toMatchObject({
    quotas: { consumerByteRate: 5 },
    acls: [
      { resourceName: 'orders-', patternType: 'Prefixed', operation: 'Read', permission: 'Allow', host: '*' },
      { resourceName: 'orders-', operation: 'Write' },
      { resourceName: 'kafka-cluster', operation: 'Alter', permission: 'Deny' },
    ],
  });
});
