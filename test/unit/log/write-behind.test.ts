import { expect, test } from 'vitest';
import { readSealed } from '../../../broker/files/sealed-file.ts';
import type { Checkpoint } from '../../../broker/log/recovery/checkpoint.ts';
import { stampBatch } from '../../../broker/protocol/records/batch-header.ts';
import { batchOf } from '../../support/batches.ts';
import { Bench, FOLDER } from './bench.ts';

const STEP_BYTES = 600;
const LIMITS = { endOffset: Infinity, maxBytes: 1, atLeastOneBatch: true };

function withSteps(writeBehindBytes = STEP_BYTES): Promise<Bench> {
  const bench = new Bench();
  Object.assign(bench.options, { writeBehindBytes, cacheBytes: 1 << 20 });
  return bench.open();
}

async function copy(bench: Bench, count: number): Promise<void> {
  for (let index = 0; index < count; index++) {
    const batch = batchOf([`value ${bench.log.endOffset}`]);
    stampBatch(batch, bench.log.endOffset, 0);
    expect(bench.log.appendAsFollower(batch, 0).ok).toBe(true);
    await bench.scheduler.run(20);
  }
}

function isWarm({ log }: Bench, offset: number): boolean {
  const read = log.read(offset, LIMITS);
  if (read.kind === 'ready') read.slice.release();
  return read.kind === 'ready';
}

test.each([
  [STEP_BYTES, 7, 0],
  [STEP_BYTES, 9, 9],
  [0, 100, 0],
])('with steps of %i bytes, of %i records %i are synced unasked', async (stepBytes, written, synced) => {
  const bench = await withSteps(stepBytes);
  bench.fill(written);
  await bench.scheduler.run(500);
  expect(bench.log.flushedOffset).toBe(synced);
});

test('a sync that fails in the background fails the log', async () => {
  const bench = await withSteps();
  bench.disk.failing.sync = true;
  bench.fill(9);
  await bench.scheduler.run(500);
  expect([bench.log.failed, bench.log.flushedOffset]).toEqual([true, 0]);
});

test("a follower's copy leaves the cache but for its end, and can still be read", async () => {
  const bench = await withSteps();
  await copy(bench, 60);
  expect([59, 54, 40, 0].map((offset) => isWarm(bench, offset))).toEqual([true, true, false, false]);
  expect((await bench.records()).map(({ value }) => value)).toEqual([...Array(60).keys()].map((at) => `value ${at}`));
});

test("a leader's log stays in the cache, and so does a copy that consumers read", async () => {
  const [leader, follower] = [await withSteps(), await withSteps()];
  leader.fill(60);
  await leader.scheduler.run(500);
  await copy(follower, 1);
  await follower.read(0);
  await copy(follower, 59);
  expect([isWarm(leader, 0), isWarm(follower, 0)]).toEqual([true, true]);
});

test('a log that was idle for long is still checkpointed after its next change', async () => {
  const bench = await withSteps(0);
  const savedWatermark = () => readSealed<Checkpoint>(bench.disk, `${FOLDER}/log.checkpoint`)?.highWatermark;
  await copy(bench, 2);
  bench.log.raiseHighWatermark(1);
  await bench.scheduler.run(130_000);
  expect(savedWatermark()).toBe(1);
  bench.log.raiseHighWatermark(2);
  await bench.scheduler.run(2000);
  expect(savedWatermark()).toBe(2);
});
