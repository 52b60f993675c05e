import { basename } from 'node:path';
import { expect, test } from 'vitest';
import type { WantedCopy } from '../../../broker/log/damage/copies.ts';
import { parseLostFileName } from '../../../broker/log/files/file-names.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { BatchField, baseOffsetOf, nextOffsetOf, stampBatch } from '../../../broker/protocol/records/batch-header.ts';
import { judgeRepair } from '../../../broker/replication/repair-verdict.ts';
import { batchOf, splitBatches } from '../../support/batches.ts';
import type { Dice } from '../../world/dice.ts';
import { Scheduler } from '../../world/scheduler.ts';
import { contentsOf, overwrite } from '../formats/contents.ts';
import { Bench, FOLDER } from './bench.ts';
import { Twin } from './transaction-twin.ts';

const BATCH_BYTES = 75;
const upTo = (end: number) => [...Array(end).keys()];
const offsetsOf = async (bench: Bench) => (await bench.records()).map(({ offset }) => offset);
const lossesOf = (bench: Bench) =>
  bench.files('.damaged').flatMap((path) => parseLostFileName(path.slice(FOLDER.length + 1)) ?? []);
const segmentsOf = (bench: Bench) => bench.files('.log').map((path) => bench.disk.readFile(path) as Buffer);

async function replicas(count: number, seed = 0, config = {}): Promise<Bench[]> {
  const [scheduler, benches] = [new Scheduler(), [] as Bench[]];
  for (const index of upTo(count)) benches.push(await new Bench(3 * seed + index, config, scheduler).open());
  return benches;
}

function append(benches: readonly Bench[], batch: Buffer, epoch = 0): void {
  for (const { log } of benches) {
    expect(log.appendAsLeader(batch, epoch).ok).toBe(true);
    log.raiseHighWatermark(log.endOffset);
  }
}

/** Changes that many bytes of the batch that holds the offset. */
function rot(bench: Bench, offset: number, count = 1): void {
  const path = bench.files('.log').findLast((each) => Number(each.slice(-24, -4)) <= offset) as string;
  const bytes = bench.disk.readFile(path) as Buffer;
  const batch = splitBatches(bytes).findLast((each) => baseOffsetOf(each) <= offset) as Buffer;
  for (const index of upTo(count)) bench.disk.corrupt(path, batch.byteOffset - bytes.byteOffset + 30 + index);
}

async function filled(count: number): Promise<Bench[]> {
  const benches = await replicas(count);
  for (const offset of upTo(40)) append(benches, batchOf([`value ${offset % 10}`]));
  return benches;
}

const EACH_BYTE = upTo(BATCH_BYTES).flatMap((byte) => [['clean', byte] as const, ['crash', byte] as const]);

test.each(EACH_BYTE)(
  'after a %s stop, damage at byte %i of a batch is repaired from another log',
  async (how, byte) => {
    const [bench, other] = await filled(2);
    const sound = await bench.records();
    await bench.restart(how, () => bench.disk.corrupt(bench.files('.log')[0], 3 * BATCH_BYTES + byte));
    bench.log.expectEpochsUpTo(0);
    const served = await bench.records();
    expect(served).toEqual(sound.slice(0, Math.min(served.length, 3)));
    await bench.mend([other]);
    expect(segmentsOf(bench)).toEqual(segmentsOf(other));
    expect(await bench.records()).toEqual(sound);
    expect(bench.files('.damaged')).toEqual([]);
    expect(bench.store.repairedRanges).toBeGreaterThan(0);
  },
);

test.each(EACH_BYTE)(
  'after a %s stop, damage at byte %i of the only copy costs at most that batch',
  async (how, byte) => {
    const [bench] = await filled(1);
    await bench.restart(how, () => bench.disk.corrupt(bench.files('.log')[0], 3 * BATCH_BYTES + byte));
    const damaged = segmentsOf(bench)[0].subarray(3 * BATCH_BYTES, 4 * BATCH_BYTES);
    await bench.mend();
    const isLost = byte >= BatchField.crc;
    expect(bench.store.lacksDamagedFiles(basename(FOLDER))).toBe(!isLost);
    await bench.restart('power cut');
    expect(await offsetsOf(bench)).toEqual(upTo(40).filter((offset) => offset !== 3 || !isLost));
    expect(lossesOf(bench)).toEqual(isLost ? [{ firstOffset: 3, nextOffset: 4 }] : []);
    expect(bench.files('.damaged').map((path) => bench.disk.readFile(path))).toEqual(isLost ? [damaged] : []);
  },
);

test.each([3, 6, 10])('a magic byte that damage has made %i passes for no later release', async (magic) => {
  const [bench] = await filled(1);
  await bench.restart('crash', () => overwrite(bench.disk, bench.files('.log')[0], Buffer.of(magic), BatchField.magic));
  await bench.mend();
  expect(await offsetsOf(bench)).toEqual(upTo(40));
});

test.each(['clean', 'crash'] as const)('damage in the last batch leaves the end offset as it was (%s)', async (how) => {
  const [bench] = await filled(1);
  await bench.restart(how, () => bench.disk.corrupt(bench.files('.log').at(-1) as string, 70));
  await bench.mend();
  expect([bench.log.endOffset, await offsetsOf(bench)]).toEqual([40, upTo(39)]);
});

test('a log stays in service, and serves all but the damaged range, while it waits for a copy', async () => {
  const [bench] = await filled(1);
  await bench.restart('clean', () => bench.disk.corrupt(bench.files('.log')[0], 3 * BATCH_BYTES + 70));
  expect(await offsetsOf(bench)).toEqual(upTo(3));
  const before = contentsOf(bench.disk, FOLDER);
  await bench.done(bench.log.repair(async () => ({ kind: 'wait' })));
  expect(contentsOf(bench.disk, FOLDER)).toEqual(before);
  expect(bench.log).toMatchObject({ failed: false, damagedRanges: [{ firstOffset: 3, nextOffset: 4 }] });
  expect(baseOffsetOf((await bench.read(4)) as Buffer)).toBe(4);
  expect(bench.log.appendAsLeader(batchOf(['more']), 0)).toMatchObject({ value: { baseOffset: 40 } });
});

test('batches within a damaged record are not taken for the log’s own', async () => {
  const [bench] = await replicas(1, 0, { 'segment.bytes': 10_000 });
  const inner = upTo(8).map((offset) => {
    const batch = batchOf(['inner']);
    stampBatch(batch, offset, 0);
    return batch;
  });
  append([bench], batchOf(['first']));
  append([bench], buildBatch({ records: [{ value: Buffer.concat(inner) }, { value: 'second' }] }));
  for (const value of ['a', 'b', 'c', 'd', 'e', 'f']) append([bench], batchOf([value]));
  await bench.restart('crash', () => overwrite(bench.disk, bench.files('.log')[0], Buffer.alloc(61), 73));
  await bench.mend();
  expect((await bench.records()).map(({ value }) => value)).toEqual(['first', 'a', 'b', 'c', 'd', 'e', 'f']);
});

test.each([
  ['clean', 2, 3],
  ['crash', 2, 3],
  ['clean', 2, 9],
  ['clean', 1, 3],
  ['crash', 1, 3],
] as const)(
  'a page that cannot be read is damage like any other (%s, %i replicas, page %i)',
  async (how, count, page) => {
    const [bench, ...others] = await replicas(count, 0, { 'segment.bytes': 41_000 });
    for (const _ of upTo(60)) append([bench, ...others], batchOf(['x'.repeat(954)]));
    await bench.restart(how, () => bench.disk.breakRange(bench.files('.log')[0], page * 4096, (page + 1) * 4096));
    await bench.mend(others);
    expect(await offsetsOf(bench)).toEqual(count === 1 ? upTo(60).toSpliced(4 * page, 4) : upTo(60));
  },
);

test('a device that reads nothing fails the log, and nothing is given up', async () => {
  const [bench] = await filled(1);
  await bench.restart('clean');
  bench.disk.failing.read = true;
  expect([await offsetsOf(bench), bench.log.failed, bench.log.damagedRanges]).toEqual([[], true, []]);
  bench.disk.failing.read = false;
  await bench.mend();
  expect(await offsetsOf(bench)).toEqual(upTo(40));
});

test('a format that damage has raised passes for no later release', async () => {
  const [bench] = await filled(1);
  await bench.restart('clean', () => overwrite(bench.disk, `${FOLDER}/log.checkpoint`, '{"format":3'));
  expect([bench.store.cleanShutdownEpoch, await offsetsOf(bench)]).toEqual([7, upTo(40)]);
});

test('the only copy tells of the first segments that it has lost, and not of those that retention took', async () => {
  const [[bench], [retained]] = [await filled(1), await filled(1)];
  await bench.restart('crash', () => bench.done(bench.disk.remove(bench.files('.log')[0])));
  retained.log.advanceStartOffset(20);
  await retained.restart('clean', () => retained.disk.corrupt(`${FOLDER}/log.checkpoint`, 50));
  for (const each of [bench, retained]) {
    each.log.giveUpFirstSegments();
    await each.restart('clean');
  }
  expect([lossesOf(bench), lossesOf(retained)]).toEqual([[{ firstOffset: 0, nextOffset: 13 }], []]);
});

test('with a sync for each write, zeroes after a mere crash are damage, and no torn tail', async () => {
  const [bench] = await filled(1);
  await bench.restart('crash', () => overwrite(bench.disk, bench.files('.log')[0], Buffer.alloc(256), 256));
  await bench.mend([], { minIsr: 1, syncsEachWrite: true });
  expect([bench.log.endOffset, await offsetsOf(bench)]).toEqual([40, upTo(40).toSpliced(3, 4)]);
});

test.each([BatchField.baseOffset + 7, BatchField.length + 3, BatchField.lastOffsetDelta, BatchField.recordCount + 1])(
  'after a crash, damage at byte %i of the last batch leaves the end offset as it was',
  async (byte) => {
    const [bench] = await filled(1);
    await bench.restart('crash', () => bench.disk.corrupt(bench.files('.log').at(-1) as string, byte));
    await bench.mend();
    expect(bench.log.endOffset).toBe(40);
  },
);

test('a damaged length before another damaged batch is no torn tail', async () => {
  const [bench] = await replicas(1, 0, { 'segment.bytes': 10_000 });
  bench.fill(10);
  await bench.restart('crash', () => {
    rot(bench, 3);
    bench.disk.corrupt(bench.files('.log')[0], 2 * BATCH_BYTES + BatchField.length + 1);
  });
  await bench.mend();
  expect(await offsetsOf(bench)).toEqual(upTo(10).toSpliced(2, 2));
});

test('batches within a record that a crash tore are not taken for the log’s own', async () => {
  const [bench] = await replicas(1, 0, { 'segment.bytes': 10_000 });
  const inner = batchOf(['inner']);
  stampBatch(inner, 5, 0);
  append([bench], batchOf(['first']));
  append([bench], buildBatch({ records: [{ value: Buffer.concat([inner, Buffer.alloc(100, 1)]) }] }));
  await bench.restart('crash', () =>
    bench.done(bench.disk.open(bench.files('.log')[0]).truncate(bench.log.sizeBytes - 50)),
  );
  expect([bench.log.failed, bench.log.endOffset]).toEqual([false, 1]);
});

test('a producer goes on after its last batch is lost', async () => {
  const [bench] = await replicas(1);
  const batchAt = (baseSequence: number) => batchOf(['x'], { producerId: 1, baseSequence });
  for (const sequence of upTo(3)) append([bench], batchAt(sequence));
  await bench.restart('clean', () => bench.done(bench.disk.open(bench.files('.log')[0]).truncate(2 * 69)));
  await bench.mend();
  expect([2, 3].map((sequence) => bench.log.appendAsLeader(batchAt(sequence), 0))).toMatchObject([
    { value: { baseOffset: 2 } },
    { value: { baseOffset: 3 } },
  ]);
});

test('after a crash, damage in each of the last batches leaves the end offset as it was', async () => {
  const [bench] = await filled(1);
  for (const value of 'ab') append([bench], batchOf([value, value]));
  await bench.restart('crash', () => {
    for (const position of [70, 145, 222]) bench.disk.corrupt(bench.files('.log')[3], position);
  });
  await bench.mend();
  expect([bench.log.endOffset, lossesOf(bench)]).toEqual([44, [{ firstOffset: 39, nextOffset: 44 }]]);
});

test('damaged offsets on both sides of a batch do not displace it', async () => {
  const [bench] = await replicas(1);
  bench.fill(4);
  await bench.restart('crash', () => {
    for (const batch of [1, 3]) bench.disk.corrupt(bench.files('.log')[0], batch * BATCH_BYTES + 7);
  });
  await bench.mend();
  expect([await offsetsOf(bench), lossesOf(bench)]).toEqual([upTo(4), []]);
});

test('a last batch whose count is lost too leaves no log waiting', async () => {
  const [bench, other] = await filled(2);
  append([bench, other], batchOf(['a', 'b', 'c']));
  await bench.restart('crash', () => overwrite(bench.disk, bench.files('.log')[3], Buffer.alloc(50), BATCH_BYTES + 20));
  await bench.mend([other]);
  expect([bench.log.failed, await offsetsOf(bench), lossesOf(bench)]).toEqual([false, upTo(40), []]);
});

test('nor does one that follows more damage than one copy holds', async () => {
  const [bench, other] = await replicas(2, 0, { 'segment.bytes': 10_000_000 });
  const large = batchOf(['x'.repeat(1_100_000)]);
  for (const batch of [batchOf(['value 0']), large, batchOf(['a', 'b', 'c'])]) append([bench, other], batch);
  await bench.restart('crash', () => {
    rot(bench, 1);
    overwrite(bench.disk, bench.files('.log')[0], Buffer.alloc(50), BATCH_BYTES + large.length + 20);
  });
  await bench.mend([other]);
  expect([bench.log.failed, await offsetsOf(bench), lossesOf(bench)]).toEqual([false, [0], []]);
});

test('the last batch of an epoch is repaired from a log that lacks the next epoch', async () => {
  const [bench, other] = await filled(2);
  append([bench], batchOf(['of a new epoch']), 1);
  await bench.restart('crash', () => rot(bench, 39));
  await bench.mend([other]);
  expect([await offsetsOf(bench), bench.log.epochAt(39), lossesOf(bench)]).toEqual([upTo(41), 0, []]);
});

/** Two logs whose last three batches are of epoch 2, in one segment. */
async function withSecondEpoch(): Promise<Bench[]> {
  const benches = await replicas(2, 0, { 'segment.bytes': 100_000 });
  for (const offset of upTo(9)) append(benches, batchOf([`value ${offset}`]), offset < 6 ? 0 : 2);
  return benches;
}

const fill = (bench: Bench, byte: number, from: number, to: number) =>
  overwrite(bench.disk, bench.files('.log')[0], Buffer.alloc(to - from, byte), from);
const DURABILITIES = [1, 2].map((minIsr) => ({ minIsr, syncsEachWrite: false }));
const TAILS = {
  'flipped bits': (bench: Bench) =>
    [6, 7, 8].map((offset) => bench.disk.corrupt(bench.files('.log')[0], offset * BATCH_BYTES + 30)),
  zeroes: (bench: Bench) => fill(bench, 0, 6 * BATCH_BYTES, 9 * BATCH_BYTES),
  'zeroes after an offset': (bench: Bench) => fill(bench, 0, 6 * BATCH_BYTES + 12, 9 * BATCH_BYTES),
};

test.each(
  Object.keys(TAILS).flatMap((tail) =>
    DURABILITIES.flatMap((durability) => [0, 1].map((first) => [tail, durability, first] as const)),
  ),
)(
  'one log has lost the end of an epoch, and the other all of the next to %s (%j, %i)',
  async (tail, durability, first) => {
    const benches = await withSecondEpoch();
    const [a, b] = benches;
    const sound = await a.records();
    await a.restart('crash', () => fill(a, 0, 4 * BATCH_BYTES + 30, 6 * BATCH_BYTES));
    await b.restart('crash', () => TAILS[tail](b));
    for (const index of [first, 1 - first]) await benches[index].mend([benches[1 - index]], durability);
    expect([await a.records(), a.log.epochAt(5), a.log.epochAt(6)]).toEqual([sound, 0, 2]);
    expect(await b.records()).toEqual(sound.slice(0, b.log.endOffset));
    expect(benches.flatMap(lossesOf)).toEqual([]);
  },
);

test.each(DURABILITIES)(
  'damage at a log’s end is repaired with batches of an epoch that it hides (%j)',
  async (durability) => {
    const [a, b] = await withSecondEpoch();
    await b.restart('crash', () => TAILS['flipped bits'](b));
    await b.mend([a], durability);
    expect([segmentsOf(b), b.log.lastEpoch, b.files('.damaged')]).toEqual([segmentsOf(a), 2, []]);
  },
);

test('nothing sound is cut off on the word of a log whose damage may hide the epoch', async () => {
  const [a, b] = await withSecondEpoch();
  await a.restart('crash', () => fill(a, 0xff, 5 * BATCH_BYTES, 6 * BATCH_BYTES));
  await b.restart('crash', () => TAILS['flipped bits'](b));
  await a.mend([b], DURABILITIES[1]);
  expect(await offsetsOf(a)).toEqual(expect.arrayContaining([6, 7, 8]));
});

test('other records of the same size are not taken for damaged ones', async () => {
  const [a, b] = await replicas(2);
  append([a, b], batchOf(['value 0']));
  append([b], batchOf(['stale 1']));
  for (const value of ['value 1', 'value 2']) append([a], batchOf([value]), 2);
  await a.restart('crash', () => rot(a, 1));
  await a.mend([b]);
  expect([await offsetsOf(a), lossesOf(a)]).toEqual([[0, 2], [{ firstOffset: 1, nextOffset: 2 }]]);
});

test.each([[5], [3, 4, 5]])(
  'batches from %i on that are overwritten are taken from a log without the next epoch',
  async (...offsets) => {
    const [a, b] = await replicas(2);
    for (const offset of upTo(6)) append([a, b], batchOf([`value ${offset}`]));
    append([a], batchOf(['value 6']), 2);
    const sound = await a.records();
    await a.restart('crash', () => fill(a, 0xa5, offsets[0] * BATCH_BYTES, 6 * BATCH_BYTES));
    await a.mend([b]);
    expect([await a.records(), lossesOf(a)]).toEqual([sound, []]);
  },
);

/** After one batch that both have, the first log has these values in epoch 2, and the second others in epoch 0. */
async function forked(values: readonly string[], others: readonly string[]): Promise<Bench[]> {
  const [a, b] = await replicas(2);
  append([a, b], batchOf(['value 0']));
  for (const value of values) append([a], batchOf([value]), 2);
  for (const value of others) append([b], batchOf([value]));
  return [a, b];
}

test('a batch that has lost only its first bytes does not give way to another of its size', async () => {
  const [a, b] = await forked(['value 1', 'value 2'], ['stale 1']);
  const sound = await a.records();
  await a.restart('crash', () => fill(a, 0xa5, BATCH_BYTES, BATCH_BYTES + BatchField.crc));
  await a.mend([b]);
  expect(await a.records()).toEqual(sound);
});

test('the CRC of a batch that was sent again proves nothing of the batch before it', async () => {
  const [a, b] = await forked(['value 1', 'retried', 'value 3'], ['stale 1', 'retried']);
  await a.restart('crash', () => fill(a, 0, BATCH_BYTES, 2 * BATCH_BYTES + BatchField.crc));
  const source = async (wanted: WantedCopy) =>
    judgeRepair(wanted, [{ answer: await b.log.copy(wanted), completeness: 'out of sync' }], {
      completeness: 'remembered',
      ...DURABILITIES[0],
    });
  await a.done(a.log.repair(source));
  expect(segmentsOf(a)[0].includes('stale 1')).toBe(false);
  expect(lossesOf(a)).toEqual([{ firstOffset: 1, nextOffset: 3 }]);
});

test.each([[2], [1, 2]])(
  'damage from %i to a log’s end is not filled with records that were overruled',
  async (...offsets) => {
    const [a, b, stale] = await replicas(3);
    for (const offset of upTo(2)) append([a, b, stale], batchOf([`value ${offset}`]));
    append([stale], batchOf(['stale 2']));
    append([a, b], batchOf(['value 2']), 2);
    await a.restart('crash', () => {
      for (const offset of offsets) a.disk.corrupt(a.files('.log')[0], offset * BATCH_BYTES + 70);
    });
    await a.mend([stale, b]);
    expect([await a.records(), a.log.lastEpoch]).toEqual([await b.records(), 2]);
  },
);

test.each([
  ['of the same size', 'value', []],
  ['of another size', 'longer value', [70]],
])('an epoch that damage has raised joins no records %s to overruled ones', async (_, value, flips) => {
  const values = (name: string) => [1, 2, 3].map((offset) => `${name} ${offset}`);
  const [a, stale] = await forked(values(value), values('stale'));
  await stale.restart('crash', () => {
    fill(stale, 2, 2 * BATCH_BYTES + BatchField.magic - 1, 2 * BATCH_BYTES + BatchField.magic);
    for (const position of flips) stale.disk.corrupt(stale.files('.log')[0], 2 * BATCH_BYTES + position);
    if (flips.length > 0) stale.disk.corrupt(stale.files('.log')[0], 3 * BATCH_BYTES + 70);
  });
  await stale.mend([a]);
  expect(stale.log.lastEpoch).toBe(0);
});

test.each([
  ['a restart', -1],
  ['a restart', 1],
  ['a lost index', -1],
  ['a truncation', -1],
] as const)('retention goes by no damaged timestamp after %s (%i days off)', async (event, days) => {
  const [bench, other] = await replicas(2, 0, { 'retention.ms': 3_600_000 });
  const timestampMs = bench.scheduler.wallMs;
  append([bench, other], batchOf(['value 0'], { timestampMs }));
  const wrong = Buffer.alloc(8);
  wrong.writeBigInt64BE(BigInt(timestampMs + days * 86_400_000));
  const damage = () => overwrite(bench.disk, bench.files('.log')[0], wrong, BatchField.maxTimestamp);
  if (event === 'a truncation') {
    bench.log.appendAsLeader(batchOf(['value 1'], { timestampMs }), 0);
    await damage();
    await bench.done(bench.log.truncateTo(1));
  } else {
    await bench.restart('clean', async () => {
      await damage();
      if (event === 'a lost index') await bench.done(bench.disk.remove(bench.files('.timeindex')[0]));
    });
  }
  await bench.mend([other]);
  const { endOffset } = bench.log;
  bench.log.raiseHighWatermark(endOffset);
  await bench.scheduler.run(10_000);
  expect((await offsetsOf(bench))[0]).toBe(0);
  await bench.scheduler.run(3_700_000);
  expect(bench.log.startOffset).toBe(endOffset);
});

test('a repair does not make a lost head look like retention', async () => {
  const [bench] = await filled(1);
  await bench.restart('crash', async () => {
    rot(bench, 20);
    await bench.done(bench.disk.remove(bench.files('.log')[0]));
  });
  await bench.mend();
  expect(bench.log.lacksFirstSegments).toBe(true);
});

/** Flips a bit, zeroes or garbles a page, shortens a file or removes it. */
async function harm(bench: Bench, dice: Dice, mayLoseEnd: boolean): Promise<void> {
  const paths = bench.files('.log');
  const path = dice.pick(mayLoseEnd ? paths : paths.slice(1, -2));
  const bytes = bench.disk.readFile(path) as Buffer;
  const at = dice.int(0, Math.max(0, bytes.length - 1));
  const page = Math.min(dice.int(1, 300), bytes.length - at);
  const kind = dice.pick(['bit', 'bit', 'zeroes', 'garbage', 'short', 'gone']);
  if (kind === 'bit' && bytes.length > 0) overwrite(bench.disk, path, Buffer.of(bytes[at] ^ (1 << dice.int(0, 7))), at);
  else if (kind === 'zeroes') overwrite(bench.disk, path, Buffer.alloc(page), at);
  else if (kind === 'garbage') overwrite(bench.disk, path, dice.bytes(page), at);
  else if (kind === 'gone') await bench.done(bench.disk.remove(path));
  else await bench.done(bench.disk.open(path).truncate(at));
}

test.each([...upTo(300), 412, 643, 1127, 3675])(
  'of any damage to any replicas, only what none has sound is lost, seed %i',
  async (seed) => {
    const benches = await replicas(1 + (seed % 3), seed);
    const { dice } = benches[0];
    for (let count = 0, epoch = 0; count < 60; count++) {
      if (dice.chance(0.08)) epoch++;
      append(benches, batchOf(upTo(dice.int(1, 3)).map(() => dice.bytes(dice.int(0, 30)).toString('hex'))), epoch);
    }
    const [written, { endOffset, lastEpoch }] = [await benches[0].records(), benches[0].log];
    const batches = segmentsOf(benches[0]).flatMap(splitBatches);
    const kept = new Set<number>();
    for (const bench of benches) {
      // Without a checkpoint, nothing says where a log began and ended.
      const how = dice.pick(['clean', 'clean', 'crash'] as const);
      await bench.restart(how, async () => {
        for (let count = dice.int(1, 5); count > 0; count--) await harm(bench, dice, how === 'clean');
        const left = segmentsOf(bench);
        for (const batch of batches) if (left.some((bytes) => bytes.includes(batch))) kept.add(baseOffsetOf(batch));
      });
      bench.log.expectEpochsUpTo(lastEpoch);
    }
    // A failed log answers nothing until it is reopened.
    for (const bench of benches) {
      for (let round = 0; round < 3; round++) {
        for (const { offset } of written) await bench.read(offset);
        bench.log = (await bench.done(bench.store.reopen(bench.log))) ?? bench.log;
      }
    }
    for (const bench of benches) await bench.mend(benches.filter((other) => other !== bench));

    const wanted = batches.filter((batch) => kept.has(baseOffsetOf(batch)));
    const isWanted = (offset: number) =>
      wanted.some((each) => baseOffsetOf(each) <= offset && offset < nextOffsetOf(each));
    const content = ({ offset, value }: { offset: number; value: string | null }) => `${offset}=${value}`;
    for (const bench of benches) {
      await bench.restart(dice.pick(['clean', 'power cut'] as const));
      const found = await bench.records();
      expect(bench.log).toMatchObject({ startOffset: 0, endOffset, failed: false, damagedRanges: [] });
      expect(written.map(content)).toEqual(expect.arrayContaining(found.map(content)));
      expect(found.map(content)).toEqual(
        expect.arrayContaining(written.filter(({ offset }) => isWanted(offset)).map(content)),
      );
      const lost = lossesOf(bench).flatMap(({ firstOffset, nextOffset }) => upTo(nextOffset).slice(firstOffset));
      expect([...found.map(({ offset }) => offset), ...lost].sort((a, b) => a - b)).toEqual(upTo(endOffset));
    }
  },
);

test.each(upTo(80))('a power cut %i ms into a repair costs nothing more', async (afterMs) => {
  const [bench] = await filled(1);
  await bench.restart('clean', () => bench.disk.corrupt(bench.files('.log')[afterMs % 2 ? 1 : 3], 70));
  const lostOffset = afterMs % 2 ? 13 : 39;
  await bench.records();
  void bench.log.repair(async ({ endOffset }) => ({ kind: 'lose', untilOffset: endOffset }));
  await bench.scheduler.run(afterMs / 2);
  await bench.restart('power cut');
  await bench.mend();
  expect([bench.log.endOffset, await offsetsOf(bench)]).toEqual([40, upTo(40).toSpliced(lostOffset, 1)]);
  expect(lossesOf(bench)).toEqual([{ firstOffset: lostOffset, nextOffset: lostOffset + 1 }]);
});

test.each(upTo(60))('a lost marker changes the fate of no transaction, seed %i', async (seed) => {
  const twin = new Twin(await new Bench(seed).open());
  const { bench, events } = twin;
  const { dice } = bench;
  for (let count = 0; count < 60; count++) twin.step();
  bench.log.raiseHighWatermark(bench.log.endOffset);
  const lostOffset = dice.pick(events.flatMap((event, offset) => ('commits' in event ? offset : [])));
  const expected = twin.expectedRecords(0);
  await bench.restart('clean', () => {
    const path = bench.files('.log').findLast((each) => Number(each.slice(-24, -4)) <= lostOffset) as string;
    const bytes = bench.disk.readFile(path) as Buffer;
    const marker = splitBatches(bytes).find((batch) => baseOffsetOf(batch) === lostOffset) as Buffer;
    overwrite(bench.disk, path, Buffer.alloc(marker.length), marker.byteOffset - bytes.byteOffset);
  });
  await bench.mend();
  expect(await twin.readCommitted()).toEqual(expected);
  // A new replica has only the batches to go by.
  await bench.restart('crash', () => bench.done(bench.disk.remove(`${FOLDER}/log.checkpoint`)));
  bench.log.raiseHighWatermark(bench.log.endOffset);
  expect(await twin.readCommitted()).toEqual(expected);
});

test.each([true, false])('one damaged byte of a marker is undone (commits: %s)', async (commits) => {
  const twin = new Twin(await new Bench().open());
  const { bench } = twin;
  twin.write(1);
  twin.end(1, commits);
  twin.write(-1);
  await bench.restart('crash', () => rot(bench, 1));
  await bench.mend();
  bench.log.raiseHighWatermark(3);
  expect([await twin.readCommitted(), lossesOf(bench)]).toEqual([twin.expectedRecords(0), []]);
});

test.each(['before', 'after'])(
  'a transaction whose outcome is lost is aborted and reported, with the next %s the crash',
  async (when) => {
    const twin = new Twin(await new Bench().open());
    const { bench } = twin;
    const commitNext = () => {
      twin.write(1, 'key', 'committed');
      twin.end(1, true);
    };
    twin.write(1, 'key', 'aborted');
    twin.end(1, false);
    if (when === 'before') commitNext();
    await bench.restart('crash', () => rot(bench, 1, 2));
    await bench.mend();
    if (when === 'after') commitNext();
    bench.log.raiseHighWatermark(4);
    expect(await twin.readCommitted()).toEqual([{ offset: 2, key: 'key', value: 'committed' }]);
    expect(lossesOf(bench)).toEqual([{ firstOffset: 0, nextOffset: 2 }]);
  },
);

test('no marker is made up for a transaction whose own is damaged later, and sound elsewhere', async () => {
  const [bench, other] = await replicas(2);
  const twins = [new Twin(bench), new Twin(other)];
  for (const twin of twins) {
    for (const _ of upTo(20)) twin.write(1);
    twin.end(1, true);
  }
  const zeroStart = (each: Bench) => overwrite(each.disk, each.files('.log')[0], Buffer.alloc(61), 78);
  await other.restart('crash', () => zeroStart(other));
  await bench.restart('crash', () => {
    rot(bench, 20, 2);
    zeroStart(bench);
  });
  await bench.mend([other]);
  bench.log.raiseHighWatermark(21);
  expect((await twins[0].readCommitted()).map(({ offset }) => offset)).toEqual(upTo(20).toSpliced(1, 1));
});

test.each([
  ['more', 0],
  ['less', 1],
])('a log is repaired from one that is %s compacted', async (_, damagedIndex) => {
  const benches = await replicas(2, 0, { 'cleanup.policy': [] });
  const [bench, other] = [benches[damagedIndex], benches[1 - damagedIndex]];
  for (const offset of upTo(40)) {
    const records = [`k${offset % 7}`, `once ${offset}`].map((key) => ({ key, value: `${offset}` }));
    append(benches, buildBatch({ records: offset % 2 ? records : records.slice(0, 1) }));
  }
  const table = async (each: Bench) => new Map((await each.records()).map(({ key, value }) => [key, value]));
  const expected = await table(bench);
  benches[1].log.configure({ ...bench.config, 'cleanup.policy': ['compact'] });
  await bench.scheduler.run(3000);
  expect(benches[1].log.sizeBytes).toBeLessThan(benches[0].log.sizeBytes);
  await bench.restart('clean', () => overwrite(bench.disk, bench.files('.log')[0], Buffer.alloc(300), 100));
  await bench.mend([other]);
  expect([await table(bench), lossesOf(bench)]).toEqual([expected, []]);
});
