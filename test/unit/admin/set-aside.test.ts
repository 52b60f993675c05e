import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeSetAside } from '../../../broker/admin/metrics/damage.ts';
import { Page } from '../../../broker/admin/metrics/page.ts';
import { SetAsideInventory } from '../../../broker/admin/set-aside/inventory.ts';
import { FOLDERS_READ_ANYWAY, MAX_LISTED_FILES } from '../../../broker/admin/set-aside/scan.ts';

const lostName = (first: number, next: number) =>
  `${String(first).padStart(20, '0')}.${String(next).padStart(20, '0')}.lost.damaged`;

/** A real folder, under a clock that moves and times out only when told to. */
function volume() {
  const directory = mkdtempSync(join(tmpdir(), 'set-aside-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const time = { nowMs: 0, timesOut: false };
  const after = (_: number, action: () => void) => {
    if (time.timesOut) action();
    return { cancel() {} };
  };
  const storage = { setAsideCount: 0, setAsideFolders: () => [], lacksDamagedFiles: (_folder: string) => false };
  const host = { clock: { nowMs: () => time.nowMs, after } };
  const inventory = new SetAsideInventory({ host, config: { 'log.dirs': directory }, logs: storage });
  const write = (path: string) => {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), 'ab');
  };
  const count = async () => (await inventory.read(1))?.totals.damaged.files;
  return { directory, time, storage, inventory, write, count };
}

test('the volume is read again once the store has set something aside, or the count is old', async () => {
  const { time, storage, write, count } = volume();
  expect(await count()).toBe(0);
  write('a-0/1.damaged');
  expect(await count()).toBe(0);
  storage.setAsideCount++;
  expect(await count()).toBe(1);
  write('a-0/2.damaged');
  time.nowMs++;
  expect(await count()).toBe(2);
});

test('a slow volume gives the count before, and one that cannot be read gives none', async () => {
  const { directory, time, storage, inventory, write, count } = volume();
  write('a-0/1.damaged');
  expect(await count()).toBe(1);
  rmSync(directory, { recursive: true });
  storage.setAsideCount++;
  time.timesOut = true;
  expect([await count(), inventory.isBehind]).toEqual([1, true]);
  time.timesOut = false;
  expect([await count(), inventory.isBehind]).toEqual([undefined, false]);
});

test('of a large volume, few folders are read that the store vouches for', async () => {
  const { storage, inventory, write } = volume();
  // These files only show which folders were read.
  for (let index = 0; index < 3 * FOLDERS_READ_ANYWAY; index++) write(`sound-${index}/1.damaged`);
  for (let index = 0; index < 10; index++) write(`other-${index}/${lostName(1, 2)}`);
  storage.lacksDamagedFiles = (folder) => folder.startsWith('sound');
  const { totals } = await inventory.read(1);
  expect(totals.lost.files).toBe(10);
  expect(totals.damaged.files).toBeLessThanOrEqual(FOLDERS_READ_ANYWAY);
});

test('the list is bounded, the totals are whole, and no loss is crowded out', async () => {
  const { inventory, write } = volume();
  for (let index = 0; index <= MAX_LISTED_FILES; index++) write(`a-0/${index}.damaged`);
  write(`z-0/${lostName(1, 2)}`);
  const { totals, files } = await inventory.read(1);
  expect(totals.damaged).toEqual({ files: MAX_LISTED_FILES + 1, bytes: 2 * (MAX_LISTED_FILES + 1) });
  expect(files).toHaveLength(MAX_LISTED_FILES + 1);
  expect(files.at(-1).lost).toEqual({ topic: 'z', partition: 0, firstOffset: 1, nextOffset: 2 });
});

test('an offset that lies in two lost ranges counts once, and a log that is set aside has no losses', async () => {
  const { inventory, write } = volume();
  for (const name of [lostName(10, 20), lostName(5, 30), lostName(100, 101)]) write(`a-1-2/${name}`);
  for (const folder of ['b-0', 'aside+x-0', 'lost+found']) write(`${folder}/${lostName(0, 4)}`);
  const page = new Page();
  await writeSetAside(page, inventory);
  expect(String(Buffer.concat(page.pieces())).match(/^tidemark_lost.*/gm)).toEqual([
    'tidemark_lost_offsets{topic="a-1",partition="2"} 26',
    'tidemark_lost_offsets{topic="b",partition="0"} 4',
  ]);
});
