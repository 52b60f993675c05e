import type { V1StatefulSet } from '@kubernetes/client-node';
import { expect, test } from 'vitest';
import { clusterSchema } from '../../../crds/cluster.ts';
import { describeProblems } from '../../../crds/problems.ts';
import { checkBrokerSettings } from '../../../operator/cluster/broker-properties.ts';
import { type ClusterPlan, type ObservedCluster, planCluster } from '../../../operator/cluster/plan.ts';
import type { KubeObject } from '../../../operator/kube/objects.ts';

const OWNER = { namespace: 'shop', name: 'events', uid: 'uid' };
const DEFAULTS = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };

type Objects = Map<string, KubeObject>;

function plan(change: object, objects: Objects = new Map(), seen: Partial<ObservedCluster> = {}): ClusterPlan {
  const spec = clusterSchema.shape.spec.parse({ brokers: 3, storage: { size: '10Gi' }, ...change });
  const settings = checkBrokerSettings(spec.config);
  if (!settings.ok) throw new Error(describeProblems(settings.problems));
  return planCluster(
    { owner: OWNER, spec, settings: settings.value, defaults: DEFAULTS },
    { find: (kind, { name }) => objects.get(`${kind}/${name}`), zonesByNode: { n1: 'a' }, secretsHash: 's', ...seen },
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
    'ServiceAccount/events-broker',
    'Role/events-broker',
    'RoleBinding/events-broker',
    'ConfigMap/events-config',
    'ConfigMap/events-zones',
    'Service/events-brokers',
    'Service/events-bootstrap',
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

test('a field that is no longer wanted causes a write', () => {
  const requests = { cpu: '1' };
  const objects = applied(plan({ resources: { requests, limits: { memory: '1Gi' } } }));
  expect(written(plan({ resources: { requests } }, objects))).toEqual(['StatefulSet/events']);
});

test('quantities that the API server respelt settle, and restart nothing', () => {
  const spec = { storage: { size: '1024Mi' }, resources: { requests: { cpu: '0.5' } } };
  const first = plan(spec);
  const objects = applied(first);
  const respelt = JSON.stringify(objects.get('StatefulSet/events')).replace('1024Mi', '1Gi').replace('"0.5"', '"500m"');
  objects.set('StatefulSet/events', JSON.parse(respelt));
  for (const [key, object] of applied(plan(spec, objects))) objects.set(key, object);
  expect(plan(spec, objects)).toMatchObject({ writes: [], refused: [], revision: first.revision });
});

test.each([
  ['an image', { image: 'tidemark:2' }, {}, true, ['StatefulSet/events']],
  ['a setting', { config: { 'num.partitions': 4 } }, {}, true, ['ConfigMap/events-config', 'StatefulSet/events']],
  ['a replaced Secret', {}, { secretsHash: 'new' }, true, ['StatefulSet/events']],
  ['another broker', { brokers: 4 }, {}, false, ['ConfigMap/events-config', 'StatefulSet/events']],
  ['another node', {}, { zonesByNode: { n1: 'a', n2: 'b' } }, false, ['ConfigMap/events-zones']],
])('what is written for %s, and whether brokers must restart', (_, change, seen, restart, writes) => {
  const before = plan({});
  const after = plan(change, applied(before), seen);
  expect(written(after)).toEqual(writes);
  expect(after.revision !== before.revision).toBe(restart);
});

test('fewer brokers and another size are held back, and the rest of the spec is applied', () => {
  const after = plan({ brokers: 2, storage: { size: '20Gi' }, image: 'tidemark:2' }, applied(plan({})));
  expect(describeProblems(after.refused)).toMatch(
    /^spec.brokers is 2: .*back to 3. spec.storage.size is "20Gi": .*back to 10Gi/,
  );
  expect(statefulSet(applied(after))).toMatchObject({
    replicas: 3,
    template: { spec: { containers: [{ image: 'tidemark:2' }] } },
    volumeClaimTemplates: [{ spec: { resources: { requests: { storage: '10Gi' } } } }],
  });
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
