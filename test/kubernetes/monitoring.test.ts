// The chart's PodMonitors and rules under the Prometheus Operator's definitions. That operator itself does not run.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { run, until } from './support/bed.ts';
import { CHART, helm, operatorNamespace } from './support/chart.ts';
import { cluster, useNamespace } from './support/operator.ts';
import { prometheusDefinitions } from './support/prometheus-operator.ts';

const KINDS = ['PodMonitor', 'PrometheusRule'];
const PLURALS = 'podmonitors,prometheusrules';
const DEFINITIONS = prometheusDefinitions().flatMap((file) => ['-f', file]);

const namespace = useNamespace('monitoring');

beforeAll(async () => {
  await run('kubectl', ['apply', '--server-side', ...DEFINITIONS]);
  await until(() => namespace.list(PLURALS));
});

afterAll(() => run('kubectl', ['delete', ...DEFINITIONS]));

async function rendered(values: object) {
  const apis = KINDS.map((kind) => `--api-versions=monitoring.coreos.com/v1/${kind}`);
  const args = ['template', 'tidemark', CHART, '-n', operatorNamespace.name, '--kube-version', '1.34.0', '-f', '-'];
  const { stdout } = await run('helm', [...args, ...apis], { input: JSON.stringify(values) });
  return parseAllDocuments(stdout)
    .flatMap((document) => document.toJS() ?? [])
    .filter(({ kind }) => KINDS.includes(kind));
}

function tryStrictly(items: readonly object[]) {
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  return run('kubectl', ['create', '--dry-run=server', '--validate=strict', '-f', '-'], { input, mayFail: true });
}

const IN_NAMESPACE = { watchNamespaces: [namespace.name], monitoring: { perNamespace: true } };

test.each([
  ['its defaults', {}, 3],
  ['monitors in each namespace', IN_NAMESPACE, 4],
  ['other labels', { monitoring: { externalLabel: 'k8s' } }, 3],
])('with %s, the API server knows every field', async (_, values, count) => {
  const objects = await rendered(values);
  expect(objects).toHaveLength(count);
  expect(await tryStrictly(objects)).toMatchObject({ status: 0, stderr: '' });
  const misspelt = { ...objects[0], spec: { ...objects[0].spec, selectors: {} } };
  expect((await tryStrictly([misspelt])).stderr).toContain('unknown field "selectors"');
});

test('the operator keeps copies beside Clusters, for as long as there are any and the chart wants them', async () => {
  const copies = () => namespace.list<{ kind: string; spec: object }>(PLURALS);
  const wanted = (await rendered(IN_NAMESPACE))
    .filter(({ metadata }) => metadata.namespace === namespace.name)
    .map(({ kind, spec }) => ({ kind, spec, metadata: { labels: { release: 'stack' } } }));
  const selected = { labels: { release: 'stack' } };
  try {
    await helm('upgrade', { values: { monitoring: { perNamespace: true, podMonitors: selected, alerts: selected } } });
    expect(await operatorNamespace.names('podmonitors')).toEqual(['PodMonitor/tidemark-operator']);
    // No node takes its broker, which saves the time of a start.
    const idle = cluster('events', { pod: { nodeSelector: { nowhere: 'true' } } });
    await namespace.apply(idle);
    await until(async () => expect(await copies()).toMatchObject(wanted));
    await namespace.kubectl('delete', 'tmc/events');
    await until(async () => expect(await copies()).toEqual([]));
    await namespace.apply(idle);
    await until(async () => expect(await copies()).toMatchObject(wanted));
  } finally {
    // The release must hold none of these kinds when their definitions go.
    await helm('upgrade', { values: { monitoring: { podMonitors: { enabled: false }, alerts: { enabled: false } } } });
  }
  await until(async () => expect(await copies()).toEqual([]));
});
