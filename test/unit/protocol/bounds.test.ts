import { expect, test } from 'vitest';
import { TurnBudget } from '../../../broker/api/turn-budget.ts';
import { decodeRequest, encodeRequest } from '../../../broker/protocol/frames.ts';
import { ElectLeaders } from '../../../broker/protocol/messages/elect-leaders.ts';
import { validateBatch } from '../../../broker/protocol/records/validate-batch.ts';
import { Scheduler, SimulatedProcess } from '../../sim/world/scheduler.ts';
import { batchOf } from '../../support/batches.ts';

test('a request may name every partition of the largest cluster, and not many more', () => {
  const decode = (count: number) => {
    const body = { topicPartitions: [{ topic: 't', partitions: Array(count).fill(0) }] };
    const parts = encodeRequest(ElectLeaders, { version: 2, correlationId: 1, clientId: '' }, body);
    return decodeRequest(ElectLeaders, Buffer.concat(parts as Buffer[])).body.topicPartitions?.[0].partitions.length;
  };
  expect(decode(200_000)).toBe(200_000);
  expect(() => decode(300_000)).toThrow('too many array elements');
});

test('only so much is decompressed in one turn of the loop', async () => {
  const scheduler = new Scheduler();
  const rules = { nowMs: 0, inlineBudget: new TurnBudget(new SimulatedProcess(scheduler, 'broker')) };
  const batch = batchOf(['x'.repeat(900_000)], { compression: 'zstd' });
  const outcomes = Array.from({ length: 30 }, () => validateBatch(batch, rules));
  expect(outcomes.findIndex((outcome) => outcome instanceof Promise)).toBe(19);
  expect((await Promise.all(outcomes)).every(({ ok }) => ok)).toBe(true);
  await scheduler.run(1);
  expect(validateBatch(batch, rules)).toMatchObject({ ok: true });
});
