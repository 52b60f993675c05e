// The operator and the brokers, when the control plane goes back in time or a connection to it dies.
import { KubeConfig, type V1Pod } from '@kubernetes/client-node';
import { pino } from 'pino';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { KubeApi } from '../../kube/api.ts';
import { reuseConnections } from '../../kube/connections.ts';
import { Election } from '../../operator/runtime/election.ts';
import { Informer } from '../../operator/runtime/informer.ts';
import { testbed, until } from './support/bed.ts';
import { blackHoleTo } from './support/black-hole.ts';
import { Brokers } from './support/brokers.ts';
import { operatorMetrics, operatorNamespace } from './support/chart.ts';
import { readAll, Writer, write } from './support/kcat.ts';
import { startExample, topic, useNamespace } from './support/operator.ts';

const ALL = [0, 1, 2];

const namespace = useNamespace('control-plane');
const brokers = new Brokers(namespace, 'events');

beforeAll(() => startExample(namespace));

async function readiness({ status }: V1Pod): Promise<string> {
  return (await fetch(`http://${status?.podIP}:9644/readyz`)).text();
}

async function topicsCached(operator: V1Pod): Promise<number> {
  return Number(/^tidemark_operator_cache_objects\{kind="Topic"\} (.+)$/m.exec(await operatorMetrics(operator))?.[1]);
}

test('a watch and the Lease go on by another connection when theirs is swallowed', async () => {
  const config = new KubeConfig();
  config.loadFromDefault();
  const cluster = config.getCurrentCluster();
  const { hostname, port } = new URL(cluster.server);
  const proxy = await blackHoleTo(hostname, Number(port));
  Object.assign(cluster, { server: `https://127.0.0.1:${proxy.port}`, tlsServerName: 'kubernetes' });
  reuseConnections(config);
  const api = new KubeApi(config);
  // With no time limit left to end the watch, only the connection's own check can.
  const patient = {
    list: api.list.bind(api),
    latestVersion: api.latestVersion.bind(api),
    watch: (request) => api.watch({ ...request, timeoutSeconds: 3600 }),
  };
  const log = pino({ level: 'silent' });
  const maps = new Informer(patient, log, 'ConfigMap', { namespaces: [namespace.name] });
  maps.start();
  onTestFinished(() => maps.stop());
  const lease = { namespace: namespace.name, name: 'election' };
  let isLeading = false;
  const onChange = (leading: boolean): void => {
    isLeading = leading;
  };
  const election = new Election({ api, log, lease, identity: 'test', onChange });
  onTestFinished(() => election.stop(async () => {}));
  await until(() => isLeading && maps.isCurrent(namespace.name));

  proxy.swallow();
  await namespace.kubectl('create', 'configmap', 'unseen');
  const name = { namespace: namespace.name, name: 'unseen' };
  // Without that check's short interval, this takes at least a minute.
  await until(() => maps.get(name) !== undefined, 55_000);
  expect(maps.lists.failed).toBeGreaterThan(0);
  // A busy machine may still cost it a term. test/unit/operator/election.test.ts shows that the connection does not.
  const renewals = new Set<string | undefined>();
  await until(async () => renewals.add((await namespace.get('lease/election')).metadata.resourceVersion).size > 1);
  await until(() => isLeading);
});

test('after etcd is restored, the operator works from what it holds, and the brokers keep every record', async () => {
  const late = { bootstrap: brokers.bootstrap, topic: 'late' };
  const retention = async (): Promise<string | undefined> =>
    (await brokers.ask(0, (admin) => admin.topic('orders')))?.config['retention.ms'];
  const operators = (await operatorNamespace.list<V1Pod>('pods')).filter(({ metadata }) => !metadata.deletionTimestamp);
  await brokers.untilHealthy(ALL);
  const [runs, retentionBefore] = [await brokers.runs(), await retention()];
  const { clusterId } = await brokers.ask(0, (admin) => admin.cluster());
  const writer = new Writer({ bootstrap: brokers.bootstrap, topic: 'orders', partitions: 6 }, 'restore');
  await writer.progress();
  await testbed('etcd-backup');

  await namespace.apply(topic('late', { partitions: 1, deletionPolicy: 'Delete' }));
  await namespace.patchSpec('tmt/orders', { config: { 'retention.ms': '1h' } });
  for (const name of ['late', 'orders']) await namespace.condition(`tmt/${name}`, 'InSync');
  await until(async () => expect(await retention()).toBe('3600000'));
  await write(late, ['after the backup']);

  await testbed('etcd-restore');
  try {
    for (const operator of operators) {
      await until(async () => expect(await readiness(operator)).toMatch(/^these caches are stale: .*Topic/));
      expect(await operatorMetrics(operator)).toMatch(/^tidemark_operator_cache_stale_seconds\{kind="Topic"\} (?!0$)/m);
    }
  } finally {
    await testbed('api-start');
  }

  expect(await until(() => namespace.names('topics'))).toEqual(['Topic/orders']);
  for (const operator of operators) {
    await until(async () => {
      expect(await readiness(operator)).toBe('ok\n');
      const everywhere = await namespace.kubectl('get', 'topics', '--all-namespaces', '-o', 'name');
      expect(await topicsCached(operator)).toBe(everywhere.trim().split('\n').length);
    });
  }
  await until(async () => expect(await retention()).toBe(retentionBefore));
  await brokers.untilHealthy(ALL);
  await writer.progress();
  await writer.finishAndVerify();
  expect(await readAll(late)).toEqual(['after the backup']);
  expect(await brokers.ask(0, (admin) => admin.cluster())).toMatchObject({ clusterId });
  expect(await brokers.runs()).toEqual(runs);

  await namespace.apply(topic('late', { partitions: 2 }));
  await namespace.condition('tmt/late', 'InSync');
  expect(await readAll(late)).toEqual(['after the backup']);
});
