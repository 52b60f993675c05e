import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

const NODE_DISK = join(import.meta.dirname, '../../../broker/process/node-disk.ts');
const LIKE_NODE_20 = `
  const { statfs } = fs.promises;
  fs.promises.statfs = async (path) => ({ ...(await statfs(path)), frsize: undefined });
  (await import('node:module')).syncBuiltinESMExports();`;

test.each([
  ['gives', ''],
  ['lacks', LIKE_NODE_20],
])("a volume's size is df's where transfers are larger than blocks, if Node %s their size", (_, preamble) => {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-volume-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const library = join(folder, 'like-virtiofs.so');
  execFileSync('c++', ['-shared', '-fPIC', join(import.meta.dirname, 'like-virtiofs.cc'), '-o', library]);
  const script = `${preamble}
    const { nodeDisk } = await import(${JSON.stringify(NODE_DISK)});
    const { bsize, frsize } = fs.statfsSync('.');
    console.log(JSON.stringify([bsize / frsize, await nodeDisk.totalBytes('.'), await nodeDisk.freeBytes('.')]));`;
  const options = { cwd: folder, encoding: 'utf8', env: { ...process.env, LD_PRELOAD: library } } as const;
  const [ratio, totalBytes, freeBytes] = JSON.parse(
    execFileSync(process.execPath, ['--input-type=module', '-e', script], options),
  );
  const df = execFileSync('df', ['-B1', '--output=size', folder], { encoding: 'utf8' });
  expect([ratio, totalBytes]).toEqual([256, Number(df.split('\n')[1])]);
  expect(freeBytes).toBeGreaterThan(0);
  expect(freeBytes).toBeLessThanOrEqual(totalBytes);
});
