import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const BASE = ['host', 'protocol', 'settings', 'metadata', 'lifecycle'];
const PEERS = [...BASE, 'peer', 'controller-api'];
const COORDINATORS = [...PEERS, 'log', 'replication', 'coordination'];
const SERVICES = [...COORDINATORS, 'groups', 'transactions', 'security', 'limits'];
const COMMANDS = [...BASE, 'admin-api', 'process', 'local', 'cli/terminal', 'cli/connect'];

/**
 * What each part may import, beside itself. A part is a folder in `broker/`, in `cli/` or at the top, and imports only
 * parts that stand above it here. The files directly in `broker/` and `cli/` put their folders together.
 */
const MAY_IMPORT: Record<string, string[]> = {
  host: [],
  addon: [],
  http: [],
  net: ['host', 'addon'],
  protocol: ['host', 'addon'],
  files: ['host', 'protocol'],
  log: ['host', 'protocol', 'files'],
  settings: ['host', 'protocol'],
  metadata: ['host', 'protocol', 'settings'],
  lifecycle: ['host', 'settings', 'metadata'],
  limits: BASE,
  peer: BASE,
  store: [...BASE, 'http'],
  security: BASE,
  'controller-api': [...BASE, 'peer'],
  time: [...BASE, 'files', 'peer', 'store'],
  controller: [...PEERS, 'store'],
  membership: [...PEERS, 'limits', 'store', 'controller'],
  replication: [...PEERS, 'limits', 'log'],
  coordination: [...PEERS, 'log', 'replication'],
  groups: COORDINATORS,
  transactions: COORDINATORS,
  api: SERVICES,
  'admin-api': [...BASE, 'http'],
  admin: [...SERVICES, 'api', 'http', 'admin-api'],
  broker: [...SERVICES, 'store', 'time', 'controller', 'membership', 'api', 'admin'],
  process: [...BASE, 'addon', 'net', 'store', 'admin-api', 'admin', 'broker'],
  crds: [],
  kube: ['crds'],
  apply: [...BASE, 'admin-api', 'crds'],
  operator: [...BASE, 'store', 'admin-api', 'crds', 'kube', 'apply'],
  local: [...BASE, 'addon', 'store', 'admin-api', 'process', 'crds', 'apply'],
  testing: [...BASE, 'crds', 'apply', 'local'],
  'cli/terminal': [...BASE, 'admin-api'],
  'cli/connect': [...BASE, 'admin-api', 'process', 'crds', 'kube', 'local', 'cli/terminal'],
  'cli/dev': COMMANDS,
  'cli/records': COMMANDS,
  'cli/moves': COMMANDS,
  'cli/doctor': [...COMMANDS, 'kube'],
  'cli/views': [...COMMANDS, 'cli/doctor'],
  'cli/commands': [...COMMANDS, 'cli/views', 'cli/records', 'cli/moves', 'cli/doctor'],
  cli: [...BASE, 'process', 'operator', 'cli/terminal', 'cli/dev', 'cli/commands'],
};

const { include } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.json'), 'utf8'));
const SOURCES = (include as string[])
  .filter((folder) => folder !== 'native')
  .flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => ({ path: join(folder, name), text: readFileSync(join(ROOT, folder, name), 'utf8') })),
  );

const importsOf = (text: string) => [...text.matchAll(/(?:from |import[( ])'([^']+)'/g)].map(([, name]) => name);
const importedFiles = (path: string, text: string) =>
  importsOf(text).flatMap((name) => (name.startsWith('.') ? join(dirname(path), name) : []));

function partOf(path: string): string {
  const [top, folder, ...rest] = path.split('/');
  if (rest.length === 0) return top;
  return { broker: folder, cli: `cli/${folder}` }[top] ?? top;
}

function strayImports(path: string, text: string): string[] {
  const allowed = [partOf(path), ...(MAY_IMPORT[partOf(path)] ?? [])];
  const stray = importedFiles(path, text).filter((target) => !allowed.includes(partOf(target)));
  return stray.map((target) => `${path} imports ${target}`);
}

test('each part imports only the parts in its row', () => {
  expect(strayImports('broker/log/log.ts', "import { a } from '../api/handler.ts';")).toHaveLength(1);
  expect(SOURCES.flatMap(({ path, text }) => strayImports(path, text))).toEqual([]);
});

test('each row names whole parts, and only earlier ones', () => {
  const parts = Object.keys(MAY_IMPORT);
  expect(new Set(parts)).toEqual(new Set(SOURCES.map(({ path }) => partOf(path))));
  for (const [at, part] of parts.entries()) {
    expect(
      MAY_IMPORT[part].filter((each) => !parts.slice(0, at).includes(each)),
      part,
    ).toEqual([]);
  }
});

test('the broker never loads the Kubernetes client', () => {
  const loaders = SOURCES.filter(({ text }) => importsOf(text).includes('@kubernetes/client-node'));
  const parts = loaders.map(({ path }) => path.split('/')[0]);
  expect(parts).toContain('operator');
  expect(parts).not.toContain('broker');
});

test('what the simulator runs reaches time, chance, disk and network only through its host', () => {
  const outside =
    /^broker\/(net|http|process|admin|store\/adapters|protocol\/records\/(zstd\/thread-pool|next-turn)\.ts|host\/(clock|random)\.ts)/;
  const ambient =
    /\b(Date\.now|new Date|performance\.now|Math\.random|random(Bytes|UUID|Int)|set(Timeout|Interval|Immediate))\(|'node:(fs|net|https?|os|timers)/;
  const simulated = SOURCES.filter(({ path }) => path.startsWith('broker/') && !outside.test(path));
  expect(simulated.length).toBeGreaterThan(100);
  expect(simulated.filter(({ text }) => ambient.test(text)).map(({ path }) => path)).toEqual([]);
});
