// Adds the entity of docs/contributing.md to a copy of the source, in the two steps that the page names.
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../../..');

/** It is type-checked, so the image, the delta and the records must all have the new types. */
const USE = `
import { applyCommit, decodeSnapshot, encodeCommit, encodeSnapshot } from './broker/metadata/commits.ts';
import { type ClusterImage, EMPTY_IMAGE } from './broker/metadata/image.ts';
import type { MetadataRecord } from './broker/metadata/records.ts';

const commit = (image: ClusterImage, record: MetadataRecord) =>
  applyCommit(image, encodeCommit(image, { format: 2, version: 1, controllerEpoch: 1, id: '', records: [record] }));
const mirror = { name: 'east', source: 'kafka:9092' };
const added = commit(EMPTY_IMAGE, { type: 'mirror', mirror });
const removed = commit(added.image, { type: 'mirrorRemoved', name: 'east' });
const restored: string | undefined = decodeSnapshot(encodeSnapshot(added.image)).mirrors.get('east')?.source;
let refusal = '';
try {
  // @ts-expect-error
  commit(EMPTY_IMAGE, { type: 'mirror', mirror, paused: true });
} catch (error) {
  refusal = String(error);
}
const deltas = [added, removed].map(({ mirrors }) => mirrors.get('east'));
console.log(JSON.stringify({ deltas, restored, left: removed.image.mirrors.size, refusal }));
`;

test('a declaration and a line in the table give an entity its map, delta, snapshot and known fields', async () => {
  const copy = mkdtempSync(join(tmpdir(), 'tidemark-entity-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  for (const path of ['broker', 'package.json']) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const config = { extends: join(ROOT, 'tsconfig.json'), files: ['use.ts'], include: [] };
  const compilerOptions = { rootDir: '.', noEmit: true, incremental: false, tsBuildInfoFile: null };
  writeFileSync(join(copy, 'tsconfig.json'), JSON.stringify({ ...config, compilerOptions }));
  writeFileSync(join(copy, 'use.ts'), USE);

  const page = readFileSync(join(ROOT, 'docs/contributing.md'), 'utf8');
  const [, path, declaration] = /```ts\n\/\/ (broker\/metadata\/entities\/mirrors\.ts)\n(.*?)```/s.exec(page);
  writeFileSync(join(copy, path), declaration);
  const table = join(copy, 'broker/metadata/entities/table.ts');
  const listed = readFileSync(table, 'utf8').replace(/(const ENTITIES = \{.*?)\}/s, '$1 mirrors: MIRRORS }');
  writeFileSync(table, `import { MIRRORS } from './mirrors.ts';\n${listed}`);

  const run = (file: string, ...args: string[]) =>
    promisify(execFile)(file, args, { cwd: copy }).catch((error) => expect.fail(error.stdout + error.stderr));
  await run(join(ROOT, 'node_modules/.bin/tsc'));
  const mirror = { name: 'east', source: 'kafka:9092' };
  expect(JSON.parse((await run(process.execPath, 'use.ts')).stdout)).toEqual({
    deltas: [{ after: mirror }, { before: mirror }],
    restored: mirror.source,
    left: 0,
    refusal: expect.stringContaining('has a mirror record with "paused"'),
  });
});
