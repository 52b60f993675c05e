import { expect, test } from 'vitest';
import { Pace } from '../../../broker/log/pace.ts';
import { CatchUp } from '../../../broker/replication/catch-up.ts';
import type { ReplicationContext } from '../../../broker/replication/context.ts';
import { Scheduler, SimulatedProcess } from '../../world/scheduler.ts';

function paceAt(bytesPerSecond: number, percent = 25) {
  const scheduler = new Scheduler();
  const clock = new SimulatedProcess(scheduler, 'machine');
  const pace = new Pace(clock, percent);
  pace.noteWritten(bytesPerSecond);
  const passSecond = () => scheduler.run(1000).then(() => pace.tick());
  return { scheduler, clock, pace, passSecond };
}

test('beside a trickle of writes, work takes its share of the time, and half of it if nobody waits', () => {
  const { pace } = paceAt(100);
  expect([pace.restMsAfter(2, 1e6), pace.restMsAfter(2, 1e6, false)]).toEqual([6, 14]);
});

test('work rests no longer than lets it go three times as fast as the writes', () => {
  expect(paceAt(100e6).pace.restMsAfter(2, 1.5e6)).toBe(3);
  expect(paceAt(500e6).pace.restMsAfter(2, 1.5e6)).toBe(0);
  expect(paceAt(100e6).pace.neededBytesIn(10)).toBe(3e6);
});

test('there is no rest at 100 percent, or once the writes have ended', async () => {
  expect(paceAt(100, 100).pace.restMsAfter(2, 1e6, false)).toBe(0);
  const { pace, passSecond } = paceAt(100);
  await passSecond();
  expect(pace.restMsAfter(2, 1e6)).toBe(6);
  await passSecond();
  expect(pace.restMsAfter(2, 1e6)).toBe(0);
});

test("a follower's steps grow until they outrun the writes, though each waits long for the leader's disk", async () => {
  const { scheduler, clock, pace } = paceAt(60e6);
  const context = { pace, host: { clock }, config: { 'replica.fetch.max.bytes': 1 << 20 } };
  const catchUp = new CatchUp(context as unknown as ReplicationContext, () => {});
  let sentBytes = 0;
  while (scheduler.nowMs < 500) {
    while (catchUp.stepBytes === 0) await scheduler.run(0.1);
    await scheduler.run(10);
    sentBytes += catchUp.stepBytes;
    catchUp.noteSent(catchUp.stepBytes);
    await scheduler.run(1);
    catchUp.onTurn(1);
  }
  expect(sentBytes / (scheduler.nowMs / 1000)).toBeGreaterThan(2.5 * 60e6);
});
