import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const MANUAL = readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const PAGES = ['README.md', ...MANUAL];
const SOURCE_PATH = /`((?:broker|charts|cli|crds|examples|monitoring|native|operator|test)\/[\w./-]*)`/g;

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');
const proseOf = (page: string) => read(page).replaceAll(/^```.*?^```/gms, '');
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found);
const linksOf = (page: string) => matches(proseOf(page), /\]\((?!https?:)([^)]+)\)/g);

function anchorsOf(page: string): string[] {
  return matches(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path === '' ? page : join(dirname(page), path);
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test('every link leads to a file and a heading', () => {
  expect(leadsSomewhere('README.md', 'docs/architecture.md#no-such-heading')).toBe(false);
  const broken = PAGES.flatMap((page) =>
    linksOf(page).flatMap((link) => (leadsSomewhere(page, link) ? [] : `${page}: ${link}`)),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  const linked = linksOf('README.md');
  expect(MANUAL.filter((page) => !linked.includes(page))).toEqual([]);
});

test('every source file that a page names exists', () => {
  const paths = PAGES.flatMap((page) => matches(read(page), SOURCE_PATH));
  expect(paths).toContain('broker/log');
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test('every metric that a page names is in the reference', () => {
  const metricsOf = (page: string) => matches(read(page), /\b(tidemark_[a-z_]+?)(?:_bucket|_sum|_count)?\b/g);
  const known = metricsOf('docs/metrics.md');
  const named = PAGES.filter((page) => page !== 'docs/metrics.md').flatMap(metricsOf);
  expect(named).toContain('tidemark_limit_hits_total');
  expect(named.filter((name) => !known.some((metric) => metric.startsWith(name)))).toEqual([]);
});
