// Installs the working tree as users do, outside the checkout, and runs what that gives.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { finished } from '../support/finished.ts';
import { freePortRange } from '../support/free-ports.ts';

const ROOT = join(import.meta.dirname, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'tidemark-install-'));
const repository = join(scratch, 'repository');
const NODE_24 = join(ROOT, 'node_modules/.bin/node');
const NODE_20_PACKAGE = `node-${process.platform}-${process.arch}`;
const NODE_20 = join(scratch, 'node-20/node_modules', NODE_20_PACKAGE, 'bin/node');
const USER_ENV = {
  ...process.env,
  // Without the checkout's tools.
  PATH: process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  npm_config_loglevel: 'warn',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
  // zstd-napi downloads nothing and fails to compile, as it does on a machine without GitHub or a toolchain.
  npm_config_build_from_source: 'true',
  npm_config_nodedir: join(scratch, 'no-headers'),
};
/** With these, npm needs a third less CPU. */
const THRIFTY_NODE = { NODE_OPTIONS: '--max-semi-space-size=64', UV_THREADPOOL_SIZE: '1' };

interface Tarball {
  readonly filename: string;
  readonly files: { path: string }[];
}

let packed: Tarball;

const pathsIn = ({ files }: Tarball) => files.map(({ path }) => path);

async function run(cwd: string, [command, ...args]: string[], env = {}): Promise<string> {
  return (await finished(spawn(command, args, { cwd, env: { ...USER_ENV, ...env } }), { timeoutMs: 580_000 })).stdout;
}

async function commitAll(tree: string, newRepository: string): Promise<void> {
  await run(scratch, ['git', 'init', '--quiet', newRepository]);
  await run(tree, ['git', '--git-dir', join(newRepository, '.git'), '--work-tree', '.', 'add', '--all']);
  await run(newRepository, [
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '-qm',
    'All',
  ]);
}

async function pack(cwd: string, ...what: string[]): Promise<Tarball> {
  const report = await run(cwd, ['npm', 'pack', '--json', '--silent', ...what], THRIFTY_NODE);
  return Object.values<Tarball>(JSON.parse(report))[0];
}

function installGlobally(prefix: string, what: string): Promise<string> {
  return run(scratch, ['npm', 'install', '--global', '--prefix', prefix, what], THRIFTY_NODE);
}

/** Gives the project's `tidemark` command. */
async function installInProject(name: string, args: string[], env = {}): Promise<string> {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{}');
  await run(project, ['npm', 'install', ...args], { ...THRIFTY_NODE, ...env });
  return join(project, 'node_modules/.bin/tidemark');
}

/** Passes a zstd batch through a cluster, and gives the lines in which that told of missing native code. */
async function noticesOfCluster(node: string, tidemark: string): Promise<string[]> {
  const cwd = mkdtempSync(join(scratch, 'cluster-'));
  const port = await freePortRange(6);
  const dev = spawn(node, [tidemark, 'dev', '--port', String(port), '--admin-port', String(port + 3)], { cwd });
  const closed = once(dev, 'close');
  let output = '';
  for (const stream of [dev.stdout, dev.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
    });
  }
  try {
    await eventually(() => output.includes('Tidemark is ready') || dev.exitCode !== null);
    expect(output).toContain('Tidemark is ready');
    const input = 'one\ntwo\n';
    await finished(spawn(node, [tidemark, 'produce', 'words', '-p', '0', '--compression', 'zstd'], { cwd }), { input });
    expect(await run(cwd, [node, tidemark, 'consume', 'words', '--max-records', '2'])).toBe(input);
  } finally {
    dev.kill();
    await closed;
  }
  return output.split('\n').filter((line) => line.includes('costs more CPU'));
}

beforeAll(async () => {
  await commitAll(ROOT, repository);
  await run(repository, ['git', 'checkout', '--quiet', '.']);

  symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
  mkdirSync(join(repository, 'dist'));
  writeFileSync(join(repository, 'dist/stale.js'), '');
  [packed] = await Promise.all([pack(repository), installInProject('node-20', [`${NODE_20_PACKAGE}@20.19.0`])]);
  await installInProject('no-scripts', ['--ignore-scripts', join(repository, packed.filename)]);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test('the tarball holds the program, the chart and the examples, and nothing of this machine', () => {
  const paths = pathsIn(packed);
  expect(paths).toEqual(expect.arrayContaining(['dist/cli/main.js', 'native/addon.cc', 'examples/minimal.yaml']));
  expect(paths.map((path) => dirname(path))).toContain('charts/tidemark');
  expect(paths.filter((path) => /stale\.js|tsbuildinfo|\.node$|node_modules|^test\//.test(path))).toEqual([]);
});

test('packed from git and installed globally, it compiles an addon that serves both Nodes', async () => {
  const tarball = await pack(scratch, `git+file://${repository}`);
  expect(pathsIn(tarball)).toEqual(pathsIn(packed));
  const prefix = join(scratch, 'global');
  await installGlobally(prefix, join(scratch, tarball.filename));
  for (const node of [NODE_20, NODE_24]) {
    const notices = await noticesOfCluster(node, join(prefix, 'bin/tidemark'));
    expect(notices).toEqual([expect.stringContaining('runs without zstd-napi, so')]);
  }
});

test('installed without scripts, it runs on Node 20, says once what it lacks, and exports no internals', async () => {
  const tidemark = join(scratch, 'no-scripts/node_modules/.bin/tidemark');
  expect(await noticesOfCluster(NODE_20, tidemark)).toEqual([
    expect.stringMatching(/without its addon .* and zstd-napi.*install a C\+\+ compiler/),
  ]);
  await expect(run(scratch, [NODE_20, tidemark, 'operator', '--image', 'any'])).rejects.toThrow(
    'The operator needs Node 22 or later. This is v20.19.0.',
  );
  await expect(
    run(join(scratch, 'no-scripts'), [NODE_24, '-e', 'require.resolve("tidemark/dist/cli/broker.js")']),
  ).rejects.toThrow('ERR_PACKAGE_PATH_NOT_EXPORTED');
});

test('installed from the tarball, tidemark/testing has types, and passes its example on Node 20', async () => {
  const project = join(scratch, 'no-scripts');
  cpSync(join(project, 'node_modules/tidemark/examples'), join(project, 'examples'), { recursive: true });
  const example = join(project, 'examples/vitest');
  mkdirSync(join(example, 'node_modules'));
  const { devDependencies } = JSON.parse(readFileSync(join(example, 'package.json'), 'utf8'));
  for (const name of [...Object.keys(devDependencies), '@types']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(example, 'node_modules', name));
  }
  writeFileSync(
    join(example, 'wrong.ts'),
    "import { startCluster } from 'tidemark/testing';\nstartCluster({ brokers: '3' });",
  );
  const tsc = [
    join(ROOT, 'node_modules/.bin/tsc'),
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--types',
    'node',
  ];
  const checked = await finished(spawn(NODE_24, [...tsc, 'orders.test.ts', 'wrong.ts'], { cwd: example }), {
    mayFail: true,
  });
  expect(checked.stdout).toMatch(/^wrong.ts\(2,\d+\): error TS2322: .*\n$/);
  expect(await run(example, [NODE_20, 'node_modules/vitest/vitest.mjs', 'run'], { NO_COLOR: '1' })).toMatch(
    /Tests +3 passed/,
  );
});

test('installed from git without a compiler, it runs', async () => {
  const tidemark = await installInProject('from-git', [`git+file://${repository}`], { CXX: 'no-such-compiler' });
  expect(await noticesOfCluster(NODE_24, tidemark)).toEqual([expect.stringContaining('without its addon')]);
});

test('installed globally from git, it asks to be packed first', async () => {
  // Without the dependencies, which npm would install before it runs the script that refuses.
  const bare = join(scratch, 'bare');
  const { name, version, scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  cpSync(join(ROOT, 'prepare.sh'), join(bare, 'prepare.sh'));
  writeFileSync(join(bare, 'package.json'), JSON.stringify({ name, version, scripts }));
  await commitAll(bare, bare);
  await expect(installGlobally(join(scratch, 'refused'), `git+file://${bare}`)).rejects.toThrow('npm pack <url>');
});
