import { describe, expect, test } from 'vitest';
import { clusterSchema } from '../../../crds/cluster.ts';
import { listenersOf } from '../../../crds/listeners.ts';
import { KubeError } from '../../../kube/api.ts';
import { createAuthority, issueCertificate } from '../../../operator/certificates/issue.ts';
import { certifiedHosts } from '../../../operator/cluster/certificates.ts';
import { applyRoutes, deleteUnwantedRoutes, routeManifests } from '../../../operator/cluster/listeners/routes.ts';
import { bootstrapFields } from '../../../operator/cluster/listeners/status.ts';
import { certificateFault } from '../../../operator/cluster/listeners/supplied-certificates.ts';
import { establishedIds, withoutUnaddressed } from '../../../operator/cluster/listeners/unaddressed.ts';
import { planCluster } from '../../../operator/cluster/plan.ts';
import { MAP, poolsFor } from './desired.ts';
import { notServing } from './fixtures.ts';
import { startedBroker } from './started-broker.ts';

const owner = { namespace: 'shop', name: 'events', uid: 'uid' };
const networkAccess = { clientsFrom: [{ podSelector: {} }], adminFrom: [] };
const defaults = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local', networkAccess };
const nodes = [{ metadata: { name: 'n1' }, status: { addresses: [{ type: 'InternalIP', address: '10.0.0.1' }] } }];

const exposed = (expose: object, more = {}) => ({
  name: 'public',
  port: 9095,
  authentication: 'Scram',
  expose,
  ...more,
});
const ROUTED = exposed({ type: 'Gateway', gateway: { name: 'edge' }, host: 'b{id}.example.com' }, { tls: {} });
const INSIDE = { name: 'batch', port: 9096, authentication: 'Scram' };
const balanced = (ip: string) => ({ status: { loadBalancer: { ingress: [{ ip }] } } });

/** `services` are those that Kubernetes has, by name. */
function planned(change: object, services: Record<string, object> = {}, pods: object[] = []) {
  const spec = clusterSchema.shape.spec.parse({ brokers: 2, storage: { size: '1Gi' }, ...change });
  const desired = { owner, spec, settings: {}, ...poolsFor(spec), defaults };
  const find = (kind: string, { name }) => (kind === 'Service' ? services[name] : undefined);
  const plan = planCluster(desired, { find, nodes, pods, secretsHash: 's', keyringItems: [] });
  const object = (kind: string, name: string) =>
    plan.manifests.find((each) => each.kind === kind && each.name.name === name)?.object;
  return { ...plan, desired, object, template: object('StatefulSet', 'events').spec.template };
}

test('listeners have their own TLS and login, also where the Cluster has no spec.tls', () => {
  const office = { name: 'office', port: 9097, authentication: 'Certificate', tls: { secretName: 'mine' } };
  const { manifests, exposure, template } = planned({ listeners: [ROUTED, INSIDE, office] });
  const { listeners, settings } = startedBroker(manifests, exposure);
  expect(listeners).toMatchObject({
    CLIENT: { certificate: undefined, mechanisms: [] },
    PUBLIC: { certificate: { cert: '/etc/tidemark/certificate/tls.crt' }, mechanisms: { length: 2 } },
    BATCH: { certificate: undefined, mechanisms: { length: 2 } },
    OFFICE: {
      certificate: { cert: '/etc/tidemark/office-tls/tls.crt', ca: '/etc/tidemark/certificate/ca.crt' },
      clientAuth: 'required',
    },
    PEER: { certificate: undefined },
    ADMIN: { certificate: undefined },
  });
  expect(settings['advertised.listeners']).toContain(
    'PUBLIC://b0.example.com:443,BATCH://events-0.events-brokers.shop.svc.cluster.local:9096',
  );
  const secrets = template.spec.volumes.map(({ name, secret }) => `${name} ${secret?.secretName}`);
  expect(secrets).toEqual(expect.arrayContaining(['certificate events-broker-certificate', 'office-tls mine']));
});

test('a listener follows spec.tls unless it says otherwise, and never takes its Secret', () => {
  const listeners = [INSIDE, { ...INSIDE, name: 'plain', port: 9097, tls: { enabled: false } }];
  expect(listenersOf({ tls: { secretName: 'mine' }, listeners })).toMatchObject([
    { protocol: 'SSL', secretName: 'mine' },
    { protocol: 'SASL_SSL', secretName: undefined },
    { protocol: 'SASL_PLAINTEXT' },
  ]);
});

test('templates serve the brokers of every pool, and overrides win', () => {
  const expose = {
    ...{ type: 'LoadBalancer', host: 'k{id}.example.com', bootstrapHost: 'k.example.com', port: 443 },
    annotations: { all: 'yes', dns: 'none' },
    bootstrapAnnotations: { dns: 'k' },
    brokerAnnotations: { dns: 'k{id}' },
    brokers: [{ id: 1, host: 'old.example.com', port: 9093, annotations: { dns: 'old' } }],
  };
  const { object, exposure, desired, manifests } = planned({
    pools: [{ name: 'fast', brokers: 1 }],
    listeners: [exposed(expose, { tls: {} })],
  });
  const services = ['', '-0', '-1', '-100'].map((end) => object('Service', `events-public${end}`));
  expect(
    services.map(({ metadata: { annotations }, spec }) => [annotations.all, annotations.dns, spec.ports[0].port]),
  ).toEqual([
    ['yes', 'k', 443],
    ['yes', 'k0', 443],
    ['yes', 'old', 9093],
    ['yes', 'k100', 443],
  ]);
  expect(certifiedHosts(desired, exposure)).toEqual(
    expect.arrayContaining(['k.example.com', 'old.example.com', 'k100.example.com']),
  );
  const { settings } = startedBroker(manifests, { ...exposure, pod: 'events-fast-100' });
  expect(settings).toMatchObject({
    'node.id': '100',
    'advertised.listeners': expect.stringContaining('k100.example.com:443'),
  });
});

test("a broker whose load balancer is still to come does not advertise another listener's node", () => {
  const { manifests, exposure } = planned(
    { external: { type: 'LoadBalancer', authentication: 'Scram' }, listeners: [exposed({ type: 'NodePort' })] },
    { 'events-public-0': { spec: { ports: [{ nodePort: 30001 }] } } },
  );
  const advertised = startedBroker(manifests, exposure).settings['advertised.listeners'];
  expect([advertised.includes('PUBLIC://10.0.0.1:30001'), advertised.includes('EXTERNAL')]).toEqual([true, false]);
});

test('a listener that gets a login and is exposed in one edit leads to no Pod that is still open', () => {
  const before = planned({ listeners: [{ name: 'public', port: 9095, authentication: 'None' }] });
  const after = planned({ listeners: [exposed({ type: 'NodePort' })] });
  const { selector } = after.object('Service', 'events-public').spec;
  expect(after.template.metadata.labels).toMatchObject(selector);
  expect(before.template.metadata.labels).not.toMatchObject(selector);
});

test.each([
  ['the same listener', 'public', { listeners: [exposed({ type: 'NodePort' }, { port: 9094 })] }],
  ['another on its port', 'inner', { listeners: [exposed({ type: 'NodePort' }, { port: 9094 })] }],
  ['spec.external', 'external', { external: { type: 'NodePort', authentication: 'Scram' } }],
])('a port that was open inside only is let out as %s once no Pod serves it so', (_, name, change) => {
  const { template: old } = planned({ listeners: [{ name, port: 9094, authentication: 'None' }] });
  const { template } = planned(change);
  const [mixed, rolled] = [planned(change, {}, [template, old]), planned(change, {}, [template])];
  const admitted = ({ object }) =>
    object('NetworkPolicy', 'events-broker').spec.ingress.find(({ ports }) => ports[0].port === 9094).from;
  expect([admitted(mixed), admitted(rolled)]).toEqual([networkAccess.clientsFrom, undefined]);
  const { selector } = mixed.object('Service', mixed.exposure.listeners[0].bootstrap.name).spec;
  expect(template.metadata.labels).toMatchObject(selector);
  expect(old.metadata.labels).not.toMatchObject(selector);
});

test('spec.external becomes an entry of spec.listeners with no restart, and keeps its Services', () => {
  const before = planned({ external: { type: 'NodePort', authentication: 'Scram' } });
  const after = planned({ listeners: [exposed({ type: 'NodePort' }, { name: 'external', port: 9094 })] });
  expect(after.template).toEqual(before.template);
  expect(after.manifests.map(({ name }) => name)).toEqual(before.manifests.map(({ name }) => name));
});

test("Services, the NetworkPolicy and the status know each listener, and the brokers' own port is declared", () => {
  const { object, exposure, desired } = planned({ listeners: [ROUTED, INSIDE] });
  const ports = (service: string) =>
    object('Service', service).spec.ports.map((each) => `${each.port} ${each.appProtocol}`);
  expect(ports('events-bootstrap')).toEqual(['9092 tcp', '9096 tcp', '9644 tcp']);
  expect(ports('events-brokers')).toEqual(['9092 tcp', '9096 tcp', '9644 tcp', '9091 tcp']);
  const rules = object('NetworkPolicy', 'events-broker').spec.ingress.slice(1);
  expect(rules.map(({ ports: [{ port }], from }) => [port, from])).toEqual([
    [9092, networkAccess.clientsFrom],
    [9096, networkAccess.clientsFrom],
    [9095, undefined],
  ]);
  const cluster = { metadata: owner, spec: desired.spec };
  expect(bootstrapFields(exposure, cluster, { members: [0, 1], pods: [] }, defaults).listeners).toEqual([
    { name: 'client', bootstrap: 'events-bootstrap.shop.svc.cluster.local:9092' },
    { name: 'public', bootstrap: 'bbootstrap.example.com:443' },
    { name: 'batch', bootstrap: 'events-bootstrap.shop.svc.cluster.local:9096' },
  ]);
});

test.each([
  ['all start while no load balancer has an address', [], [0], [0, 1, 2, 100]],
  ['new ones wait for theirs', [0], [0], [0]],
  ['a pool leaves no gap', [0, 2, 100], [0], [0, 100]],
  ['one that the cluster has is never held back', [0], [0, 2], [0, 1, 2]],
])('of brokers behind load balancers, %s', (_, addressed, established, started) => {
  const { desired, exposure } = planned(
    { brokers: 3, pools: [{ name: 'fast', brokers: 1 }], listeners: [exposed({ type: 'LoadBalancer' })] },
    Object.fromEntries(addressed.map((id) => [`events-public-${id}`, balanced(`192.0.2.${id}`)])),
  );
  expect(withoutUnaddressed(desired.brokers, established, exposure).map(({ id }) => id)).toEqual(started);
});

test('a new broker goes on waiting for its address while a cluster that has formed does not answer', () => {
  const inventory = { map: MAP, statefulSets: [{ metadata: { name: 'events' }, spec: { replicas: 1 } }], pods: [] };
  const established = (status: object) => establishedIds({ status }, inventory, notServing(undefined));
  expect([established({ clusterId: 'id' }), established({})]).toEqual([[0], []]);
});

describe('routes', () => {
  const { exposure, manifests } = planned({ listeners: [ROUTED] });
  /** An API server with TLSRoutes of at most one version. */
  function serving(served?: string) {
    const [stored, calls] = [new Map(), [] as string[]];
    const api = {
      async list(kind: string) {
        calls.push('list');
        if (kind !== served) throw new KubeError(404, 'not found');
        return { items: [...stored.values()] };
      },
      get: async (kind: string, { name }) => (kind === 'Cluster' ? { metadata: owner } : stored.get(name)),
      async apply(kind: string, { name }, object: object) {
        calls.push(`apply ${kind} ${name}`);
        return stored.set(name, structuredClone(object)).get(name);
      },
      delete: async (_: string, { name }) => stored.delete(name),
    };
    return { api, stored, calls };
  }

  test('each leads from its host to its Service', () => {
    expect(routeManifests(owner, exposure).at(-1).object.spec).toEqual({
      parentRefs: [{ name: 'edge' }],
      hostnames: ['b1.example.com'],
      rules: [{ backendRefs: [{ name: 'events-public-1', port: 9095 }] }],
    });
  });

  test('a Cluster that wants none asks nothing of the Gateway API, and one that does says that it is missing', async () => {
    const { api, calls } = serving();
    const plain = planned({ listeners: [exposed({ type: 'NodePort' })] });
    const caches = { managedOf: () => plain.manifests.map(({ object }) => object) };
    await deleteUnwantedRoutes({ api, caches }, owner, plain.exposure);
    expect([await applyRoutes(api, owner, plain.exposure), calls]).toEqual([undefined, []]);
    expect(await applyRoutes(api, owner, exposure)).toMatchObject({ reason: 'NoGatewayApi' });
  });

  test.each(['TLSRoute', 'TLSRoute.v1alpha2'])('as %s, they are written once, and go with their type', async (kind) => {
    const { api, stored, calls } = serving(kind);
    expect(await applyRoutes(api, owner, exposure)).toMatchObject({ reason: 'AwaitingGateway' });
    for (const route of stored.values())
      route.status = { parents: [{ conditions: [{ type: 'Accepted', status: 'True' }] }] };
    expect(await applyRoutes(api, owner, exposure)).toBeUndefined();
    expect(calls.filter((call) => call !== 'list')).toEqual(
      ['', '-0', '-1'].map((end) => `apply ${kind} events-public${end}`),
    );

    const caches = { managedOf: () => manifests.map(({ object }) => object) };
    await deleteUnwantedRoutes(
      { api, caches },
      owner,
      planned({ listeners: [exposed({ type: 'NodePort' })] }).exposure,
    );
    expect(stored.size).toBe(0);
  });

  test("another's route of the same name is left alone", async () => {
    const { api, stored } = serving('TLSRoute');
    stored.set('events-public', { metadata: { name: 'events-public' } });
    expect(await applyRoutes(api, owner, exposure)).toMatchObject({ reason: 'NameTaken' });
  });
});

describe('a supplied certificate', async () => {
  const issuer = await createAuthority('company');
  const DOCUMENTED = ['events-bootstrap.shop.svc.cluster.local', '*.events-brokers.shop.svc.cluster.local'];
  const OWN = { tls: { secretName: 'mine' } };
  const DAY_MS = 86_400_000;
  const filesFor = async (hosts: string[], more = {}) => {
    const { cert, key } = await issueCertificate(issuer, { subject: 'CN=kafka', usage: 'server', hosts, ...more });
    return { 'tls.crt': cert, 'tls.key': key };
  };
  /** Of the last listener, with brokers that run as `running` says. */
  function fault(change: object, files: object, running?: object) {
    const [{ desired, exposure }, before] = [planned(change), running && planned(running)];
    const use = {
      desired,
      exposure,
      pods: before ? [before.template] : [],
      recorded: before?.exposure.addresses ?? {},
    };
    return certificateFault(listenersOf(desired.spec).at(-1), files, { ...use, nowMs: Date.now() });
  }
  const good = await filesFor(DOCUMENTED);

  test('passes with exactly the documented names, also as a chain with the line ends of Windows', () => {
    expect(fault({ ...OWN, pools: [{ name: 'fast', brokers: 1 }] }, good)).toBeUndefined();
    const chain = `${good['tls.crt'].trim()}\n${issuer.cert}`.replaceAll('\n', '\r\n');
    expect(fault(OWN, { ...good, 'tls.crt': chain })).toBeUndefined();
  });

  test.each([
    [{}, /must exist/, true],
    [{ ...good, 'tls.crt': 'text' }, /no certificate in PEM/, true],
    [{ ...good, 'tls.key': 'text' }, /no private key/, true],
    [{ ...good, 'tls.key': issuer.key }, /does not belong/, true],
    [await filesFor(DOCUMENTED.slice(1)), /not name events-bootstrap\.shop\.svc\.cluster\.local\./, false],
    [await filesFor([DOCUMENTED[0], '*.shop.svc.cluster.local']), /not name events-0\.events-brokers\.shop/, false],
    [await filesFor(DOCUMENTED, { notBefore: new Date(Date.now() - 9 * DAY_MS), validDays: -1 }), /expired at/, false],
    [await filesFor(DOCUMENTED, { notBefore: new Date(Date.now() + DAY_MS) }), /valid only from/, false],
    [await filesFor(DOCUMENTED, { usage: 'client' }), /server auth/, false],
  ])(
    'is kept from brokers for fault %#, which holds back no change if they can go on with it',
    (files, says, holdsBack) => {
      expect(fault(OWN, files, { tls: {} })).toEqual({ message: expect.stringMatching(says), holdsBack: true });
      expect(fault(OWN, files, OWN)).toEqual({ message: expect.stringMatching(says), holdsBack });
    },
  );

  test('holds back a new broker, or a new host, that it does not name', async () => {
    const files = await filesFor(['bbootstrap', 'b0', 'b1'].map((name) => `${name}.example.com`));
    const running = { listeners: [{ ...ROUTED, ...OWN }] };
    expect(fault(running, files, running)).toBeUndefined();
    expect(fault({ ...running, brokers: 3 }, files, running)).toEqual({
      message: expect.stringContaining('does not name b2.example.com.'),
      holdsBack: true,
    });
  });
});
