import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { ALERTS } from '../../../monitoring/alerts.ts';
import { DASHBOARDS } from '../../../monitoring/dashboards.ts';
import { labelsByDocs, labelsByPodMonitor } from './discovery.ts';
import { CHART, helm, RULE_FILE } from './tools.ts';

const CRDS = ['PodMonitor', 'PrometheusRule'];

async function rendered(crds: readonly string[], monitoring: object = {}) {
  const apis = crds.flatMap((kind) => ['--api-versions', `monitoring.coreos.com/v1/${kind}`]);
  const args = ['template', 'tidemark', CHART, '-n', 'system', '--kube-version', '1.34.0', '-f', '-', ...apis];
  const { stdout } = await helm(args, JSON.stringify({ monitoring }));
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
  const ofKind = await rendered(CRDS);
  const shipped = ofKind('ConfigMap').filter(({ metadata }) => metadata.labels.grafana_dashboard === '1');
  const files = DASHBOARDS.map(({ uid }) => [
    `${uid}.json`,
    readFileSync(join(CHART, `dashboards/${uid}.json`), 'utf8'),
  ]);
  expect(Object.assign({}, ...shipped.map(({ data }) => data))).toEqual(Object.fromEntries(files));
  expect(ofKind('PrometheusRule').map(({ spec }) => spec)).toEqual([parse(readFileSync(RULE_FILE, 'utf8'))]);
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
    { namespace: 'shop', name: 'events-2-10', labels: broker, ports: ['client', 'admin'] },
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
      cluster: 'events-2',
      broker: '10',
      pod: 'events-2-10',
      instance: 'events-2-10',
    },
    { job: 'tidemark-operator', namespace: 'system', pod: 'operator-x', instance: 'operator-x' },
  ];
  const labels = await Promise.all([labelsByPodMonitor(ofKind('PodMonitor'), pods), labelsByDocs(pods)]);
  expect(labels).toEqual([expected, expected]);
});
