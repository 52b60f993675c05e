// spec.pod, in a namespace that treats Pods as OpenShift does, and the operator's own Pods.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { kubectlPlugin, run, until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { helm, OPERATOR_USER, operatorNamespace } from './support/chart.ts';
import { readAll, Writer, write } from './support/kcat.ts';
import { FIRST_ID, treatAsOpenShift, tryPod } from './support/openshift.ts';
import { cluster, startExample, useNamespace } from './support/operator.ts';

const namespace = useNamespace('pod');
const brokers = new Brokers(namespace, 'events');
const ORDERS = { bootstrap: brokers.bootstrap, topic: 'orders' };
const BUSYBOX = 'localhost/busybox:bed';
const SHIPPER = { name: 'a-shipper', image: BUSYBOX, command: ['sh', '-c', 'trap exit TERM; sleep 9999 & wait'] };

async function setPod(pod: object): Promise<void> {
  await namespace.kubectl(
    'patch',
    'tmc/events',
    '--type=json',
    '-p',
    JSON.stringify([{ op: 'add', path: '/spec/pod', value: pod }]),
  );
}

function inPod(pod: string, script: string, ...flags: string[]): Promise<string> {
  return namespace.kubectl('exec', pod, ...flags, '--', 'sh', '-c', script);
}

/** Until the test ends, as a policy does that lets only controllers create Pods. */
async function refuseTheOperatorsPods(): Promise<void> {
  const policy = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'only-controllers' } };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }];
  const expression = `request.namespace != '${namespace.name}' || request.userInfo.username != '${OPERATOR_USER}'`;
  onTestFinished(async () => {
    const kinds = 'validatingadmissionpolicybinding,validatingadmissionpolicy';
    await namespace.kubectl('delete', kinds, policy.metadata.name, '--ignore-not-found');
  });
  const spec = { matchConstraints: { resourceRules }, validations: [{ expression }] };
  await namespace.apply({ ...policy, kind: 'ValidatingAdmissionPolicy', spec });
  const binding = { policyName: policy.metadata.name, validationActions: ['Deny'] };
  await namespace.apply({ ...policy, kind: 'ValidatingAdmissionPolicyBinding', spec: binding });
  const { spec: admitted } = await namespace.get<V1Pod>('pod/events-0');
  await until(async () =>
    expect(await tryPod(namespace, admitted, '--as', OPERATOR_USER)).toContain('only-controllers'),
  );
}

async function findings(name: string): Promise<{ code: string; evidence: string[] }[]> {
  return JSON.parse((await kubectlPlugin(namespace.name, `doctor --cluster ${name} -o json`)).stdout).findings;
}

beforeAll(async () => {
  await treatAsOpenShift(namespace);
  await startExample(namespace);
  await write(ORDERS, ['first']);
});

test("on OpenShift, brokers run as the namespace's user with no setting, and the operator's Pod is admitted", async () => {
  expect(await inPod('events-0', 'id -u; stat -c %g /var/lib/tidemark')).toBe(`${FIRST_ID}\n${FIRST_ID}\n`);
  const { spec } = await operatorNamespace.get<{ spec: { template: V1Pod } }>('deployment/tidemark-operator');
  expect(await tryPod(namespace, { ...spec.template.spec, serviceAccountName: 'default' })).toBe('');
});

test('a spec whose Pods would be refused stops no broker, and the status and doctor say why', async () => {
  const runs = await brokers.runs();
  const refusals: [pod: object, says: RegExp][] = [
    [{ securityContext: { runAsUser: 10001 } }, /security context constraint/],
    [
      { sidecars: [{ ...SHIPPER, securityContext: { capabilities: { add: ['NET_ADMIN'] } } }] },
      /violates PodSecurity.*a-shipper.*label/,
    ],
    [{ sidecars: [SHIPPER], initContainers: [SHIPPER] }, /Duplicate value: "a-shipper"/],
    [{ priorityClassName: 'missing' }, /no PriorityClass with name missing.*Create that PriorityClass/],
  ];
  for (const [pod, says] of refusals) {
    await setPod(pod);
    await namespace.condition('tmc/events', 'PodsRefused', 'Ready', says);
  }
  const evidence = [expect.stringContaining('no PriorityClass')];
  await until(async () =>
    expect(await findings('events')).toContainEqual(expect.objectContaining({ code: 'PodsRefused', evidence })),
  );
  await setPod({});
  await namespace.condition('tmc/events', 'Running');
  expect(await brokers.runs()).toEqual(runs);
});

test('a roll onto Pods that cannot start stops at the first, and a correct spec mends it', async () => {
  const writer = new Writer({ ...ORDERS, partitions: (await brokers.partitions(0, 'orders')).length }, 'mended');
  await writer.progress();
  const runs = await brokers.runs();
  const mistakes: [pod: object, reason: string, says: RegExp][] = [
    [
      { sidecars: [{ ...SHIPPER, image: 'localhost/missing:1', imagePullPolicy: 'Never' }] },
      'Rolling',
      /sidecar a-shipper: ErrImageNeverPull/,
    ],
    [
      { initContainers: [{ ...SHIPPER, command: ['sh', '-c', 'exit 3'] }] },
      'RollWaiting',
      /init container a-shipper: .*exit code 3/,
    ],
    [
      { volumes: [{ name: 'own', configMap: { name: 'rules' } }], volumeMounts: [{ name: 'own', mountPath: '/own' }] },
      'VolumeMissing',
      /configmap "rules" not found/,
    ],
  ];
  for (const [pod, reason, says] of mistakes) {
    await setPod(pod);
    await namespace.condition('tmc/events', reason, 'Ready', says);
    await writer.progress();
    const kept = Object.entries(await brokers.runs()).filter(([name, id]) => runs[name] === id);
    expect(kept).toHaveLength(2);
  }

  const scratch = { name: 'scratch', mountPath: '/scratch' };
  await setPod({
    env: [{ name: 'SHOP', value: 'PLANTED in $(POD_NAME)' }],
    volumes: [{ name: 'scratch', emptyDir: { sizeLimit: '1024Ki' } }],
    volumeMounts: [scratch],
    initContainers: [
      { name: 'prepare', image: BUSYBOX, command: ['sh', '-c', 'echo PLANTED >/scratch/up'], volumeMounts: [scratch] },
    ],
    sidecars: [
      {
        ...SHIPPER,
        resources: { requests: { cpu: '0.01' } },
        volumeMounts: [scratch, { name: 'data', mountPath: '/data', readOnly: true }],
        readinessProbe: {
          exec: { command: ['sh', '-c', 'echo PLANTED; test -e /scratch/up'] },
          periodSeconds: 1,
          timeoutSeconds: 30,
          failureThreshold: 1,
        },
      },
    ],
    // Another user and group must be able to write what the first left.
    securityContext: { runAsUser: FIRST_ID + 1, fsGroup: FIRST_ID + 1 },
    serviceAccountAnnotations: { 'example.com/role': 'PLANTED' },
  });
  await namespace.condition('tmc/events', 'Running');
  await writer.progress();
  await writer.finishAndVerify();
  expect(await readAll(ORDERS)).toContain('first');
  expect(await inPod('events-1', 'id -u; echo $SHOP; cat /scratch/up')).toBe(
    `${FIRST_ID + 1}\nPLANTED in events-1\nPLANTED\n`,
  );
  expect(await inPod('events-1', 'ls /data', '-c', SHIPPER.name)).toContain('logs');
  expect((await namespace.get('serviceaccount/events-broker')).metadata.annotations).toMatchObject({
    'example.com/role': 'PLANTED',
  });
});

test('with every sidecar unready the brokers still count as ready, and a roll gets through, with no dry run', async () => {
  for (const id of [0, 1, 2]) await inPod(`events-${id}`, 'rm /scratch/up');
  await namespace.condition(
    'tmc/events',
    'SidecarsNotReady',
    'Ready',
    /events-0.*events-1.*events-2 \(sidecar a-shipper: not ready/,
  );
  await until(async () => expect(await namespace.get('tmc/events')).toMatchObject({ status: { readyBrokers: 3 } }));
  await until(async () => expect(await namespace.evict('events-0', { dryRun: true })).toContain('one at a time'));

  const folder = mkdtempSync(join(tmpdir(), 'tidemark-bundle-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  await kubectlPlugin(namespace.name, `support-bundle --file ${folder}/bundle.tar.gz`);
  const { stdout: bundle } = await run('tar', ['-xzOf', `${folder}/bundle.tar.gz`]);
  expect(bundle).toContain('"SHOP"');
  expect(bundle.match(/.{0,200}PLANTED/g)).toBeNull();

  await refuseTheOperatorsPods();
  await setPod({});
  await namespace.condition('tmc/events', 'Running');
  expect(await until(() => readAll(ORDERS))).toContain('first');
  expect((await namespace.get('serviceaccount/events-broker')).metadata.annotations).not.toHaveProperty([
    'example.com/role',
  ]);
});

test('a quota on claims or on Pods shows in the status, and the brokers start once it is lifted', async () => {
  const limit = async (hard: object): Promise<void> => {
    await namespace.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'limit' }, spec: { hard } });
    await until(async () =>
      expect(await namespace.get('resourcequota/limit')).toMatchObject({ status: { hard, used: hard } }),
    );
  };
  await limit({ persistentvolumeclaims: '3' });
  await namespace.apply(cluster('small'));
  await namespace.condition(
    'tmc/small',
    'PodsRefused',
    'Ready',
    /small-0.*exceeded quota.*persistentvolumeclaims.*Raise/,
  );
  await until(async () => expect((await findings('small'))[0]).toMatchObject({ code: 'PodsRefused' }));
  await namespace.apply({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'pods' },
    spec: { hard: { pods: '3' } },
  });
  await namespace.condition('tmc/small', 'PodsRefused', 'Ready', /small-0.*exceeded quota: pods/);
  await namespace.kubectl('delete', 'resourcequota', 'limit', 'pods');
  await namespace.condition('tmc/small', 'Running');
});

test("the operator's replicas share a node only while there is no other, and crds.enabled=false deletes nothing", async () => {
  const nodes = async (): Promise<unknown[]> => {
    const pods = await operatorNamespace.list<V1Pod>('pods');
    return pods.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ spec }) => spec?.nodeName);
  };
  const uncordon = () => namespace.kubectl('uncordon', 'node2', 'node3');
  onTestFinished(async () => void (await uncordon()));
  await namespace.kubectl('cordon', 'node2', 'node3');
  await helm('upgrade', { values: { crds: { enabled: false }, podLabels: { team: 'data' } } });
  await until(async () => expect(await nodes()).toEqual(['node1', 'node1']));
  expect(await namespace.names('clusters,topics')).toEqual(['Cluster/events', 'Cluster/small', 'Topic/orders']);

  await uncordon();
  // Even a preference for one node does not put both there.
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['node2'] }] };
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] };
  await helm('upgrade', { values: { affinity: { nodeAffinity } } });
  await until(async () => {
    const [one, other, ...more] = await nodes();
    expect([one === other, more]).toEqual([false, []]);
  });
});
