import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { ALERTS } from '../../../monitoring/alerts.ts';
import { DASHBOARDS } from '../../../monitoring/dashboards.ts';
import { jobsInDocs, labelsByDocs, labelsByPodMonitor, relabelConfigsOf } from './discovery.ts';
import { Prometheus } from './prometheus.ts';
import { CHART, helm, RULE_FILE } from './tools.ts';

const CRDS = ['PodMonitor', 'PrometheusRule'];
const OPENSHIFT = 'security.openshift.io/v1';

async function rendered(crds: readonly string[], monitoring: object = {}, others: object = {}) {
  const apis = crds.flatMap((api) => ['--api-versions', api.includes('/') ? api : `monitoring.coreos.com/v1/${api}`]);
  const args = ['template', 'tidemark', CHART, '-n', 'system', '--kube-version', '1.34.0', '-f', '-', ...apis];
  const { stdout } = await helm(args, JSON.stringify({ monitoring, ...others }));
  const objects = parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
  return (kind: string) => objects.filter((object) => object.kind === kind);
}

test.each([[[]], [['PodMonitor']], [['PrometheusRule']], [CRDS]])(
  'with the CRDs %j, only those kinds are installed',
  async (crds) => {
    const ofKind = await rendered(crds);
    expect(CRDS.filter((kind) => ofKind(kind).length > 0)).toEqual(crds);
  },
);

test('the dashboards and the rules pass through Helm unchanged', async () => {
  const ofKind = await rendered(CRDS, { alerts: { runbookUrl: '/runbook' } });
  const shipped = ofKind('ConfigMap').filter(({ metadata }) => metadata.labels.grafana_dashboard === '1');
  const files = DASHBOARDS.map(({ uid }) => [
    `${uid}.json`,
    readFileSync(join(CHART, `dashboards/${uid}.json`), 'utf8'),
  ]);
  expect(Object.assign({}, ...shipped.map(({ data }) => data))).toEqual(Object.fromEntries(files));
  expect(ofKind('PrometheusRule').map(({ spec }) => spec)).toEqual([
    parse(readFileSync(RULE_FILE, 'utf8').replaceAll('docs/runbook.md', '/runbook')),
  ]);
});

test('each part can be turned off', async () => {
  const off = { enabled: false };
  const ofKind = await rendered(CRDS, { podMonitors: off, alerts: off, dashboards: off });
  expect([...CRDS, 'ConfigMap'].flatMap(ofKind)).toEqual([]);
});

test('labels, the runbook and the choice of alerts follow the values', async () => {
  const ofKind = await rendered(CRDS, {
    podMonitors: { labels: { release: 'stack' }, interval: '5s' },
    alerts: { labels: { tier: 1 }, disabled: ['TidemarkLeaderSkew'], runbookUrl: 'https://wiki.example.com/tidemark' },
    dashboards: { namespace: 'grafana', annotations: { grafana_folder: 'Kafka: "new"' } },
  });
  const monitor = { metadata: { labels: { release: 'stack' } }, spec: { podMetricsEndpoints: [{ interval: '5s' }] } };
  expect(ofKind('PodMonitor')).toMatchObject([monitor, monitor]);
  expect(ofKind('ConfigMap')[0].metadata).toMatchObject({
    namespace: 'grafana',
    annotations: { grafana_folder: 'Kafka: "new"' },
  });
  const [{ metadata, spec }] = ofKind('PrometheusRule');
  expect(metadata.labels.tier).toBe('1');
  expect(spec.groups.flatMap(({ rules }) => rules.map(({ annotations }) => annotations.runbook_url))).toEqual(
    ALERTS.filter(({ name }) => name !== 'TidemarkLeaderSkew').map(
      ({ name }) => `https://wiki.example.com/tidemark#${name.toLowerCase()}`,
    ),
  );
});

test('by default each alert has its first steps, and no link that leads nowhere', async () => {
  const rules = (await rendered(CRDS))('PrometheusRule')[0].spec.groups.flatMap((group) => group.rules);
  const annotations = { summary: expect.any(String), description: expect.stringMatching(/\n\nFirst steps:\s\S.{40}/) };
  expect(rules.map((rule) => rule.annotations)).toEqual(ALERTS.map(() => annotations));
});

test('another external label replaces `cluster` in every query and legend', async () => {
  const ofKind = await rendered(CRDS, { externalLabel: 'k8s' });
  const panels = ofKind('ConfigMap').map(({ data }) => JSON.parse(Object.values<string>(data)[0]));
  const queries = [
    ...ofKind('PrometheusRule')[0].spec.groups.flatMap(({ rules }) => rules.map(({ expr }) => expr)),
    ...panels.flatMap(({ templating }) => templating.list.slice(1).map(({ query }) => query)),
    ...panels.flatMap((each) =>
      each.panels.flatMap(({ targets = [] }) =>
        targets.map((target) => `${target.expr} ${target.legendFormat?.match(/{{.*}}/) ?? ''}`),
      ),
    ),
  ];
  expect(queries.filter((query) => !query.includes('k8s') || /(?<![\w$"])cluster\b/.test(query))).toEqual([]);
});

test('where namespace selectors are ignored, monitors and rules are in the namespaces of what they are about', async () => {
  const placesOf = (ofKind) =>
    CRDS.flatMap(ofKind).map(({ metadata, spec }) => `${metadata.namespace}: ${spec.groups?.length ?? metadata.name}`);
  const listed = await rendered([...CRDS, OPENSHIFT], {}, { watchNamespaces: ['shop', 'system'] });
  const ofOperator = ['system: 1', 'system: tidemark-operator'];
  expect(placesOf(listed).sort()).toEqual(
    [...ofOperator, 'shop: 4', 'shop: tidemark-brokers', 'system: 4', 'system: tidemark-brokers'].sort(),
  );
  const all = await rendered(CRDS, { perNamespace: true });
  expect(placesOf(all).sort()).toEqual(ofOperator);
  const { data } = all('ConfigMap').find(({ metadata }) => metadata.name === 'tidemark-monitors');
  const inShop = (kind: string) => listed(kind).find(({ metadata }) => metadata.namespace === 'shop').spec;
  expect(CRDS.map((kind) => JSON.parse(data[kind]).spec)).toEqual(CRDS.map(inShop));
  const central = await rendered([...CRDS, OPENSHIFT], { perNamespace: false });
  expect(placesOf(central).sort()).toEqual(['system: 5', 'system: tidemark-broker', 'system: tidemark-operator']);
});

test("the operator's figures of a Cluster get the brokers' label, and leave `cluster` to the Kubernetes cluster", async () => {
  const page = 'tidemark_cluster_reachable{cluster="events"} 1\n';
  const server = createServer((_, response) => response.setHeader('content-type', 'text/plain').end(page));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const byChart = async () => {
    const monitors = (await rendered(CRDS, {}))('PodMonitor');
    return relabelConfigsOf(monitors.at(-1).spec.podMetricsEndpoints[0].metricRelabelings);
  };
  const job = (job_name: string, metric_relabel_configs: object[], labels = {}) => ({
    ...{ job_name, metric_relabel_configs },
    static_configs: [{ targets: [`127.0.0.1:${server.address().port}`], labels }],
  });
  const jobs = [
    job('chart', await byChart()),
    job('docs', jobsInDocs()[1].metric_relabel_configs),
    job('labelled', await byChart(), { cluster: 'east' }),
  ];
  const prometheus = await Prometheus.start(() => jobs);
  await prometheus.until('count(tidemark_cluster_reachable) == 3');
  const series = await prometheus.query('tidemark_cluster_reachable{tidemark_cluster="events"}');
  expect(Object.fromEntries(series.map(({ labels }) => [labels.job, labels.cluster ?? null]))).toEqual({
    chart: null,
    docs: null,
    labelled: 'east',
  });
});

test('a misspelt alert is refused by name', async () => {
  await expect(rendered(CRDS, { alerts: { disabled: ['TidemarkLeaderScew'] } })).rejects.toThrow(
    'names no alert of this chart: TidemarkLeaderScew',
  );
});

test("the PodMonitors and the docs' scrape config give the same Pods the same labels", async () => {
  const ofKind = await rendered(CRDS);
  const operator = ofKind('Deployment')[0].spec.template;
  const broker = { 'tidemark.dev/cluster': 'events-2', 'app.kubernetes.io/component': 'broker' };
  const pods = [
    { namespace: 'shop', name: 'events-2-fast-110', labels: broker, ports: ['client', 'admin'] },
    {
      namespace: 'system',
      name: 'operator-x',
      labels: operator.metadata.labels,
      ports: operator.spec.containers[0].ports.map(({ name }) => name),
    },
    { namespace: 'shop', name: 'other-0', labels: { 'app.kubernetes.io/component': 'broker' }, ports: ['admin'] },
  ];
  const expected = [
    {
      job: 'tidemark-broker',
      namespace: 'shop',
      tidemark_cluster: 'events-2',
      broker: '110',
      pod: 'events-2-fast-110',
      instance: 'events-2-fast-110',
    },
    { job: 'tidemark-operator', namespace: 'system', pod: 'operator-x', instance: 'operator-x' },
  ];
  const local = await rendered([...CRDS, OPENSHIFT], {}, { watchNamespaces: ['shop'] });
  const byMonitors = [ofKind, local].map((each) => labelsByPodMonitor(each('PodMonitor'), pods));
  expect(await Promise.all([...byMonitors, labelsByDocs(pods)])).toEqual([expected, expected, expected]);
});
