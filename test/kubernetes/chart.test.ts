import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run } from './support/bed.ts';
import { CHART } from './support/chart.ts';
import { examplePath } from './support/examples.ts';

function render(chart: string, values: object) {
  const args = ['template', 'tidemark', chart, '--kube-version', '1.34.0', '--values', '-'];
  return run('helm', args, { input: JSON.stringify(values), mayFail: true });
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
