import { expect, test } from 'vitest';
import { TurnBudget } from '../../../broker/api/produce/turn-budget.ts';
import { decodeRequest, encodeRequest } from '../../../broker/protocol/frames.ts';
import { ElectLeaders } from '../../../broker/protocol/messages/elect-leaders.ts';
import { compress, decompressOffLoop } from '../../../broker/protocol/records/compression.ts';
import { inTurn } from '../../../broker/protocol/records/off-loop.ts';
import { validateBatch } from '../../../broker/protocol/records/validate-batch.ts';
import { batchOf } from '../../support/batches.ts';
import { Scheduler, SimulatedProcess } from '../../world/scheduler.ts';

test('a request may name every partition of the largest cluster, and not many more', () => {
  const decode = (count: number) => {
    const body = { topicPartitions: [{ topic: 't', partitions: Array(count).fill(0) }] };
    const parts = encodeRequest(ElectLeaders, { version: 2, correlationId: 1, clientId: '' }, body);
    return decodeRequest(ElectLeaders, Buffer.concat(parts as Buffer[]), 250_000).body.topicPartitions?.[0].partitions
      .length;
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

test('senders take turns off the loop', async () => {
  const order: string[] = [];
  const [many, few] = [{ name: 'many' }, { name: 'few' }];
  const senders = [...Array(100).fill(many), few];
  await Promise.all(senders.map((sender) => inTurn(async () => order.push(sender.name), sender)));
  expect(order.indexOf('few')).toBe(3);
});

test.each(['gzip', 'zstd'] as const)('%s output that is counted before it is kept comes out whole', async (codec) => {
  const plain = Buffer.alloc(9_000_001, 'a pattern');
  const packed = compress(codec, plain);
  const whole = await decompressOffLoop(codec, packed, plain.length);
  expect(whole.ok && whole.value.equals(plain)).toBe(true);
  expect(await decompressOffLoop(codec, packed, plain.length - 1)).toMatchObject({
    limit: 'max.decompressed.batch.bytes',
  });
});
