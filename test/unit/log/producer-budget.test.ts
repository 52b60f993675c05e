import { expect, test } from 'vitest';
import type { Log } from '../../../broker/log/log.ts';
import { batchOf } from '../../support/batches.ts';
import { Bench, CONFIG, ID } from './bench.ts';

test("a flood of producer ids displaces its own partition's oldest, and no other's", async () => {
  const bench = new Bench();
  const forgotten: number[] = [];
  Object.assign(bench.options, { producerLimit: { max: 100, onForgotten: (count: number) => forgotten.push(count) } });
  await bench.open();
  const quiet = bench.store.openOrCreate({ ...ID, partition: 1 }, CONFIG);
  const write = (log: Log, producerId: number) =>
    expect(log.appendAsLeader(batchOf(['x'], { producerId, producerEpoch: 0, baseSequence: 0 }), 0).ok).toBe(true);
  const idsOf = (log: Log) => [...log.producers()].map(({ id }) => id);
  for (let id = 0; id < 10; id++) write(quiet, id);
  for (let id = 0; id < 500; id++) {
    write(bench.log, id);
    expect(idsOf(bench.log).length).toBeLessThanOrEqual(90);
  }
  expect(idsOf(quiet)).toHaveLength(10);
  expect(idsOf(bench.log).slice(-80)).toEqual(Array.from({ length: 80 }, (_, n) => 420 + n));
  expect(forgotten.reduce((sum, count) => sum + count) + idsOf(bench.log).length).toBe(500);
});
