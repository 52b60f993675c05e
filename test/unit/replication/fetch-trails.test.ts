import { expect, test } from 'vitest';
import { memoryBudget } from '../../../broker/host/budget.ts';
import { FetchTrails, readerHashOf } from '../../../broker/replication/fetch-trails.ts';

const readerOf = (index: number) => ({ readerHash: readerHashOf(`app-${index}`, '10.0.0.1'), connectionNumber: index });

test('clients with ever new ids fill a bounded table, and only those at rest give way', () => {
  let nowMs = 0;
  const { caches } = memoryBudget(8 * 2 ** 20).accounts;
  const trails = new FetchTrails({ wallMs: () => nowMs }, caches);
  const partition = { trailNumber: trails.nextNumber(), leaderEpoch: 0, log: { startOffset: 0, highWatermark: 9 } };
  const isKnown = (index: number) => trails.find(partition, readerOf(index).readerHash) !== undefined;
  for (let index = 0; index < 2000; index++) trails.noteSent(partition, readerOf(index), 0);
  const usedBytes = caches.used;
  expect(usedBytes).toBeLessThanOrEqual(caches.reserved / 4);
  expect([isKnown(0), isKnown(1999)]).toEqual([true, false]);

  nowMs += 3_600_000;
  trails.noteAsked(partition, readerOf(0), 9);
  for (let index = 2000; index < 4000; index++) trails.noteSent(partition, readerOf(index), 0);
  expect([isKnown(0), isKnown(1), isKnown(2001), caches.used]).toEqual([true, false, true, usedBytes]);
});
