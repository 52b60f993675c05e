import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BROKER_NODE_FLAGS } from '../../broker/process/node-flags.ts';
import { toChart } from '../bench/chart.ts';
import { readTables } from '../bench/results.ts';
import { median, type Table, toMarkdown } from '../bench/table.ts';

const ROOT = join(import.meta.dirname, '../..');
const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');

const TABLE: Table = {
  columns: ['Old', 'New'],
  series: [
    { name: 'write', unit: 'MB/s', target: { atLeast: 1.2 }, runs: { Old: [90, 1000, 100], New: [110, 130] } },
    { name: 'write', unit: 's/GB', target: { atMost: 0.8 }, runs: { Old: [2], New: [4] } },
    { name: 'idle', unit: 'MB', target: { below: 400 }, runs: { New: [400] } },
    { name: 'start', unit: 's', target: { atMost: 0.2 }, runs: { New: [1] } },
  ],
};

test('a table gives medians, spreads and verdicts, and no verdict without its figures', () => {
  expect(toMarkdown(TABLE).split('\n').slice(2)).toEqual([
    '| write | MB/s | 100 (90–1,000) | 120 (110–130) | 1.2 | ≥ 1.2: met |',
    '|  | s/GB | 2 | 4 | 2 | ≤ 0.8: **missed** |',
    '| idle | MB |  | 400 |  | < 400: **missed** |',
    '| start | s |  | 1 |  |  |',
  ]);
});

test('the chart shows a cost that doubled as half as good', () => {
  expect(toChart(TABLE)).toMatch(/write, s\/GB<\/text>\n<rect x="400" y="80" width="80" height="17" fill="#d1701f"/);
});

test('the image starts Node as the brokers that are measured do', () => {
  expect(read('Dockerfile')).toContain(`NODE_OPTIONS=${BROKER_NODE_FLAGS.join(' ')}\n`);
});

test('the docs show the runs that are kept beside them', async () => {
  const tables = readTables(join(ROOT, 'docs/performance'));
  const shown: string[] = [];
  const page = read('docs/performance.md').replace(/<!-- (\w+) -->\n(\n(\|.*\n)+)?/g, (_, name) => {
    shown.push(name);
    return `<!-- ${name} -->\n\n${toMarkdown(tables[name], { showsTargets: false })}\n`;
  });
  expect(shown.sort()).toEqual(Object.keys(tables).sort());
  await expect(page).toMatchFileSnapshot(join(ROOT, 'docs/performance.md'));
  await expect(toChart(tables.compare)).toMatchFileSnapshot(join(ROOT, 'docs/performance/compare.svg'));
});

test('the README quotes those runs', () => {
  const { compare, failover } = readTables(join(ROOT, 'docs/performance'));
  const whole = (unit: string) => (value: number) => `${Math.round(value).toLocaleString('en')} ${unit}`;
  const seconds = (value: number) => `${value.toFixed(1)} s`;
  const quoted: [Table, name: string, unit: string, show: (value: number) => string][] = [
    [failover, 'crash of a controller', 'ms', (ms) => seconds(ms / 1000)],
    [failover, 'freeze of a controller', 'ms', (ms) => seconds(ms / 1000)],
    [compare, 'produce 1 KB records in 128 KiB batches', 'MB/s', whole('MB/s')],
    [compare, 'consume a backlog with three groups', 'MB/s', whole('MB/s')],
    [compare, 'end-to-end latency', 'p99 ms', whole('ms')],
    [compare, 'peak memory of a broker', 'MB', whole('MB')],
    [compare, 'start until the first acknowledged write', 's', seconds],
  ];
  const measured = quoted.map(([table, name, unit, show]) => {
    const series = table.series.find((each) => each.name === name && each.unit === unit);
    return table.columns.map((column) => show(median(series?.runs[column])));
  });
  const rows = read('README.md').matchAll(/^\| [^|]+ \| (\d[^|]*) \| (\d[^|]*) \|$/gm);
  expect([...rows].map(([, kafka, tidemark]) => [kafka, tidemark])).toEqual(measured);
});
