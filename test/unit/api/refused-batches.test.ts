import { expect, test } from 'vitest';
import { RefusedBatches, sequencedOf } from '../../../broker/api/produce/refused-batches.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { batchOf } from '../../support/batches.ts';
import { SimulatedProcess } from '../../world/scheduler.ts';
import { Bench } from '../log/bench.ts';

const { NONE, NOT_ENOUGH_REPLICAS, OUT_OF_ORDER_SEQUENCE_NUMBER } = ErrorCode;

/** A real log behind the memory of refusals. Each batch has two records. */
async function leader() {
  const { log, scheduler } = await new Bench().open();
  const refused = new RefusedBatches(new SimulatedProcess(scheduler, 'broker'));
  const batchAt = (baseSequence: number, more = {}) => batchOf(['a', 'b'], { producerId: 1, baseSequence, ...more });
  const targetOf = (batch: Buffer) => ({ topic: 't', index: 0, sequenced: sequencedOf(batch) });
  return {
    scheduler,
    refuse: (sequence: number, errorCode: number, more = {}) =>
      refused.noteRefused(targetOf(batchAt(sequence, more)), errorCode),
    send(sequence: number, more = {}): number {
      const batch = batchAt(sequence, more);
      const outcome = refused.check(targetOf(batch), log) ?? log.appendAsLeader(batch, 0);
      if (outcome.ok) refused.noteAppended(targetOf(batch));
      return outcome.ok ? NONE : outcome.errorCode;
    },
  };
}

test.each([
  'CORRUPT_MESSAGE',
  'UNKNOWN_TOPIC_OR_PARTITION',
  'UNKNOWN_TOPIC_ID',
  'NOT_LEADER_OR_FOLLOWER',
  'REQUEST_TIMED_OUT',
  'NOT_ENOUGH_REPLICAS',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'KAFKA_STORAGE_ERROR',
] as const)('behind %s, a batch gets a retriable error', async (name) => {
  const { refuse, send } = await leader();
  // The log does not know the producer at first, and the third batch is the one at which sequences wrap around.
  for (const first of [2 ** 31 - 10, 2 ** 31 - 6, 2 ** 31 - 2, 2]) {
    const second = (first + 2) % 2 ** 31;
    refuse(first, ErrorCode[name]);
    expect([send(second), send(first), send(second)]).toEqual([NOT_ENOUGH_REPLICAS, NONE, NONE]);
  }
  const producerEpoch = 1;
  refuse(0, ErrorCode[name], { producerEpoch });
  expect([2, 0, 2].map((sequence) => send(sequence, { producerEpoch }))).toEqual([NOT_ENOUGH_REPLICAS, NONE, NONE]);
});

test('a batch is out of order once the one before it is refused for good, or has stayed away for a minute', async () => {
  const { refuse, send, scheduler } = await leader();
  send(0);
  refuse(2, NOT_ENOUGH_REPLICAS);
  refuse(2, ErrorCode.MESSAGE_TOO_LARGE);
  expect(send(4)).toBe(OUT_OF_ORDER_SEQUENCE_NUMBER);
  refuse(2, NOT_ENOUGH_REPLICAS);
  await scheduler.run(59_000);
  expect([send(0), send(4)]).toEqual([NONE, NOT_ENOUGH_REPLICAS]);
  await scheduler.run(2000);
  expect(send(4)).toBe(OUT_OF_ORDER_SEQUENCE_NUMBER);
});

test('only the latest 100,000 producers are remembered', async () => {
  const { refuse, send } = await leader();
  for (const producerId of [1, 2]) send(0, { producerId });
  for (let producerId = 1; producerId <= 100_001; producerId++) refuse(2, NOT_ENOUGH_REPLICAS, { producerId });
  expect([1, 2].map((producerId) => send(4, { producerId }))).toEqual([
    OUT_OF_ORDER_SEQUENCE_NUMBER,
    NOT_ENOUGH_REPLICAS,
  ]);
});
