// The bed has neither load balancers nor a volume resizer, so these tests play their part against the API server.
import type { V1PersistentVolumeClaim, V1Pod, V1Service, V1StatefulSet } from '@kubernetes/client-node';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import type { ClusterObject } from '../../operator/caches.ts';
import { until } from './support/bed.ts';
import { Brokers } from './support/brokers.ts';
import { cluster, killOperatorAfter, PATIENT, topic, useNamespace } from './support/operator.ts';

const TRACKING = { 'app.kubernetes.io/instance': 'shop', 'argocd.argoproj.io/instance': 'shop' };
const POD = {
  labels: { team: 'data' },
  annotations: { 'example.com/owner': 'data' },
  nodeSelector: { 'kubernetes.io/os': 'linux' },
  tolerations: [{ key: 'dedicated', operator: 'Exists' }],
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [
          { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['node2'] }] },
        ],
      },
    },
  },
  priorityClassName: 'brokers',
  imagePullSecrets: [{ name: 'registry' }],
};
const EXTERNAL = {
  type: 'LoadBalancer',
  authentication: 'None',
  annotations: { 'example.com/scheme': 'internal' },
  sourceRanges: ['10.0.0.0/8'],
};

const namespace = useNamespace('objects');
const brokers = new Brokers(namespace, 'events');

beforeAll(async () => {
  await namespace.apply({
    apiVersion: 'scheduling.k8s.io/v1',
    kind: 'PriorityClass',
    metadata: { name: 'brokers' },
    value: 1,
  });
  const spec = { config: PATIENT, pod: POD, external: EXTERNAL };
  await namespace.apply({ ...cluster('events', spec), metadata: { name: 'events', labels: TRACKING } });
  await namespace.apply(topic('orders'));
  await namespace.condition('tmt/orders', 'InSync');
});

function change(spec: object): Promise<void> {
  return namespace.patchSpec('tmc/events', spec);
}

test("Pods are made as spec.pod says, and claims get none of the Cluster's labels", async () => {
  const { labels, annotations, tolerations, ...rest } = POD;
  expect(await namespace.get<V1Pod>('pod/events-0')).toMatchObject({
    metadata: { labels, annotations },
    spec: { ...rest, tolerations: expect.arrayContaining(tolerations), nodeName: 'node2' },
  });
  const { metadata } = await namespace.get('pvc/data-events-0');
  expect(metadata.labels).toEqual({ 'tidemark.dev/cluster': 'events', 'app.kubernetes.io/component': 'broker' });
  expect(metadata.ownerReferences).toBeUndefined();
});

test('a broker serves before its load balancer has an address, and is restarted to advertise it', async () => {
  await namespace.condition('tmc/events', 'AwaitingAddress', 'Ready', /events-external, events-external-0\.$/);
  expect(await namespace.get<V1Service>('service/events-external-0')).toMatchObject({
    metadata: { annotations: EXTERNAL.annotations },
    spec: { type: 'LoadBalancer', loadBalancerSourceRanges: EXTERNAL.sourceRanges, ports: [{ port: 9094 }] },
  });
  const assign = (service: string, ingress: object): Promise<string> => {
    const patch = JSON.stringify({ status: { loadBalancer: { ingress: [ingress] } } });
    return namespace.kubectl('patch', `service/${service}`, '--subresource=status', '--type=merge', '-p', patch);
  };
  await assign('events-external', { hostname: 'events.example.com' });
  await assign('events-external-0', { hostname: 'events-0.example.com' });
  await namespace.condition('tmc/events', 'Running');
  const [broker] = await brokers.ask(0, (admin) => admin.brokers());
  expect(broker.listeners.EXTERNAL).toEqual({ host: 'events-0.example.com', port: 9094 });
  expect((await namespace.get<ClusterObject>('tmc/events')).status?.externalBootstrap).toBe('events.example.com:9094');
  expect((await namespace.events('NoSpareReplica')).join()).toMatch(/^events-0: orders-0 has no replica to spare/);
});

test('a broker that is added gets no Pod while its load balancer has no address', async () => {
  await change({ brokers: 2 });
  await namespace.condition('tmc/events', 'AwaitingAddress', 'ExternalReady', /: events-external-1\.$/);
  expect((await namespace.get<V1StatefulSet>('statefulset/events')).spec?.replicas).toBe(1);
  await change({ brokers: 1 });
  await namespace.condition('tmc/events', 'Running');
});

test('a paused Cluster is left alone, and takes up its edits when the pause ends', async () => {
  const runs = await brokers.runs();
  await change({ paused: true, external: null, config: { 'log.retention.ms': '1d', 'num.partitions': 2 } });
  await namespace.condition('tmc/events', 'Paused');
  expect(await brokers.ask(0, (admin) => admin.config())).toEqual({});
  expect(await namespace.names('services')).toContain('Service/events-external-0');
  expect(await brokers.runs()).toEqual(runs);

  await change({ paused: false });
  await namespace.condition('tmc/events', 'Running');
  expect(await brokers.ask(0, (admin) => admin.config())).toEqual({ 'log.retention.ms': '86400000' });
  expect(await brokers.ask(0, (admin) => admin.createTopic({ name: 'plain' }))).toMatchObject({ partitions: 2 });
  await until(async () =>
    expect(await namespace.names('services')).toEqual(['Service/events-bootstrap', 'Service/events-brokers']),
  );
});

test('a larger storage.size grows each claim and replaces the StatefulSet, and restarts nothing', async () => {
  const allowExpansion = (allowVolumeExpansion: boolean): Promise<string> =>
    namespace.kubectl('patch', 'storageclass/local', '-p', JSON.stringify({ allowVolumeExpansion }));
  const requested = async (): Promise<string | undefined> =>
    (await namespace.get<V1PersistentVolumeClaim>('pvc/data-events-0')).spec?.resources?.requests?.storage;
  const untilTemplateHas = (storage: string): Promise<void> =>
    until(async () => {
      const { metadata, spec } = await namespace.get<V1StatefulSet>('statefulset/events');
      expect(spec?.volumeClaimTemplates).toMatchObject([{ spec: { resources: { requests: { storage } } } }]);
      expect((await namespace.get('pod/events-0')).metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]);
    });
  const runs = await brokers.runs();
  await change({ storage: { size: '200Gi' } });
  await namespace.condition('tmc/events', 'ResizeRejected', 'Ready', /^The claim data-events-0 cannot grow to 200Gi/);
  await untilTemplateHas('200Gi');

  await allowExpansion(true);
  onTestFinished(async () => void (await allowExpansion(false)));
  await namespace.condition('tmc/events', 'Resizing', 'Ready', /data-events-0 \(100Gi.*to reach 200Gi/);
  await until(async () => expect(await requested()).toBe('200Gi'));
  const grown = JSON.stringify({ status: { capacity: { storage: '200Gi' } } });
  await namespace.kubectl('patch', 'pvc/data-events-0', '--subresource=status', '--type=merge', '-p', grown);
  await namespace.condition('tmc/events', 'Running');

  await change({ storage: { size: '2Gi' } });
  await untilTemplateHas('2Gi');
  await namespace.condition('tmc/events', 'Running');
  expect(await requested()).toBe('200Gi');
  expect(await brokers.runs()).toEqual(runs);
});

test('the class in use can be named, and a pause while the StatefulSet is replaced does not leave it missing', async () => {
  const runs = await brokers.runs();
  const hold = (finalizers: string[] | null): Promise<string> =>
    namespace.kubectl(
      'patch',
      'statefulset/events',
      '--type=merge',
      '-p',
      JSON.stringify({ metadata: { finalizers } }),
    );
  await hold(['example.com/hold']);
  await change({ storage: { className: 'local' } });
  await until(async () => {
    const { metadata } = await namespace.get('statefulset/events');
    expect(metadata).toMatchObject({ deletionTimestamp: expect.any(String), finalizers: ['example.com/hold'] });
  });
  await killOperatorAfter(async () => {
    await change({ paused: true });
    await namespace.condition('tmc/events', 'Paused');
  });
  await hold(null);
  await until(async () => {
    const { metadata, spec } = await namespace.get<V1StatefulSet>('statefulset/events');
    expect(spec?.volumeClaimTemplates).toMatchObject([{ spec: { storageClassName: 'local' } }]);
    expect((await namespace.get('pod/events-0')).metadata.ownerReferences).toMatchObject([{ uid: metadata.uid }]);
    expect(await namespace.names('secrets')).not.toContain('Secret/events-successors');
  });
  await change({ paused: null });
  await namespace.condition('tmc/events', 'Running');
  expect(await brokers.runs()).toEqual(runs);
});

test('a cluster that cannot form with two brokers forms when it asks for one, and no claim in use is deleted', async () => {
  const apart = {
    topologyKey: 'kubernetes.io/os',
    labelSelector: { matchLabels: { 'tidemark.dev/cluster': 'tight' } },
  };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };
  await namespace.apply(cluster('tight', { brokers: 2, pod: { affinity }, deletionPolicy: 'Delete' }));
  await namespace.condition('tmc/tight', 'BrokersNotReady', 'Ready', /not scheduled: .*anti-affinity.* says: /);
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const spec = {
    schedulingGates: [{ name: 'example.com/never' }],
    containers: [{ name: 'backup', image: 'localhost/busybox:bed', securityContext }],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data-tight-1' } }],
  };
  await namespace.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'backup' }, spec });

  await namespace.patchSpec('tmc/tight', { brokers: 1 });
  await namespace.condition('tmc/tight', 'Running');
  expect((await namespace.get('pvc/data-tight-1')).metadata.deletionTimestamp).toBeUndefined();
  await namespace.kubectl('delete', 'pod/backup');
  await until(async () => expect(await namespace.names('pvc')).not.toContain('PersistentVolumeClaim/data-tight-1'));
});
