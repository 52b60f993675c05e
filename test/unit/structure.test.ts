import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const BASE = ['host', 'protocol', 'settings', 'metadata', 'lifecycle'];
const PEERS = [...BASE, 'peer', 'controller-api'];
const COORDINATORS = [...PEERS, 'log', 'replication', 'coordination'];
const SERVICES = [...COORDINATORS, 'groups', 'security', 'limits'];
const FEATURE = [...SERVICES, 'api', 'admin-api', 'admin'];
/** The other folders of `broker/` that have a `part.ts` are features. They need no row, and only the list imports them. */
const FEATURES = readdirSync(join(ROOT, 'broker')).filter(
  (name) => existsSync(join(ROOT, 'broker', name, 'part.ts')) && ![...FEATURE, 'time', 'membership'].includes(name),
);
const COMMANDS = [...BASE, 'admin-api', 'process', 'local', 'cli/terminal', 'cli/connect'];

/**
 * What each layer may import, beside itself. A layer is a folder in `broker/`, in `cli/` or at the top, and imports only
 * layers that stand above it here. The files directly in `broker/` and `cli/` put their folders together.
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
  controller: [...PEERS, 'limits', 'security', 'store'],
  membership: [...PEERS, 'limits', 'store', 'controller'],
  replication: [...PEERS, 'limits', 'log'],
  coordination: [...PEERS, 'limits', 'log', 'replication'],
  groups: COORDINATORS,
  api: SERVICES,
  'admin-api': [...BASE, 'http'],
  admin: [...SERVICES, 'controller', 'api', 'http', 'admin-api'],
  ...Object.fromEntries(FEATURES.map((name) => [name, FEATURE])),
  broker: [...SERVICES, ...FEATURES, 'store', 'time', 'controller', 'membership', 'api', 'admin'],
  process: [...BASE, 'addon', 'net', 'store', 'admin-api', 'admin', 'broker'],
  crds: ['settings'],
  kube: ['crds'],
  apply: [...BASE, 'admin-api', 'crds'],
  operator: [...BASE, 'store', 'admin-api', 'process', 'crds', 'kube', 'apply'],
  local: [...BASE, 'addon', 'store', 'admin-api', 'process', 'crds', 'apply'],
  testing: [...BASE, 'crds', 'apply', 'local'],
  'cli/terminal': [...BASE, 'admin-api'],
  'cli/connect': [...BASE, 'admin-api', 'process', 'crds', 'kube', 'local', 'cli/terminal'],
  'cli/dev': COMMANDS,
  'cli/completion': COMMANDS,
  'cli/records': COMMANDS,
  'cli/files': COMMANDS,
  'cli/moves': [...COMMANDS, 'cli/files'],
  'cli/doctor': [...COMMANDS, 'crds', 'kube', 'apply'],
  'cli/bundle': [...COMMANDS, 'crds', 'kube', 'cli/doctor'],
  'cli/jobs': [...COMMANDS, 'crds', 'kube', 'apply', 'cli/files', 'cli/records', 'cli/doctor', 'cli/bundle'],
  'cli/views': [...COMMANDS, 'cli/doctor', 'cli/jobs'],
  'cli/commands': [
    ...COMMANDS,
    'cli/files',
    'cli/jobs',
    'cli/views',
    'cli/records',
    'cli/moves',
    'cli/doctor',
    'cli/bundle',
    'cli/completion',
  ],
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

function layerOf(path: string): string {
  const [top, folder, ...rest] = path.split('/');
  if (rest.length === 0) return top;
  return { broker: folder, cli: `cli/${folder}` }[top] ?? top;
}

function strayImports(path: string, text: string): string[] {
  const allowed = [layerOf(path), ...(MAY_IMPORT[layerOf(path)] ?? [])];
  const stray = importedFiles(path, text).filter((target) => !allowed.includes(layerOf(target)));
  return stray.map((target) => `${path} imports ${target}`);
}

test('each layer imports only the layers in its row', () => {
  expect(strayImports('broker/log/log.ts', "import { a } from '../api/handler.ts';")).toHaveLength(1);
  expect(SOURCES.flatMap(({ path, text }) => strayImports(path, text))).toEqual([]);
});

test('each row names whole layers, and only earlier ones', () => {
  const layers = Object.keys(MAY_IMPORT);
  expect(new Set(layers)).toEqual(new Set(SOURCES.map(({ path }) => layerOf(path))));
  for (const [at, layer] of layers.entries()) {
    expect(
      MAY_IMPORT[layer].filter((each) => !layers.slice(0, at).includes(each)),
      layer,
    ).toEqual([]);
  }
});

/** One circle for each import that closes one. */
function circlesIn(imports: Map<string, string[]>): string[] {
  const circles: string[] = [];
  const visited = new Set<string>();
  const visit = (path: string, trail: string[]) => {
    if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(' > '));
    if (visited.has(path)) return;
    visited.add(path);
    for (const target of imports.get(path) ?? []) visit(target, [...trail, path]);
  };
  for (const path of imports.keys()) visit(path, []);
  return circles;
}

test('no files import each other in a circle, even for their types', () => {
  expect(circlesIn(new Map(Object.entries({ a: ['b', 'c'], b: ['c'], c: ['b'] })))).toEqual(['b > c > b']);
  expect(circlesIn(new Map(SOURCES.map(({ path, text }) => [path, importedFiles(path, text)])))).toEqual([]);
});

test('the broker never loads the Kubernetes client', () => {
  const loaders = SOURCES.filter(({ text }) => importsOf(text).includes('@kubernetes/client-node'));
  const layers = loaders.map(({ path }) => path.split('/')[0]);
  expect(layers).toContain('operator');
  expect(layers).not.toContain('broker');
});

/** Without what it imports for types alone, or only when it is needed. */
function loadedWith(entry: string): Set<string> {
  const loaded = new Set([entry]);
  for (const path of loaded) {
    const text = SOURCES.find((source) => source.path === path)?.text ?? '';
    for (const [, name] of text.matchAll(/^(?:import|export) (?!type )[^;]*?from '([^']+)';/gm))
      loaded.add(name.startsWith('.') ? join(dirname(path), name) : name);
  }
  return loaded;
}

test('a command loads the Kubernetes client, which is slow and fails on Node 20, only to use it', () => {
  expect(loadedWith('cli/connect/kubernetes.ts')).toContain('@kubernetes/client-node');
  expect(loadedWith('cli/commands/index.ts')).not.toContain('@kubernetes/client-node');
});

test('what the simulator runs reaches time, chance, disk and network only through its host', () => {
  const outside =
    /^broker\/(net|http|process|admin|store\/adapters|protocol\/records\/zstd\/thread-pool\.ts|host\/(clock|random)\.ts)/;
  const ambient =
    /\b(Date\.now|new Date|performance\.now|Math\.random|random(Bytes|UUID|Int)|set(Timeout|Interval|Immediate))\(|'node:(fs|net|https?|os|timers)/;
  const simulated = SOURCES.filter(({ path }) => path.startsWith('broker/') && !outside.test(path));
  expect(simulated.length).toBeGreaterThan(100);
  expect(simulated.filter(({ text }) => ambient.test(text)).map(({ path }) => path)).toEqual([]);
});
