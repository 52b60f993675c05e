// A Cluster among a company's webhooks, policies and budgets.
import type { V1PersistentVolumeClaim, V1Pod, V1PodSpec, V1Service, V1StatefulSet } from '@kubernetes/client-node';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type AuditEvent, auditLog, kubectlPlugin, until } from './support/bed.ts';
import { leadingOperator, OPERATOR_USER, operatorNamespace } from './support/chart.ts';
import { serveMutatingWebhook } from './support/mutating-webhook.ts';
import { cluster, PATIENT, useNamespace } from './support/operator.ts';

const SIDECAR = {
  name: 'sidecar',
  image: 'localhost/busybox:bed',
  command: ['sh', '-c', 'trap exit TERM; sleep 1000000 & wait'],
  securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
};
const SPEC = {
  image: 'mirrored.example.com/tidemark:dev',
  config: PATIENT,
  storage: { size: '1024Mi' },
  resources: { requests: { cpu: '0.05', memory: '0.25Gi' } },
  pod: {
    tolerations: [{ key: 'dedicated', operator: 'Exists' }],
    env: [
      { name: 'EMPTY', value: '' },
      { name: 'CPUS', valueFrom: { resourceFieldRef: { resource: 'requests.cpu', divisor: '0.001' } } },
    ],
    volumes: [{ name: 'scratch', emptyDir: { sizeLimit: '1024Ki' } }],
    sidecars: [{ ...SIDECAR, name: 'own', ports: [{ containerPort: 8080 }], resources: { limits: { cpu: '0.5' } } }],
  },
};
const RULES = [
  { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['statefulsets'] },
  { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] },
];

const namespace = useNamespace('policies');
let stopWebhook: (() => Promise<void>) | undefined;
let admissions = 0;

/** Some of it differs at each call, as with a webhook that appends or dates without looking. */
function mutatePod(spec: V1PodSpec, by: string): void {
  const broker = spec.containers.find(({ name }) => name === 'broker');
  broker.image = broker.image.replace('mirrored.example.com', 'localhost');
  broker.env = [{ name: by, value: String(++admissions) }, ...broker.env.filter(({ name }) => name !== by)];
  spec.tolerations = [...(spec.tolerations ?? []), { key: `policy-${admissions}`, operator: 'Exists' }];
  spec.imagePullSecrets = [{ name: 'mirror' }];
  if (!spec.containers.some(({ name }) => name === SIDECAR.name)) spec.containers.unshift(SIDECAR);
}

/** A claim template can be set only at creation. */
function mutateClaim({ metadata, spec }: V1PersistentVolumeClaim): void {
  metadata.labels = { backup: 'daily' };
  spec.storageClassName ??= 'local';
  if (spec.resources.requests.storage === '1Gi') spec.resources.requests.storage = '5Gi';
}

beforeAll(async () => {
  stopWebhook = await serveMutatingWebhook(namespace, RULES, (object: V1Pod & V1StatefulSet, operation) => {
    if (object.kind === 'Pod') mutatePod(object.spec, 'FOR_POD');
    else mutatePod(object.spec.template.spec, 'FOR_SET');
    if (object.kind === 'StatefulSet' && operation === 'CREATE') mutateClaim(object.spec.volumeClaimTemplates[0]);
  });
  const overrides = JSON.stringify({ spec: { containers: [{ ...SIDECAR, name: 'broker', env: [{ name: 'A' }] }] } });
  await until(async () => {
    await namespace
      .kubectl('run', 'probe', '--image=none', '--dry-run=server', `--overrides=${overrides}`)
      .catch(String);
    return admissions > 0;
  });
  await namespace.apply(cluster('events', SPEC));
  await namespace.condition('tmc/events', 'Running');
});
afterAll(() => stopWebhook?.());

const statefulSet = () => namespace.get<V1StatefulSet>('statefulset/events');
const podUid = async (): Promise<string> => (await namespace.get('pod/events-0')).metadata.uid;

async function brokerTemplate() {
  return (await statefulSet()).spec.template.spec.containers.find(({ name }) => name === 'broker');
}

async function operatorCalls(start: number): Promise<AuditEvent[]> {
  const calls = (await auditLog()).slice(start);
  return calls.filter(
    ({ user, objectRef }) => user.username === OPERATOR_USER && objectRef?.namespace === namespace.name,
  );
}

/** Each reconciliation reads this Secret once, so the third read shows that one has run from start to end. */
async function untilReconciled(): Promise<void> {
  const start = (await auditLog()).length;
  await until(async () => {
    await namespace.kubectl('annotate', '--overwrite', 'tmc/events', `example.com/at=${Date.now()}`);
    const calls = await operatorCalls(start);
    return (
      calls.filter(({ verb, objectRef }) => verb === 'get' && objectRef?.name === 'events-cluster-secret').length >= 3
    );
  });
}

async function expectAtRest(meanwhile = async () => {}): Promise<void> {
  await untilReconciled();
  const start = (await auditLog()).length;
  await meanwhile();
  await untilReconciled();
  // The status follows the broker, which a busy machine can hold up.
  const writes = (await operatorCalls(start)).filter(
    ({ verb, objectRef }) => !['get', 'list'].includes(verb) && !['clusters', 'events'].includes(objectRef?.resource),
  );
  expect(writes.map(({ verb, objectRef }) => `${verb} ${objectRef?.resource}/${objectRef?.name}`)).toEqual([]);
}

test('what a webhook changes is no drift and starts no roll, also for an operator that takes over', async () => {
  const { spec } = await namespace.get<V1Pod>('pod/events-0');
  expect(spec.containers.slice(0, 2)).toMatchObject([{ name: 'sidecar' }, { image: 'localhost/tidemark:dev' }]);
  const { metadata } = await namespace.get('pvc/data-events-0');
  expect(metadata.labels).toMatchObject({ backup: 'daily' });
  await expectAtRest(async () => {
    await operatorNamespace.kubectl('delete', 'pod', (await leadingOperator()).metadata.name);
    await leadingOperator();
  });
  expect(await namespace.events('Restarting')).toEqual([]);
});

test("a person's edits are undone, even of what the webhook changes, and another program's additions stay", async () => {
  const uid = await podUid();
  const patch = (object: string, ...changes: object[]) =>
    namespace.kubectl('patch', object, '--type=json', '-p', JSON.stringify(changes));
  const set = (...words: string[]) => namespace.kubectl('set', words[0], 'statefulset/events', ...words.slice(1));
  const { env, resources } = await brokerTemplate();

  await set('image', 'broker=localhost/other:1');
  await until(async () => expect((await brokerTemplate()).image).toBe('localhost/tidemark:dev'));
  await set('resources', '-c', 'broker', '--requests=cpu=2');
  await until(async () => expect((await brokerTemplate()).resources).toEqual(resources));
  await patch('statefulset/events', { op: 'remove', path: '/spec/template/spec/tolerations/0' });
  await until(async () => expect((await statefulSet()).spec.template.spec.tolerations[0].key).toBe('dedicated'));
  await set('env', '-c', 'broker', '--field-manager=reloader', 'BY_PROGRAM=1');
  await set('env', '-c', 'broker', 'BY_HAND=1', 'CPUS-');
  const names = [...env.map(({ name }) => name), 'BY_PROGRAM'].sort();
  await until(async () => expect((await brokerTemplate()).env.map(({ name }) => name).sort()).toEqual(names));

  const ports = async () => (await namespace.get<V1Service>('service/events-bootstrap')).spec.ports;
  const before = await ports();
  await patch('service/events-bootstrap', { op: 'replace', path: '/spec/ports/0/port', value: 1234 });
  await until(async () => expect(await ports()).toEqual(expect.arrayContaining(before)));
  await until(async () => expect(await ports()).toHaveLength(before.length));
  await expectAtRest();
  expect(await podUid()).toBe(uid);
});

test('another size still replaces the StatefulSet, once', async () => {
  const uid = await podUid();
  await namespace.patchSpec('tmc/events', { storage: { size: '3072Mi' } });
  await until(async () => {
    const { metadata, spec } = await statefulSet();
    expect(spec.volumeClaimTemplates).toMatchObject([{ spec: { resources: { requests: { storage: '3Gi' } } } }]);
    expect((await namespace.get('pod/events-0')).metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]);
  });
  await expectAtRest();
  expect(await podUid()).toBe(uid);
});

test('a second budget, and then a policy, hold up a roll, and the status and doctor name each', async () => {
  const uid = await podUid();
  const budget = { metadata: { name: 'all-pods' }, spec: { maxUnavailable: 1, selector: {} } };
  await namespace.apply({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', ...budget });
  await namespace.patchSpec('tmc/events', { pod: { annotations: { restarted: 'today' } } });
  await namespace.condition('tmc/events', 'RollBlocked', 'Ready', /under all-pods, events-broker\. Delete all-pods/);
  await until(async () =>
    expect((await kubectlPlugin(namespace.name, 'doctor')).stdout).toContain('delete pdb/all-pods'),
  );

  const freeze = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'freeze' } };
  const resourceRules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] },
  ];
  const validations = [{ expression: `request.namespace != '${namespace.name}'`, message: 'not on Fridays' }];
  const thaw = async (): Promise<void> => {
    const kinds = 'validatingadmissionpolicybinding,validatingadmissionpolicy';
    await namespace.kubectl('delete', kinds, 'freeze', '--ignore-not-found');
  };
  onTestFinished(thaw);
  const spec = { matchConstraints: { resourceRules }, validations };
  await namespace.apply({ ...freeze, kind: 'ValidatingAdmissionPolicy', spec });
  const binding = { policyName: 'freeze', validationActions: ['Deny'] };
  await namespace.apply({ ...freeze, kind: 'ValidatingAdmissionPolicyBinding', spec: binding });
  await namespace.condition('tmc/events', 'RollBlocked', 'Ready', /'freeze'.* not on Fridays\. Have that rule admit/);
  await namespace.kubectl('delete', 'pdb/all-pods');
  await until(async () => expect((await kubectlPlugin(namespace.name, 'doctor')).stdout).toContain('Fridays'));
  expect(await podUid()).toBe(uid);

  await thaw();
  await namespace.condition('tmc/events', 'Running');
  expect(await podUid()).not.toBe(uid);
  expect(await namespace.events('Restarting')).toHaveLength(1);
});

test("the eviction of a pool's Pod goes to the operator's webhook, and that of a Pod with a like name does not", async () => {
  const asked = async (): Promise<number> => {
    const metrics = await namespace.kubectl('get', '--raw', '/metrics');
    const counts =
      /^apiserver_admission_webhook_admission_duration_seconds_count\{name="evictions\.tidemark.* (\d+)$/gm;
    return [...metrics.matchAll(counts)].reduce((sum, [, count]) => sum + Number(count), 0);
  };
  // The API server asks before it looks for the Pod.
  const isAskedAbout = async (pod: string): Promise<boolean> => {
    const before = await asked();
    await namespace.evict(pod, { dryRun: true });
    return (await asked()) > before;
  };
  await namespace.patchSpec('tmc/events', { pools: [{ name: 'fast-ssd', brokers: 0 }] });
  await until(() => isAskedAbout('events-fast-ssd-100'));
  expect(await isAskedAbout('events-fast-100')).toBe(false);
});
