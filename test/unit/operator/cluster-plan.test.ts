import type { V1StatefulSet } from '@kubernetes/client-node';
import { expect, test } from 'vitest';
import { checkBrokerSettings } from '../../../apply/broker-settings.ts';
import { clusterSchema } from '../../../crds/cluster.ts';
import { describeProblems } from '../../../crds/problems.ts';
import type { KubeObject } from '../../../kube/objects.ts';
import { type ClusterPlan, type ObservedCluster, planCluster } from '../../../operator/cluster/plan.ts';
import { poolsFor } from './desired.ts';

const OWNER = { namespace: 'shop', name: 'events', uid: 'uid' };
const DEFAULTS = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };

type Objects = Map<string, KubeObject>;

function node(name: string, zone: string, addresses = [{ type: 'InternalIP', address: '10.0.0.1' }]) {
  return { metadata: { name, labels: { 'topology.kubernetes.io/zone': zone } }, status: { addresses } };
}

function plan(change: object, objects: Objects = new Map(), seen: Partial<ObservedCluster> = {}): ClusterPlan {
  const spec = clusterSchema.shape.spec.parse({ brokers: 3, storage: { size: '10Gi' }, ...change });
  const settings = checkBrokerSettings(spec.config);
  if (!settings.ok) throw new Error(describeProblems(settings.problems));
  return planCluster(
    { owner: OWNER, spec, settings: settings.value, ...poolsFor(spec), defaults: DEFAULTS },
    { find: (kind, { name }) => objects.get(`${kind}/${name}`), nodes: [node('n1', 'a')], secretsHash: 's', ...seen },
  );
}

function applied({ writes }: ClusterPlan): Objects {
  return new Map(writes.map(({ kind, name, object }) => [`${kind}/${name.name}`, JSON.parse(JSON.stringify(object))]));
}

const written = (result: ClusterPlan): string[] => [...applied(result).keys()];
const statefulSet = (objects: Objects) => (objects.get('StatefulSet/events') as V1StatefulSet).spec;

test('a new Cluster gets all its objects, the StatefulSet last, each owned by it', () => {
  const objects = applied(plan({}));
  expect([...objects.keys()]).toEqual([
    'Service/events-brokers',
    'Service/events-bootstrap',
    'ServiceAccount/events-broker',
    'Role/events-broker',
    'RoleBinding/events-broker',
    'ConfigMap/events-config',
    'ConfigMap/events-zones',
    'ConfigMap/events-addresses',
    'PodDisruptionBudget/events-broker',
    'StatefulSet/events',
  ]);
  for (const { metadata } of objects.values()) expect(metadata?.ownerReferences).toMatchObject([{ uid: 'uid' }]);
  expect(statefulSet(objects)).toMatchObject({
    replicas: 3,
    podManagementPolicy: 'Parallel',
    updateStrategy: { type: 'OnDelete' },
    volumeClaimTemplates: [{ spec: { resources: { requests: { storage: '10Gi' } } } }],
  });
});

test('fields that others add are not drift, but a changed or missing one is', () => {
  const objects = applied(plan({}));
  Object.assign(statefulSet(objects) ?? {}, { revisionHistoryLimit: 10 });
  expect(written(plan({}, objects))).toEqual([]);
  Object.assign(statefulSet(objects) ?? {}, { replicas: 1 });
  objects.delete('Service/events-bootstrap');
  expect(written(plan({}, objects))).toEqual(['Service/events-bootstrap', 'StatefulSet/events']);
});

test('the log level is in the ConfigMap alone, so a change restarts nothing', () => {
  const changed = applied(plan({ config: { 'log.level': 'debug' } }, applied(plan({}))));
  expect([...changed.keys()]).toEqual(['ConfigMap/events-config']);
  expect(JSON.stringify(changed.get('ConfigMap/events-config'))).toContain('log.level=debug');
});

test('a field that is no longer wanted causes a write', () => {
  const requests = { cpu: '1' };
  const objects = applied(plan({ resources: { requests, limits: { memory: '1Gi' } } }));
  expect(written(plan({ resources: { requests } }, objects))).toEqual(['StatefulSet/events']);
});

test('a claim template that a webhook has changed is kept as it is, until the spec asks for another', () => {
  const objects = applied(plan({}));
  const spec = { resources: { requests: { storage: '50Gi' } }, storageClassName: 'encrypted' };
  const volumeClaimTemplates = [{ metadata: { name: 'data', labels: { backup: 'daily' } }, spec }];
  Object.assign(statefulSet(objects), { volumeClaimTemplates });
  const successors = (storage: object): number => {
    for (const [key, object] of applied(plan({ storage }, objects))) objects.set(key, object);
    expect(statefulSet(objects).volumeClaimTemplates).toEqual(volumeClaimTemplates);
    expect(written(plan({ storage }, objects))).toEqual([]);
    return plan({ storage }, objects).successors.size;
  };
  expect(successors({ size: '10240Mi' })).toBe(0);
  expect(successors({ size: '50Gi', className: 'encrypted' })).toBe(0);
  expect(successors({ size: '60Gi' })).toBe(1);
  expect(successors({ size: '10Gi', className: 'fast' })).toBe(1);
});

test.each([
  ['an image', { image: 'tidemark:2' }, {}, true, ['StatefulSet/events']],
  ['a setting', { config: { 'num.partitions': 4 } }, {}, true, ['StatefulSet/events']],
  ['a dynamic setting', { config: { 'log.retention.ms': '1d' } }, {}, false, []],
  ['a demotion', { demotedBrokers: [1] }, {}, false, []],
  ['resources', { resources: { limits: { memory: '1Gi' } } }, {}, true, ['StatefulSet/events']],
  ['an annotation', { pod: { annotations: { restarted: 'today' } } }, {}, true, ['StatefulSet/events']],
  ['a restored Secret', {}, { secretsHash: 'new' }, false, ['StatefulSet/events']],
  ['a rotated secret', {}, { keyringItems: [{ key: 'value-2', path: 'secret' }] }, true, ['StatefulSet/events']],
  ['another broker', { brokers: 4 }, {}, false, ['ConfigMap/events-config', 'StatefulSet/events']],
  ['another node', {}, { nodes: [node('n1', 'a'), node('n2', 'b')] }, false, ['ConfigMap/events-zones']],
])('what is written for %s, and whether brokers must restart', (_, change, seen, restart, writes) => {
  const before = plan({});
  const after = plan(change, applied(before), seen);
  expect(written(after)).toEqual(writes);
  expect(after.revisions.get('default') !== before.revisions.get('default')).toBe(restart);
});

test('another size replaces the StatefulSet, but only once it has taken the rest of the spec', () => {
  const spec = { storage: { size: '20Gi' }, image: 'tidemark:2' };
  const objects = applied(plan({}));
  expect(plan(spec, objects).successors.size).toBe(0);
  for (const [key, object] of applied(plan(spec, objects))) objects.set(key, object);
  expect(plan(spec, objects)).toMatchObject({ writes: [], successors: new Map([['events', { replicas: 3 }]]) });
  objects.get('StatefulSet/events').metadata.deletionTimestamp = 'now';
  expect(plan({ ...spec, brokers: 3, image: 'tidemark:3' }, objects)).toMatchObject({
    writes: [],
    successors: new Map(),
  });
  objects.delete('StatefulSet/events');
  expect(statefulSet(applied(plan(spec, objects)))?.volumeClaimTemplates).toMatchObject([
    { spec: { resources: { requests: { storage: '20Gi' } } } },
  ]);
});

test("a user's labels cannot take a Pod out of its cluster, and a node affinity keeps the spreading", () => {
  const pod = { labels: { 'tidemark.dev/cluster': 'other' }, affinity: { nodeAffinity: {} } };
  expect(statefulSet(applied(plan({ pod })))?.template).toMatchObject({
    metadata: { labels: { 'tidemark.dev/cluster': 'events' } },
    spec: { affinity: { nodeAffinity: {}, podAntiAffinity: {} }, topologySpreadConstraints: [{ maxSkew: 1 }] },
  });
});

test("node ports can be fixed, and a node's external address or the given host is advertised", () => {
  const external = { type: 'NodePort', authentication: 'None', firstNodePort: 30000 };
  const addresses = [
    { type: 'InternalIP', address: '10.0.0.1' },
    { type: 'ExternalIP', address: '192.0.2.1' },
  ];
  const seen = { nodes: [node('n1', 'a', addresses)] };
  const objects = applied(plan({ brokers: 1, external }));
  const { exposure } = plan({ brokers: 1, external }, objects, seen);
  expect(exposure?.addresses).toEqual({ 'node.n1': '192.0.2.1', 'port.events-0': '30001' });
  expect(exposure.listeners[0].bootstrap.port).toBe(30000);
  const named = plan({ brokers: 1, external: { ...external, host: 'b{id}.example.com' } }, objects, seen);
  expect(named.exposure?.addresses['host.events-0']).toBe('b0.example.com');
});

test.each([
  ['node.id', 1],
  ['log.dirs', '/tmp'],
  ['cluster.brokers', 1],
  ['store.type', 'file'],
])('%s is for the operator to set', (key, value) => {
  expect(checkBrokerSettings({ [key]: value })).toEqual({
    ok: false,
    problems: [{ field: `spec.config["${key}"]`, value, remedy: 'the operator sets this; remove it' }],
  });
});
