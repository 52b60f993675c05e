import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const BASE = ['host', 'protocol', 'metadata'];

/** What each part may import, beside itself. Where a file is named, only that file of its part. */
const MAY_IMPORT: Record<string, string[]> = {
  host: [],
  protocol: ['host/addon.ts', 'host/disk.ts', 'host/free-now.ts', 'host/network.ts'],
  net: ['host'],
  peer: ['host'],
  log: ['host', 'protocol'],
  metadata: ['host', 'protocol'],
  store: BASE,
  time: [...BASE, 'log/sealed-file.ts', 'peer/calls.ts', 'store/object-store.ts'],
  controller: [...BASE, 'store', 'peer'],
  membership: [...BASE, 'store', 'peer', 'controller'],
  replication: [...BASE, 'log', 'peer', 'controller/session-messages.ts', 'controller/events.ts'],
  coordination: [...BASE, 'log', 'replication', 'controller/requests.ts'],
  transactions: [
    ...BASE,
    'log/log.ts',
    'replication',
    'coordination',
    'peer/calls.ts',
    'groups/offsets-topic.ts',
    'controller/requests.ts',
  ],
  security: [...BASE, 'controller/requests.ts'],
  groups: [...BASE, 'coordination', 'controller/requests.ts'],
  api: [
    ...BASE,
    'log',
    'replication',
    'coordination',
    'groups',
    'transactions',
    'security',
    'controller/requests.ts',
    'peer/calls.ts',
  ],
  admin: [
    ...BASE,
    'coordination',
    'transactions',
    'store/adapters',
    'peer/calls.ts',
    'api/traffic-observer.ts',
    'log/file-names.ts',
    'log/log.ts',
    'security',
    'replication',
    'groups',
    'controller/requests.ts',
    'controller/events.ts',
  ],
  'broker.ts': [
    ...BASE,
    'log',
    'store',
    'peer',
    'controller',
    'membership',
    'time',
    'replication',
    'groups',
    'transactions',
    'api',
    'security',
    'admin/broker-view.ts',
  ],
  process: [...BASE, 'net', 'store', 'security', 'admin', 'broker.ts'],
  crds: [],
  operator: [
    ...BASE,
    'crds',
    'admin/client.ts',
    'admin/contract.ts',
    'admin/contract',
    'store/adapters',
    'store/object-store.ts',
    'process/properties.ts',
    'security/certificates',
  ],
  cli: [...BASE, 'crds', 'operator', 'admin', 'store', 'process'],
};

const SOURCES = ['broker', 'cli', 'crds', 'operator'].flatMap((folder) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => ({ path: join(folder, name), text: readFileSync(join(ROOT, folder, name), 'utf8') })),
);

const shortPath = (path: string) => path.replace(/^broker\//, '');
const importsOf = (text: string) => [...text.matchAll(/(?:from |import\()'([^']+)'/g)].map(([, name]) => name);

function strayImports(path: string, text: string): string[] {
  const [part] = shortPath(path).split('/');
  const targets = importsOf(text).flatMap((name) => (name.startsWith('.') ? shortPath(join(dirname(path), name)) : []));
  const isAllowed = (target: string) => [part, ...MAY_IMPORT[part]].some((each) => `${target}/`.startsWith(`${each}/`));
  return targets.filter((target) => !isAllowed(target)).map((target) => `${path} imports ${target}`);
}

test('imports point one way', () => {
  expect(strayImports('broker/log/log.ts', "import { a } from '../api/handler.ts';")).toHaveLength(1);
  expect(SOURCES.flatMap(({ path, text }) => strayImports(path, text))).toEqual([]);
});

test('the broker never loads the Kubernetes client', () => {
  const loaders = SOURCES.filter(({ text }) => importsOf(text).includes('@kubernetes/client-node'));
  const parts = loaders.map(({ path }) => path.split('/')[0]);
  expect(parts).toContain('operator');
  expect(parts).not.toContain('broker');
});

test('the broker never loads what issues certificates', () => {
  const issuing = SOURCES.filter(({ text }) => importsOf(text).some((name) => /@peculiar|\/issue\.ts$/.test(name)));
  const inBroker = issuing.map(({ path }) => path).filter((path) => path.startsWith('broker/'));
  expect(inBroker).toEqual(['broker/security/certificates/issue.ts']);
});

test('what the simulator runs reaches time, chance, disk and network only through its host', () => {
  const outside =
    /^broker\/(net|process|admin|security\/certificates|store\/adapters|protocol\/records\/(portable-zstd|next-turn)\.ts|host\/(clock|random|node-disk)\.ts)/;
  const ambient =
    /\b(Date\.now|new Date|performance\.now|Math\.random|random(Bytes|UUID|Int)|set(Timeout|Interval|Immediate))\(|'node:(fs|net|https?|os|timers)/;
  const simulated = SOURCES.filter(({ path }) => path.startsWith('broker/') && !outside.test(path));
  expect(simulated.length).toBeGreaterThan(100);
  expect(simulated.filter(({ text }) => ambient.test(text)).map(({ path }) => path)).toEqual([]);
});
