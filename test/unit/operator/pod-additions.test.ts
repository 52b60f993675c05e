import { expect, test } from 'vitest';
import { POD_ADDITION_RULES } from '../../../apply/admission/pod-additions.ts';
import { problemsBy } from '../../../apply/admission/rule.ts';
import { redactEventMessage, redactObjects } from '../../../cli/bundle/redact-objects.ts';
import { clusterSchema } from '../../../crds/cluster.ts';
import { mergePodOptions } from '../../../crds/cluster-pod.ts';
import { planCluster } from '../../../operator/cluster/plan.ts';
import { allottedIds } from '../../../operator/cluster/pods/allotted-ids.ts';
import { poolsFor } from './desired.ts';

const OWNER = { namespace: 'shop', name: 'events', uid: 'uid' };
const DEFAULTS = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };
const SHIPPER = { name: 'shipper', image: 'a' };

const specOf = (change: object) => clusterSchema.shape.spec.parse({ brokers: 1, storage: { size: '1Gi' }, ...change });

function plan(change: object, ids?: object) {
  const spec = specOf(change);
  const desired = { owner: OWNER, spec, settings: {}, ...poolsFor(spec), defaults: DEFAULTS, allottedIds: ids };
  return planCluster(desired, { find: () => undefined, nodes: [], secretsHash: 's' });
}

const podOf = (change: object, ids?: object) =>
  plan(change, ids).manifests.find(({ kind }) => kind === 'StatefulSet').object.spec.template.spec;

test("every variable, volume, path, port and container of the operator's Pod is refused in spec.pod", () => {
  const full = {
    tls: { secretName: 'a', externalSecretName: 'b' },
    external: { type: 'NodePort', authentication: 'None' },
    listeners: [{ name: 'own', port: 9100, tls: { secretName: 'c' }, authentication: 'None' }],
  };
  const { containers, volumes } = podOf(full);
  const [{ name, env, volumeMounts, ports }] = containers;
  const clashes = [
    ...env.map((each) => ({ env: [{ name: each.name }] })),
    ...[...volumes, ...volumeMounts].map((each) => ({ volumes: [{ name: each.name }] })),
    ...volumeMounts.map(({ mountPath }) => ({ volumeMounts: [{ name: 'data', mountPath }] })),
    ...ports
      .flatMap((port) => [{ containerPort: port.containerPort }, { containerPort: 80, name: port.name }])
      .map((port) => ({ sidecars: [{ ...SHIPPER, ports: [port] }] })),
    { initContainers: [{ ...SHIPPER, name }] },
  ];
  expect(clashes.length).toBeGreaterThan(25);
  expect(clashes.filter((pod) => problemsBy(POD_ADDITION_RULES, specOf({ ...full, pod })).length === 0)).toEqual([]);
});

test.each([
  ['by default', {}, undefined, [10001, 10001]],
  ['on OpenShift', {}, { user: 1000620000, group: 5000 }, [1000620000, 5000]],
  ['with another user, whose group then gets the volume', { securityContext: { runAsUser: 7 } }, undefined, [7, 7]],
  ['with another user for the container', { containerSecurityContext: { runAsUser: 7 } }, undefined, [10001, 7]],
  [
    'with ids of its own on OpenShift',
    { securityContext: { runAsUser: 7, fsGroup: 8 } },
    { user: 1, group: 2 },
    [7, 8],
  ],
])("the Pod's user and fsGroup %s", (_, pod, ids, [runAsUser, fsGroup]) => {
  expect(podOf({ pod }, ids).securityContext).toMatchObject({ runAsUser, fsGroup, runAsNonRoot: true });
});

test.each([
  [undefined, '5000/10', undefined],
  ['1000620000/10000', undefined, { user: 1000620000, group: 1000620000 }],
  ['1000-1999', '5000/10,7000-7009', { user: 1000, group: 5000 }],
])("OpenShift's ranges %s and %s", (users, groups, expected) => {
  expect(
    allottedIds({ 'openshift.io/sa.scc.uid-range': users, 'openshift.io/sa.scc.supplemental-groups': groups }),
  ).toEqual(expected);
});

test('a sidecar is restricted unless it says otherwise, and the broker keeps what is not replaced', () => {
  const own = { ...SHIPPER, name: 'own', securityContext: { runAsUser: 0 } };
  const { containers } = podOf({
    pod: { sidecars: [SHIPPER, own], containerSecurityContext: { readOnlyRootFilesystem: false } },
  });
  const restricted = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  expect(containers.map(({ securityContext }) => securityContext)).toEqual([
    { ...restricted, readOnlyRootFilesystem: false },
    restricted,
    own.securityContext,
  ]);
});

test("the ServiceAccount's annotations restart every pool", () => {
  const pools = [{ name: 'fast', brokers: 1, pod: { labels: { a: 'b' } } }];
  const [before, after] = [plan({ pools }), plan({ pools, pod: { serviceAccountAnnotations: { role: 'a' } } })];
  expect(new Set([...before.revisions.values(), ...after.revisions.values()]).size).toBe(4);
  expect(after.manifests.find(({ kind }) => kind === 'ServiceAccount').object.metadata.annotations.role).toBe('a');
});

test("a pool's pod is laid over the Cluster's", () => {
  const variables = (entries: object) => Object.entries(entries).map(([name, value]) => ({ name, value }));
  const cluster = {
    env: variables({ A: '1', B: '1' }),
    labels: { a: '1', b: '1' },
    tolerations: [{ key: 'a' }],
    sidecars: [SHIPPER],
  };
  const pool = { env: variables({ C: '2', A: '2' }), labels: { b: '2' }, tolerations: [] };
  expect(mergePodOptions(cluster, pool)).toEqual({
    env: variables({ A: '2', B: '1', C: '2' }),
    labels: { a: '1', b: '2' },
    tolerations: [],
    sidecars: [SHIPPER],
  });
});

test('a support bundle has none of the texts that spec.pod takes', () => {
  const env = [{ name: 'A', value: 'PLANTED' }];
  const pod = {
    env,
    initContainers: [
      { ...SHIPPER, env, args: ['PLANTED'], lifecycle: { preStop: { exec: { command: ['PLANTED'] } } } },
    ],
  };
  const change = {
    pod: { ...pod, serviceAccountAnnotations: { a: 'PLANTED' } },
    pools: [{ name: 'fast', brokers: 1, pod }],
  };
  expect(JSON.stringify(redactObjects([specOf(change), plan(change).manifests]))).not.toContain('PLANTED');
  const probeOf = (container: string) =>
    redactEventMessage({
      reason: 'Unhealthy',
      involvedObject: { fieldPath: `spec.containers{${container}}` },
      message: 'said',
    });
  expect([probeOf('broker'), probeOf('shipper')]).toEqual(['said', '[redacted]']);
});
