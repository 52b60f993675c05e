import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { COMMIT_OF_0_1_0 } from '../upgrade/earlier-release.ts';
import { run } from './support/bed.ts';
import { CHART } from './support/chart.ts';
import { examplePath } from './support/examples.ts';

const MONITORING = ['PodMonitor', 'PrometheusRule'].map((kind) => `--api-versions=monitoring.coreos.com/v1/${kind}`);

function render(chart: string, values: object) {
  const args = ['template', 'tidemark', chart, '--kube-version', '1.34.0', '--values', '-', ...MONITORING];
  return run('helm', args, { input: JSON.stringify(values), mayFail: true });
}

async function objectsWith(values: object, chart = CHART) {
  const { stdout, stderr } = await render(chart, values);
  expect(stderr).toBe('');
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}

test.each([
  ['its defaults', []],
  ['the production values', ['--values', examplePath('production-values.yaml')]],
  ['a list of namespaces', ['--set', 'watchNamespaces={shop,billing}']],
])('helm lint --strict passes with %s', async (_, flags) => {
  const { stdout } = await run('helm', ['lint', '--strict', '--kube-version', '1.34.0', CHART, ...flags]);
  expect(stdout).toContain('1 chart(s) linted, 0 chart(s) failed');
});

test.each([
  [{ replica: 1 }, /'replica' not allowed/],
  [{ image: { repo: 'x' } }, /'\/image'.*'repo' not allowed/],
  [{ image: { tag: 1.1 } }, /'\/image\/tag': got number, want string/],
  [{ replicas: 'two' }, /'\/replicas': got string, want integer/],
  [{ logLevel: 'verbose' }, /'\/logLevel'.*'debug', 'info', 'warn', 'error'/],
  [{ watchNamespaces: 'shop' }, /'\/watchNamespaces': got string, want array/],
  [{ imagePullSecrets: ['registry'] }, /'\/imagePullSecrets\/0': got string, want object/],
  [{ networkPolicy: { enabled: 'false' } }, /'\/networkPolicy\/enabled': got string, want boolean/],
  [{ networkPolicy: { clientsFrom: [{ podSelector: { matchLabel: {} } }] } }, /'matchLabel' not allowed/],
  [{ crds: { enable: false } }, /'\/crds'.*'enable' not allowed/],
  [{ affinity: { nodeAfinity: {} } }, /'\/affinity'.*'nodeAfinity' not allowed/],
  [{ podLabels: ['a=b'] }, /'\/podLabels': got array, want object/],
  [{ monitoring: { alerts: { runbookURL: 'x' } } }, /'\/monitoring\/alerts'.*'runbookURL' not allowed/],
])('the values %j are refused', async (values, message) => {
  expect(await render(CHART, values)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});

test('as a subchart it takes global values and a condition, and is as strict', async () => {
  const parent = mkdtempSync(join(tmpdir(), 'tidemark-parent-'));
  onTestFinished(() => rmSync(parent, { recursive: true }));
  const dependencies = [{ name: 'tidemark', version: '*', condition: 'tidemark.enabled' }];
  writeFileSync(
    join(parent, 'Chart.yaml'),
    JSON.stringify({ apiVersion: 'v2', name: 'shop', version: '1.0.0', dependencies }),
  );
  cpSync(CHART, join(parent, 'charts/tidemark'), { recursive: true });

  const tidemark = { enabled: true, image: { tag: 'sub' } };
  const { stdout, stderr } = await render(parent, { global: { team: 'data' }, own: 1, tidemark });
  expect(stdout, stderr).toContain('image: "tidemark:sub"');
  expect((await render(parent, { tidemark: { replica: 1 } })).stderr).toContain("'replica' not allowed");
});

test("labels and annotations go on every object as text, and replace none of the chart's own", async () => {
  const labels = { cost: 12345678, 'app.kubernetes.io/name': 'mine' };
  const annotations = { note: 'a: "b"\n{{ c }}', 'helm.sh/resource-policy': 'delete' };
  const objects = await objectsWith({
    labels,
    annotations,
    watchNamespaces: ['shop'],
    networkPolicy: { enabled: true },
  });
  for (const { kind, metadata } of objects) {
    expect(metadata, kind).toMatchObject({
      labels: { cost: '12345678', 'app.kubernetes.io/name': 'tidemark' },
      annotations: { note: annotations.note },
    });
  }
  const definitions = objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
  expect(definitions.map(({ metadata }) => metadata.annotations['helm.sh/resource-policy'])).toEqual(
    Array(4).fill('keep'),
  );
  // Client-side apply keeps a copy of the object in an annotation, which may have 256 KiB.
  for (const object of objects) expect(JSON.stringify(object).length, object.metadata.name).toBeLessThan(200_000);
});

test("the operator's Pods take labels, annotations, an affinity and a priority class", async () => {
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const podLabels = { 'sidecar.istio.io/inject': false, 'app.kubernetes.io/component': 'mine' };
  const values = {
    labels: { team: 'data' },
    podLabels,
    podAnnotations: { port: 9644 },
    affinity,
    priorityClassName: 'high',
  };
  const { spec } = (await objectsWith(values)).find(({ kind }) => kind === 'Deployment');
  expect(spec.template).toMatchObject({
    metadata: {
      labels: { team: 'data', 'sidecar.istio.io/inject': 'false', ...spec.selector.matchLabels },
      annotations: { port: '9644' },
    },
    spec: { affinity, priorityClassName: 'high' },
  });
});

test('crds.enabled=false leaves out the definitions, and nothing else', async () => {
  const kindsWith = async (values: object) => (await objectsWith(values)).map(({ kind }) => kind);
  const others = (await kindsWith({})).filter((kind) => kind !== 'CustomResourceDefinition');
  expect(await kindsWith({ crds: { enabled: false } })).toEqual(others);
});

test("with 0.1.0's values in place of its own, as after --reuse-values, it makes the same objects", async () => {
  const chart = mkdtempSync(join(tmpdir(), 'tidemark-reused-'));
  onTestFinished(() => rmSync(chart, { recursive: true }));
  cpSync(CHART, chart, { recursive: true });
  const { stdout: earlier } = await run('git', ['-C', CHART, 'show', `${COMMIT_OF_0_1_0}:charts/tidemark/values.yaml`]);
  writeFileSync(join(chart, 'values.yaml'), earlier);
  const namesIn = async (each: string) =>
    (await objectsWith({}, each)).map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  expect(await namesIn(chart)).toEqual(await namesIn(CHART));
});
