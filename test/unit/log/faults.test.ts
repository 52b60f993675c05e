import { expect, test } from 'vitest';
import type { ReadyRead } from '../../../broker/log/log.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { batchOf } from '../../support/batches.ts';
import { Bench, FOLDER, ID } from './bench.ts';

const RECORD = { key: null, value: 'x', timestampMs: 1 };
const LIMITS = { endOffset: Infinity, maxBytes: 1 << 20, atLeastOneBatch: true };
const offsetsOf = async (bench: Bench) => (await bench.records()).map(({ offset }) => offset);
const upTo = (end: number, from = 0) => [...Array(end).keys()].slice(from);

async function filled(count = 40): Promise<Bench> {
  const bench = await new Bench().open();
  bench.fill(count);
  return bench;
}

test('a stop is clean once, and only while every log is as it was left', async () => {
  const bench = await filled();
  await bench.restart('clean');
  expect(bench.store.cleanShutdownEpoch).toBe(7);
  await bench.restart('power cut');
  expect(bench.store.cleanShutdownEpoch).toBeUndefined();
  for (const lose of [() => bench.files('.log')[0], () => bench.files('.log').at(-1), () => FOLDER]) {
    await bench.mend();
    await bench.restart('clean', () => bench.done(bench.disk.remove(lose() as string)));
    expect(bench.store.cleanShutdownEpoch).toBeUndefined();
  }
});

test('the scrubber finds damage that nobody reads', async () => {
  const bench = await filled();
  bench.options.scrubBytesPerSecond = 1 << 20;
  await bench.restart('clean', () => {
    for (const path of bench.files('.log').slice(1, 3)) bench.disk.corrupt(path, 100);
  });
  await bench.scheduler.run(3000);
  expect(bench.log.damagedRanges).toEqual([
    { firstOffset: 14, nextOffset: 15 },
    { firstOffset: 27, nextOffset: 28 },
  ]);
});

test.each(['.index', '.timeindex'])('a missing or damaged %s is rebuilt', async (suffix) => {
  const bench = await filled();
  await bench.restart('clean', async () => {
    const [first, second] = bench.files(suffix);
    bench.disk.corrupt(first, 3);
    await bench.done(bench.disk.remove(second));
  });
  expect(bench.store.cleanShutdownEpoch).toBe(7);
  for (const offset of upTo(40)) expect((await bench.read(offset))?.readInt32BE(4)).toBe(offset);
});

test('a full volume refuses appends, goes on with retention, and recovers alone', async () => {
  const bench = await filled();
  bench.disk.capacityBytes = bench.disk.usedBytes + 30;
  expect(bench.log.appendAsLeader(batchOf(['x']), 0)).toMatchObject({ errorCode: ErrorCode.KAFKA_STORAGE_ERROR });
  expect(bench.store.hasSpace).toBe(false);
  bench.log.configure({ ...bench.config, 'retention.bytes': 100 });
  await bench.scheduler.run(5000);
  bench.fill(1);
  const { startOffset } = bench.log;
  expect(startOffset).toBeGreaterThan(0);
  await bench.restart('crash');
  expect([bench.log.lacksFirstSegments, bench.failures]).toEqual([false, []]);
  expect(await offsetsOf(bench)).toEqual(upTo(41, startOffset));
});

test.each([
  { waitMs: 5000, isDeleted: false },
  { waitMs: 400_000, isDeleted: true },
])(
  'a producer goes on after a crash, when for $waitMs ms a full volume had no room for a checkpoint',
  async ({ waitMs, isDeleted }) => {
    const bench = await new Bench().open();
    const write = (baseSequence: number) =>
      bench.log.appendAsLeader(buildBatch({ records: [RECORD], producerId: 5, baseSequence }), 0);
    write(0);
    bench.fill(1);
    await bench.done(bench.log.checkpoint());
    write(1);
    bench.fill(40);
    bench.disk.capacityBytes = 0;
    bench.log.configure({ ...bench.config, 'retention.bytes': 100 });
    await bench.scheduler.run(waitMs);
    await bench.restart('crash', () => {
      bench.disk.capacityBytes = Infinity;
    });
    expect(bench.log.localStartOffset > 2).toBe(isDeleted);
    if (!isDeleted) expect(write(1)).toMatchObject({ value: { baseOffset: 2 } });
    expect(write(2).ok).toBe(true);
  },
);

test('after a failed sync, reopening writes the pages again', async () => {
  const bench = await filled(5);
  bench.disk.failing.sync = true;
  await bench.done(bench.log.flush());
  expect([bench.log.failed, bench.log.flushedOffset]).toEqual([true, 0]);
  expect(await bench.done(bench.store.reopen(bench.log))).toBeUndefined();
  bench.disk.failing.sync = false;
  expect((await bench.done(bench.store.reopen(bench.log)))?.flushedOffset).toBe(5);
  await bench.restart('power cut');
  expect(await offsetsOf(bench)).toEqual(upTo(5));
});

test('a truncation revokes the slices that it would change, and no others', async () => {
  const { log } = await filled(10);
  const [kept, cut] = [log.read(0, { ...LIMITS, endOffset: 5 }), log.read(4, LIMITS)] as ReadyRead[];
  void log.truncateTo(5);
  expect([kept.slice.revoked, cut.slice.revoked]).toEqual([false, true]);
  expect(log.appendAsLeader(batchOf(['x']), 1).ok).toBe(false);
});

test('retention stays below the high watermark, and an emptied log keeps its place', async () => {
  const bench = await new Bench(0, { 'retention.ms': 5000 }).open();
  bench.fill(20, 3);
  for (const _ of upTo(20)) bench.log.appendAsLeader(batchOf(['late'], { timestampMs: 1 }), 3);
  await bench.scheduler.run(10_000);
  expect(bench.log.startOffset).toBe(13);
  bench.log.raiseHighWatermark(40);
  await bench.scheduler.run(10_000);
  await bench.restart('power cut');
  expect(bench.log).toMatchObject({
    startOffset: 40,
    endOffset: 40,
    lastEpoch: 3,
    sizeBytes: 0,
    lacksFirstSegments: false,
  });
  expect(bench.files('.log')).toEqual([`${FOLDER}/00000000000000000040.log`]);
});

test.each(['clean', 'crash'] as const)('a log that lies idle after a %s restart keeps its checkpoint', async (how) => {
  const bench = await filled();
  bench.log.advanceStartOffset(30);
  await bench.done(bench.log.checkpoint());
  await bench.restart(how);
  await bench.scheduler.run(120_000);
  await bench.restart(how);
  const { startOffset, highWatermark, endOffset, lacksFirstSegments } = bench.log;
  expect([startOffset, highWatermark, endOffset, lacksFirstSegments]).toEqual([30, 40, 40, false]);
});

test("another topic's log under the same name is kept, and taken back", async () => {
  const bench = await filled(3);
  const other = { ...ID, topicId: 'BBBBBBBBBBBBBBBBBBBBBQ' };
  bench.log = bench.store.openOrCreate(other, bench.config);
  bench.fill(1);
  await bench.restart('clean');
  expect(await offsetsOf(bench)).toEqual(upTo(3));
  expect(await bench.done(bench.store.delete(other.topicId, 0))).toBe(true);
  await bench.scheduler.run(100);
  expect(bench.disk.list('/logs').map(({ name }) => name)).toEqual(['.boot', 'orders-0']);
});

test('a log that is deleted just before it makes its first file leaves no folder under its name', async () => {
  for (const ticks of upTo(12)) {
    const bench = await new Bench().open();
    void bench.log.resetTo(5);
    for (const _ of upTo(ticks)) await undefined;
    await bench.done(bench.store.delete(ID.topicId, ID.partition));
    await bench.scheduler.run(100);
    expect(bench.disk.list('/logs').map(({ name }) => name)).not.toContain('orders-0');
  }
});

test('files that are not logs are left alone, and open files stay bounded', async () => {
  const bench = await filled(1);
  bench.disk.makeDirectory('/logs/lost+found');
  bench.disk.makeDirectory('/logs/backup-1');
  for (const partition of upTo(50, 1)) {
    bench.store.openOrCreate({ ...ID, partition }, bench.config).appendAsLeader(batchOf(['x']), 0);
  }
  expect(bench.disk.openFiles).toBe(8);
  await bench.restart('clean');
  expect([[...bench.store.logs()].length, bench.store.cleanShutdownEpoch]).toEqual([50, 7]);
  expect(bench.disk.list('/logs').map(({ name }) => name)).toEqual(expect.arrayContaining(['lost+found', 'backup-1']));
});

test('sequences are checked as Kafka checks them', async () => {
  const { log } = await new Bench().open();
  const codeOf = (producerEpoch: number, baseSequence: number, values = ['x']) => {
    const appended = log.appendAsLeader(batchOf(values, { producerId: 1, producerEpoch, baseSequence }), 0);
    return appended.ok ? appended.value.baseOffset : -appended.errorCode;
  };
  const [outOfOrder, oldEpoch] = [-ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, -ErrorCode.INVALID_PRODUCER_EPOCH];
  expect(upTo(6).map((sequence) => codeOf(1, sequence))).toEqual(upTo(6));
  expect([codeOf(1, 1), codeOf(1, 0), codeOf(1, 7), codeOf(1, 5, ['x', 'y'])]).toEqual([
    1,
    outOfOrder,
    outOfOrder,
    outOfOrder,
  ]);
  expect([codeOf(0, 6), codeOf(2, 6), codeOf(2, 0)]).toEqual([oldEpoch, outOfOrder, 6]);
});

test.each(upTo(60))('a log that is deleted during its repair leaves its successor alone, case %i', async (index) => {
  const [bench, afterMs] = [await filled(), index >> 1];
  await bench.restart('clean', () => bench.disk.corrupt(bench.files('.log')[1], 100));
  await bench.records();
  if (index % 2 === 0) bench.log.expectEpochsUpTo(-1);
  const repair = bench.log.failed
    ? bench.store.reopen(bench.log)
    : bench.log.repair(async ({ endOffset }) => ({ kind: 'lose', untilOffset: endOffset }));
  await bench.scheduler.run(afterMs);
  const deletion = bench.store.delete(ID.topicId, 0);
  const successor = { ...ID, topicId: 'BBBBBBBBBBBBBBBBBBBBBQ' };
  bench.log = bench.store.openOrCreate(successor, bench.config);
  bench.fill(2);
  await bench.done(Promise.all([repair, deletion, bench.log.flush()]));
  expect([...bench.files('.damaged'), ...bench.files('.draft')]).toEqual([]);
  await bench.restart('crash');
  expect(bench.store.get(successor.topicId, 0)?.endOffset).toBe(2);
});

test.each(upTo(40))(
  'retention on a full volume is not taken for a loss, by a power cut after %i ms',
  async (afterMs) => {
    const bench = await filled();
    await bench.done(bench.log.checkpoint());
    bench.disk.capacityBytes = 0;
    bench.log.advanceStartOffset(30);
    void bench.log.checkpoint();
    await bench.scheduler.run(afterMs / 2);
    await bench.restart('power cut', () => {
      bench.disk.capacityBytes = Infinity;
    });
    expect([bench.log.lacksFirstSegments, bench.log.failed]).toEqual([false, false]);
    expect([upTo(40), upTo(40, 26)]).toContainEqual(await offsetsOf(bench));
  },
);

test('a batch that was in flight to an earlier leader is recognised, however many came since', async () => {
  const { log } = await new Bench().open();
  const append = (baseSequence: number, epoch: number) =>
    log.appendAsLeader(batchOf(['x'], { producerId: 1, baseSequence }), epoch);
  for (const sequence of upTo(30)) append(sequence, Math.floor(sequence / 10));
  expect([5, 9, 15, 25].map((sequence) => append(sequence, 2))).toMatchObject(
    [5, 9, 15, 25].map((baseOffset) => ({ value: { baseOffset } })),
  );
  expect([append(24, 2).ok, log.endOffset]).toEqual([false, 30]);
});
