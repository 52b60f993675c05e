import { expect, test } from 'vitest';
import type { FileSlice } from '../../../broker/host/disk.ts';
import type { ReadyRead } from '../../../broker/log/log.ts';
import {
  baseOffsetOf,
  nextOffsetOf,
  recordCountOf,
  stampBatch,
} from '../../../broker/protocol/records/batch-header.ts';
import { buildFiller } from '../../../broker/protocol/records/filler.ts';
import { batchOf, splitBatches } from '../../support/batches.ts';
import { Bench } from './bench.ts';

/** Copies batches into a plain topic, as a follower would. A value is one record, and a number is a filler that wide. */
function copy(bench: Bench, parts: readonly (string | number)[]): Buffer[] {
  return parts.map((part) => {
    const { endOffset } = bench.log;
    const batch = typeof part === 'number' ? buildFiller(endOffset, endOffset + part, 0, false) : batchOf([part]);
    stampBatch(batch, endOffset, 0);
    expect(bench.log.appendAsFollower(batch, 0).ok).toBe(true);
    bench.log.raiseHighWatermark(bench.log.endOffset);
    return batch;
  });
}

function lend(bench: Bench, offset: number): FileSlice {
  return (bench.log.read(offset, { endOffset: Infinity, maxBytes: 1 << 20, atLeastOneBatch: true }) as ReadyRead).slice;
}

test.each([...Array(30).keys()])(
  'a client is shown the batches with records and the last one, and a follower all, seed %i',
  async (seed) => {
    const bench = await new Bench(seed).open();
    const { dice } = bench;
    const share = dice.pick([0.2, 0.6, 0.95]);
    const part = () => (dice.chance(share) ? dice.int(1, 1000) : 'x'.repeat(dice.int(0, 200)));
    const stored = copy(bench, Array.from({ length: 80 }, part));
    if (dice.chance(0.5)) await bench.restart('clean');

    for (let round = 0; round < 20; round++) {
      const endOffset = nextOffsetOf(dice.pick(stored));
      const from = dice.int(0, endOffset - 1);
      const everyBatch = dice.chance(0.2);
      const read: Buffer[] = [];
      for (let offset = from; offset < endOffset; offset = nextOffsetOf(read.at(-1) as Buffer)) {
        const limits = { endOffset, maxBytes: dice.pick([0, 100, 500, 1 << 20]), everyBatch };
        read.push(...splitBatches((await bench.read(offset, limits)) as Buffer));
      }
      const within = stored.filter((batch) => nextOffsetOf(batch) > from && baseOffsetOf(batch) < endOffset);
      expect(read).toEqual(within.filter((batch) => everyBatch || recordCountOf(batch) > 0 || batch === within.at(-1)));
    }
  },
);

test('one read takes the batches on both sides of fillers, and gives them in pieces of any size', async () => {
  const bench = await new Bench(0, { 'segment.bytes': 1 << 20 }).open();
  const stored = copy(bench, [3, 'a', 1, 1, 'b', 'c'.repeat(300), 7, 'd', 2, 2, 2]);
  const shown = Buffer.concat([1, 4, 5, 7, 10].map((index) => stored[index]));
  const slice = lend(bench, 0);
  for (let pieceBytes = 1; pieceBytes <= shown.length + 1; pieceBytes++) {
    const bytes = Buffer.alloc(slice.length);
    for (let at = 0; at < bytes.length; at += pieceBytes) {
      const piece = bytes.subarray(at, at + pieceBytes);
      expect(slice.file.read(piece, slice.position + at)).toBe(piece.length);
    }
    expect(bytes.equals(shown)).toBe(true);
  }
});

test('batches with no filler between them are sent from the file itself, and any slice hears of a truncation', async () => {
  const bench = await new Bench(0, { 'segment.bytes': 1 << 20 }).open();
  copy(bench, ['a', 5, 'b', 'c']);
  const [around, behind] = [lend(bench, 0), lend(bench, 1)];
  expect(behind.file).toBe(lend(bench, 7).file);
  expect(behind.position).toBeGreaterThan(0);
  let revocations = 0;
  for (const slice of [around, behind]) slice.onRevoked = () => revocations++;
  await bench.done(bench.log.truncateTo(7));
  expect([around.revoked, behind.revoked, revocations]).toEqual([true, true, 2]);
});
