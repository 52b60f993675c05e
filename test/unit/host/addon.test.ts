import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type Addon, addon } from '../../../broker/addon/addon.ts';
import { nodeDisk } from '../../../broker/process/node-disk.ts';

test.each([
  [0, 9],
  [5, 4],
  [-1, 4],
  [9, 9],
])('the addon refuses the range from %i to %i of 8 bytes', (start, end) => {
  expect(() => (addon as Addon).send(Buffer.alloc(8), start, end, 1 << 20)).toThrow(/range|negative/);
});

test('a file that leaves the page cache keeps its bytes, also those that were not synced', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-uncache-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = nodeDisk.open(join(folder, 'file'));
  const content = randomBytes(2 << 20);
  file.write(content.subarray(0, 1 << 20), 0);
  await file.sync();
  file.write(content.subarray(1 << 20), 1 << 20);
  expect(await addon?.uncache(file.descriptor as number, content.length)).toBe(0);
  const read = Buffer.alloc(content.length);
  await file.readCold(read, 0);
  file.close();
  expect(read.equals(content)).toBe(true);
});
