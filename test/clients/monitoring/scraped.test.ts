import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { catalogueOf } from '../../../broker/admin/metrics.ts';
import { lostFileName, segmentFileName } from '../../../broker/log/files/file-names.ts';
import { PARTS } from '../../../broker/parts.ts';
import { ALERTS } from '../../../monitoring/alerts.ts';
import { DASHBOARDS } from '../../../monitoring/dashboards.ts';
import { readCluster } from '../../../operator/metrics/cluster-figures.ts';
import { OperatorMetrics } from '../../../operator/metrics/operator-metrics.ts';
import { commandLineOf } from '../../support/command-line.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { stallGroup } from '../../support/stalled-group.ts';
import { BATCH, TroubledCluster } from '../../support/troubled-cluster.ts';
import { WireTopic } from '../../support/wire-topic.ts';
import { jobsInDocs } from './discovery.ts';
import { Prometheus } from './prometheus.ts';
import { promtool } from './tools.ts';

const VARIABLES = {
  __rate_interval: '1m',
  kubernetes: '',
  namespace: 'shop',
  cluster: 'events',
  broker: '.*',
  topic: '.*',
  group: '.*',
};

const interpolated = (query: string) => query.replace(/\$(\w+)/g, (_, name) => VARIABLES[name]);

/** The operator's own metrics on a real cluster. The test stands in for its reconcilers, which need Kubernetes. */
async function serveOperatorMetrics(cluster: DevCluster, brokerId: number): Promise<string> {
  const metrics = new OperatorMetrics();
  metrics.setLeading(true);
  const lists = { start: 1 };
  metrics.watchCaches([{ kind: 'Pod', staleMs: undefined, size: 3, lists }]);
  metrics.markUnsettled('Topic', { namespace: 'shop', name: 'orders' });
  const pools = [{ name: 'default', brokers: 4, readyBrokers: 3, replicas: 9 }];
  metrics.observePools({ namespace: 'shop', name: 'events' }, { pools, replicasToDrain: 0, drained: [3] });
  const server = createServer(async (_, response) => {
    response.setHeader('content-type', metrics.contentType).end(await metrics.render());
    lists.start++;
    const startMs = performance.now();
    await metrics.observeCluster({ namespace: 'shop', name: 'events' }, () => readCluster(cluster.admin(brokerId)));
    metrics.countReconcile('Cluster', (performance.now() - startMs) / 1000, false);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function scraping(cluster: DevCluster, ...otherJobs: object[]): Promise<Prometheus> {
  const brokers = cluster.ids.map((id) => ({
    targets: [new URL(cluster.adminUrl(id)).host],
    labels: { namespace: 'shop', tidemark_cluster: 'events', broker: String(id) },
  }));
  const prometheus = await Prometheus.start(() => [
    { job_name: 'tidemark-broker', static_configs: brokers },
    ...otherJobs,
  ]);
  await prometheus.until('count(up{job="tidemark-broker"}) == 3');
  return prometheus;
}

async function alertsSince(prometheus: Prometheus, sinceMs: number, state: string): Promise<string[]> {
  // Whether the disk is filling depends on the machine. The operator is missed until the first scrape.
  const query = `count by (alertname) (ALERTS{alertstate="${state}", alertname!~"TidemarkDiskFilling|TidemarkOperatorDown"})`;
  return (await prometheus.query(query, sinceMs)).map(({ labels }) => labels.alertname);
}

test('every panel has data once a cluster has been through faults, and the alerts name the broker', async () => {
  const troubled = await TroubledCluster.start();
  onTestFinished(() => troubled.stop());
  const { cluster, leader, follower, controller } = troubled;
  const operator = await serveOperatorMetrics(cluster, controller);
  const prometheus = await scraping(cluster, {
    job_name: 'tidemark-operator',
    metric_relabel_configs: jobsInDocs()[1].metric_relabel_configs,
    static_configs: [{ targets: [operator] }],
  });
  await prometheus.until('sum(tidemark_broker_ready) == 3', 'tidemark_cluster_reachable == 1');
  const startMs = Date.now();

  const orders = await troubled.topic(
    'orders',
    [
      [leader, follower, controller],
      [follower, leader, controller],
    ],
    2,
  );
  const pair = await troubled.topic('pair', [[leader, follower]], 2);
  await troubled.write(orders, 3);
  await troubled.commit('billing', orders, [2]);
  await stallGroup(cluster, 'shipping', orders, 1);
  await cluster.admin().replaceConfig({ 'group.stall.timeout.ms': '1000' });
  await prometheus.until('ALERTS{alertname="TidemarkConsumerGroupStalled", group="shipping", topic="orders"}');
  writeFileSync(join(cluster.logDirectory(leader), 'orders-0', lostFileName({ firstOffset: 0, nextOffset: 2 })), BATCH);
  // The broker did not make that file, and a listing has it look at once.
  await cluster.admin(leader).setAside();
  await cluster.untilHealthy();
  await troubled.whileFrozen(async () => {
    await prometheus.until(
      'sum(tidemark_under_min_isr_partitions) == 1',
      'sum(tidemark_under_replicated_partitions) == 4',
    );
    await troubled.write(orders, 5);
    await orders.fetch(0);
    await pair.produce(BATCH);
    await prometheus.until(
      `ALERTS{alertname="TidemarkUnderReplicatedPartitions", follower="${follower}"}`,
      `ALERTS{alertname="TidemarkBrokerDown", broker="${follower}"}`,
      'ALERTS{alertname="TidemarkUnderMinIsrPartitions"}',
      `ALERTS{alertname="TidemarkCertificateExpiring", broker="${leader}", listener="SSL"}`,
      `tidemark_replica_lag_records{topic="orders", partition="0", follower="${follower}"} == 10`,
      'tidemark_consumer_group_topic_lag_records{group="billing"} == 14',
      'tidemark_cluster_max_replica_lag_records == 10',
    );
  });

  const slow = await troubled.topic('slow', [[leader, follower]], 1);
  for (const times of [1, 2, 3]) {
    expect(await alertsSince(prometheus, startMs, 'firing')).not.toContain('TidemarkIsrFlapping');
    await troubled.whileSlow(slow, () =>
      prometheus.until(`sum(tidemark_isr_shrinks_total{reason="lagging"}) == ${times}`),
    );
  }
  await prometheus.until(
    `ALERTS{alertname="TidemarkIsrFlapping", alertstate="firing", follower="${follower}", reason="lagging"}`,
  );

  await troubled.whileStuttering(async () => {
    await prometheus.until(`tidemark_broker_on_probation{follower="${follower}"} == 1`);
    const { tidemark, json } = commandLineOf(() => cluster);
    await eventually(async () => {
      const { findings } = JSON.parse((await tidemark('doctor -o json')).stdout);
      expect(findings.filter(({ broker, severity }) => broker === follower && severity !== 'note')).toMatchObject([
        { code: 'OnProbation' },
      ]);
    });
    const { evidence } = (await json('brokers')).brokers[follower].probation;
    expect((await tidemark('brokers')).stdout).toContain(`\n  ${evidence}\n  The probation began at `);
  });

  const queries = DASHBOARDS.flatMap(({ title, panels }) =>
    panels.flatMap((panel) =>
      (panel.targets ?? []).map(({ expr }) => [`${title}: ${panel.title}`, interpolated(expr)]),
    ),
  );
  expect(queries.length).toBeGreaterThan(50);
  for (const [panel, query] of queries) {
    expect
      .soft(
        (await prometheus.query(query, startMs)).flatMap(({ values }) => values),
        `${panel}: ${query}`,
      )
      .not.toEqual([]);
  }
  for (const { name, query } of DASHBOARDS.flatMap(({ templating }) => templating.list.slice(1))) {
    if (name === 'kubernetes') {
      expect(await prometheus.query(/^query_result\((.*)\)$/.exec(query)[1])).toMatchObject([{ labels: {} }]);
      continue;
    }
    const [, series, label] = /^label_values\((.*), (\w+)\)$/.exec(query);
    const values = await prometheus.get(`label/${label}/values`, { 'match[]': interpolated(series) });
    expect(values).toContain(
      { namespace: 'shop', cluster: 'events', topic: 'orders', group: 'billing', broker: '0' }[name],
    );
  }

  // promtool's tests feed the rules by hand, so only this shows that the series which they name exist.
  const served = await prometheus.get('label/__name__/values');
  const named = ALERTS.flatMap(({ expr }) => expr.match(/\b(tidemark|process)_(?!cluster\b)\w+/g) ?? []);
  const listed = Object.entries(catalogueOf(PARTS.parts)).map(([name, { type }]) =>
    type === 'histogram' ? `${name}_bucket` : name,
  );
  expect([...named, ...listed].filter((name) => !served.includes(name))).toEqual([]);

  await troubled.commit('a "b"\\\nc', orders, [0]);
  for (const url of [...cluster.ids.map((id) => cluster.adminUrl(id)), `http://${operator}`]) {
    await promtool(['check', 'metrics'], await (await fetch(`${url}/metrics`)).text());
  }
});

test('damage is told of while it waits, once it is repaired, and if it was lost before the first scrape', async () => {
  const cluster = await DevCluster.start({ settings: { 'broker.session.timeout.ms': 10_000 } });
  onTestFinished(() => cluster.stop());
  const { tidemark } = commandLineOf(() => cluster);
  const topics = { single: [0], pair: [0, 1] };
  for (const [name, replicas] of Object.entries(topics)) {
    const topic = await WireTopic.create(cluster.ports, name, {
      replicas: [replicas],
      config: { 'min.insync.replicas': 1 },
    });
    for (let count = 0; count < 3; count++) expect((await topic.produce(BATCH)).errorCode).toBe(0);
  }
  for (const id of [1, 0]) await cluster.kill(id, 'SIGTERM');
  for (const name of Object.keys(topics)) {
    const path = join(cluster.logDirectory(0), `${name}-0`, segmentFileName(0, 'log'));
    const bytes = readFileSync(path);
    bytes[2 * BATCH.length - 2] ^= 1;
    writeFileSync(path, bytes);
  }
  await cluster.restart(0);
  await eventually(async () => {
    const { stdout } = await tidemark('doctor');
    expect(stdout).toContain('single/0, offsets 2 to 3: the damaged bytes are kept on broker 0.');
    expect(stdout).toMatch(
      /Broker 0 has 1 damaged range to repair\n +pair\/0, offsets 2 to 3: .*\n.*Bring back broker 1,/,
    );
  });

  const prometheus = await scraping(cluster);
  const lost = 'ALERTS{alertname="TidemarkRecordsLost", alertstate="firing", topic="single", partition="0"}';
  await prometheus.until(
    lost,
    'tidemark_lost_offsets == 2',
    'ALERTS{alertname="TidemarkDamageUnrepaired", broker="0"}',
  );
  await cluster.restart(1);
  await prometheus.until('ALERTS{alertname="TidemarkDamageRepaired", alertstate="firing", broker="0"}');
  expect((await tidemark('doctor')).stdout).toContain('Broker 0 has repaired 1 damaged range since it started');
  expect((await tidemark('set-aside remove --kind lost --yes')).stdout).toBe(`Removed 1 file with ${BATCH.length}B.\n`);
  await prometheus.until('absent(ALERTS{alertname=~"TidemarkRecordsLost|TidemarkDamageUnrepaired"})');
});

test('a real rolling restart fires no alert, and starts the clock only of those that wait one out', async () => {
  const cluster = await DevCluster.start({ settings: { 'broker.session.timeout.ms': 10_000 } });
  onTestFinished(() => cluster.stop());
  await cluster.admin().createTopic({ name: 'orders', partitions: 6 });
  await cluster.untilHealthy();
  const prometheus = await scraping(cluster);
  await prometheus.until('sum(tidemark_broker_ready) == 3');
  const startMs = Date.now();

  for (const id of cluster.ids) {
    await cluster.kill(id, 'SIGTERM');
    await prometheus.until(`ALERTS{alertname="TidemarkUnderReplicatedPartitions", follower="${id}"}`);
    await cluster.restart(id);
    await cluster.untilHealthy();
  }
  await eventually(async () => expect(await alertsSince(prometheus, Date.now(), 'pending')).toEqual([]));
  expect(await alertsSince(prometheus, startMs, 'firing')).toEqual([]);
  const patient = /UnderReplicated|BrokerDown|ReplicaLag|NoController/;
  expect((await alertsSince(prometheus, startMs, 'pending')).filter((name) => !patient.test(name))).toEqual([]);
});
