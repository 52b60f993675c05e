// After changing a metric, a dashboard or an alert: npx vitest run test/unit/monitoring --update
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALERTS, ruleFile, runbookUrl } from '../../../monitoring/alerts.ts';
import { DASHBOARDS } from '../../../monitoring/dashboards.ts';
import { metricsPage } from '../../../monitoring/metrics-page.ts';

const ROOT = join(import.meta.dirname, '../../..');
const CHART = join(ROOT, 'charts/tidemark');

test('the page of metrics matches the catalogue', async () => {
  await expect(metricsPage()).toMatchFileSnapshot(join(ROOT, 'docs/metrics.md'));
});

test("the chart's rules and dashboards match their sources", async () => {
  await expect(ruleFile()).toMatchFileSnapshot(join(CHART, 'alerts/tidemark.rules.yaml'));
  for (const dashboard of DASHBOARDS) {
    const file = join(CHART, `dashboards/${dashboard.uid}.json`);
    await expect(`${JSON.stringify(dashboard, null, 2)}\n`).toMatchFileSnapshot(file);
  }
  const strays = readdirSync(join(CHART, 'dashboards')).filter(
    (name) => !DASHBOARDS.some(({ uid }) => name === `${uid}.json`),
  );
  expect(strays).toEqual([]);
});

test('each alert links to its own entry in the runbook', () => {
  const headings = readFileSync(join(ROOT, 'docs/runbook.md'), 'utf8').match(/(?<=^## )Tidemark.*/gm) ?? [];
  expect(ALERTS.map(runbookUrl)).toEqual(headings.map((heading) => `docs/runbook.md#${heading.toLowerCase()}`));
});

test.each(DASHBOARDS)('the panels of $title are described, and fill the grid without overlap', (dashboard) => {
  const variables = dashboard.templating.list.map(({ name }) => name);
  expect(variables.slice(0, 4)).toEqual(['datasource', 'kubernetes', 'namespace', 'cluster']);
  const cells = new Set<number>();
  let area = 0;
  for (const panel of dashboard.panels) {
    const { x, y, w, h } = panel.gridPos;
    expect(x + w, panel.title).toBeLessThanOrEqual(24);
    for (let cell = 0; cell < w * h; cell++) cells.add((y + Math.floor(cell / w)) * 24 + x + (cell % w));
    area += w * h;
    if (panel.type === 'row') continue;
    expect(panel).toMatchObject({
      description: expect.stringMatching(/\w.*\.$/),
      datasource: { uid: '$datasource' },
      fieldConfig: { defaults: { unit: expect.any(String), thresholds: { steps: expect.any(Array) } } },
    });
    for (const [, used] of JSON.stringify(panel).matchAll(/\$([a-z]+)/g)) expect(variables).toContain(used);
  }
  expect([cells.size, Math.max(...cells) + 1]).toEqual([area, area]);
});
