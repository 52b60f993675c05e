import { expect, test } from 'vitest';
import type { LogConfig } from '../../../broker/log/log.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { COMPRESSIONS } from '../../../broker/protocol/records/compression.ts';
import { type ReadRecord, recordsOf } from '../../support/batches.ts';
import { Bench, ID } from './bench.ts';

function compacted(seed = 0, config: Partial<LogConfig> = {}): Bench {
  return new Bench(seed, { 'cleanup.policy': ['compact'], ...config });
}

function write(bench: Bench, pairs: [string, string | null][], more: object = {}, epoch = 0): ReadRecord[] {
  const records = pairs.map(([key, value]) => ({ key, value, timestampMs: bench.scheduler.wallMs }));
  const batch = buildBatch({ records, ...more });
  expect(bench.log.appendAsLeader(batch, epoch).ok).toBe(true);
  bench.log.raiseHighWatermark(bench.log.endOffset);
  return recordsOf(batch);
}

/** Too large to share a segment, so all before it can be compacted. */
const roll = (bench: Bench, epoch = 0) => write(bench, [['roll', 'x'.repeat(1000)]], {}, epoch);
const pairsOf = async (bench: Bench) =>
  (await bench.records()).flatMap(({ key, value }) => (key === 'roll' ? [] : `${key}=${value}`));

function table(records: readonly ReadRecord[]): Map<string | null, ReadRecord> {
  const latest = new Map(records.map((record) => [record.key, record]));
  return new Map([...latest].filter(([, { value }]) => value !== null));
}

test.each([...Array(60).keys()])(
  'the latest record of every key survives crashes at any step, seed %i',
  async (seed) => {
    const bench = compacted(seed, { 'delete.retention.ms': 1500 });
    const { dice } = bench;
    bench.options.cleanerMapBytes = dice.pick([200, 1 << 20]);
    await bench.open();
    const written: ReadRecord[] = [];
    for (let epoch = 0; epoch < 8; epoch++) {
      for (let count = dice.int(0, 25); count > 0; count--) {
        const pair = (): [string, string | null] => [
          `k${dice.int(0, 25)}`,
          dice.chance(0.2) ? null : `${dice.random()}`,
        ];
        written.push(
          ...write(
            bench,
            Array.from({ length: dice.int(1, 4) }, pair),
            { compression: dice.pick(COMPRESSIONS) },
            epoch,
          ),
        );
      }
      await bench.done(bench.log.flush());
      await bench.scheduler.run(950 + dice.spread(20, 400));
      await bench.restart(dice.pick(['power cut', 'power cut', 'crash', 'clean'] as const));
      bench.log.raiseHighWatermark(bench.log.endOffset);
      const kept = await bench.records();
      expect([bench.log.endOffset, bench.log.lacksFirstSegments]).toEqual([written.length, false]);
      expect(table(kept)).toEqual(table(written));
      for (const record of kept) expect(record).toEqual(written[record.offset]);
      for (const { offset, leaderEpoch } of written) expect(bench.log.epochAt(offset)).toBe(leaderEpoch);
    }
    written.push(...roll(bench, 9));
    await bench.scheduler.run(120_000);
    expect(await bench.records()).toEqual([...table(written).values()].sort((a, b) => a.offset - b.offset));
    expect(bench.files('.draft').concat(bench.files('.damaged'), bench.failures)).toEqual([]);
  },
);

test('a tombstone stays for delete.retention.ms after its key was compacted', async () => {
  const bench = await compacted().open();
  write(bench, [
    ['a', '1'],
    ['b', '1'],
    ['a', null],
  ]);
  roll(bench);
  await bench.scheduler.run(59_000);
  expect(await pairsOf(bench)).toEqual(['b=1', 'a=null']);
  await bench.restart('clean');
  await bench.scheduler.run(5000);
  expect(await pairsOf(bench)).toEqual(['b=1']);
});

test('a record that is not committed supersedes nothing', async () => {
  const bench = await compacted().open();
  write(bench, [['a', 'committed']]);
  roll(bench);
  bench.log.appendAsLeader(buildBatch({ records: [{ key: 'a', value: 'in doubt' }] }), 0);
  bench.log.appendAsLeader(buildBatch({ records: [{ key: 'roll', value: 'x'.repeat(1000) }] }), 0);
  await bench.scheduler.run(5000);
  expect(await pairsOf(bench)).toEqual(['a=committed', 'a=in doubt']);
});

test('the lag settings hold compaction back, and force it on an idle log', async () => {
  const bench = await compacted(0, { 'min.compaction.lag.ms': 20_000, 'max.compaction.lag.ms': 5000 }).open();
  write(bench, [
    ['a', '1'],
    ['a', '2'],
  ]);
  await bench.scheduler.run(19_000);
  expect(await pairsOf(bench)).toEqual(['a=1', 'a=2']);
  await bench.scheduler.run(4000);
  expect(await pairsOf(bench)).toEqual(['a=2']);
});

test('a record without a timestamp is as old as its append, also after a restart', async () => {
  const bench = await compacted(0, { 'min.compaction.lag.ms': 20_000, 'max.compaction.lag.ms': 5000 }).open();
  const records = ['1', '2'].map((value) => ({ key: 'a', value }));
  expect(bench.log.appendAsLeader(buildBatch({ records }), 0).ok).toBe(true);
  bench.log.raiseHighWatermark(bench.log.endOffset);
  await bench.scheduler.run(9000);
  await bench.restart('clean');
  bench.log.raiseHighWatermark(bench.log.endOffset);
  await bench.scheduler.run(9000);
  expect(await pairsOf(bench)).toEqual(['a=1', 'a=2']);
  await bench.scheduler.run(5000);
  expect(await pairsOf(bench)).toEqual(['a=2']);
});

test('a follower that stopped inside a compacted stretch catches up, and learns each producer', async () => {
  const bench = await compacted().open();
  const follower = bench.store.openOrCreate({ ...ID, partition: 1 }, { ...bench.config, 'cleanup.policy': [] });
  const copy = async () => {
    const bytes = await bench.read(follower.endOffset, { everyBatch: true });
    expect(follower.appendAsFollower(bytes as Buffer, 0).ok).toBe(true);
  };
  write(bench, [['a', '1']]);
  await copy();
  write(bench, [['a', '2']]);
  write(bench, [['a', '3']], { producerId: 5 });
  write(bench, [['a', '4']]);
  roll(bench);
  await bench.scheduler.run(5000);
  while (follower.endOffset < bench.log.endOffset) await copy();
  expect((await bench.records(follower)).slice(0, 2).map(({ offset, value }) => [offset, value])).toEqual([
    [0, '1'],
    [3, '4'],
  ]);
  expect([...follower.producers()].map(({ id }) => id)).toEqual([5]);
});

test("a client's read starts with records, however many empty batches lie before them", async () => {
  const bench = await compacted().open();
  for (const epoch of [0, 1, 2]) write(bench, [['a', 'old']], { producerId: epoch }, epoch);
  for (const epoch of [3, 4]) write(bench, [['a', 'old']], {}, epoch);
  write(bench, [['a', 'x'.repeat(2000)]], {}, 4);
  roll(bench, 4);
  await bench.scheduler.run(5000);
  await bench.restart('clean');
  for (const maxBytes of [1, 200, 1 << 20])
    expect(recordsOf((await bench.read(0, { maxBytes })) as Buffer)[0].offset).toBe(5);
});
