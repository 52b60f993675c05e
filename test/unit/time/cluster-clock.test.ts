import { beforeEach, expect, test } from 'vitest';
import { agree, UNKNOWN } from '../../../broker/time/agree.ts';
import { ClusterClock, TICK_MS } from '../../../broker/time/cluster-clock.ts';
import { Dice } from '../../world/dice.ts';
import { Scheduler, SimulatedProcess } from '../../world/scheduler.ts';

const DAY_MS = 86_400_000;

let scheduler: Scheduler;
let errorMs: number;
let clock: ClusterClock;

beforeEach(() => {
  scheduler = new Scheduler();
  errorMs = 0;
  clock = new ClusterClock(new SimulatedProcess(scheduler, 'machine', () => errorMs));
});

/** One round with other clocks that are off by this much. */
function compare(...errorsMs: number[]): void {
  scheduler.nowMs += TICK_MS;
  const { nowMs } = scheduler;
  clock.compare(
    errorsMs.map((each) => ({ report: { clockMs: scheduler.wallMs + each }, askedAtMs: nowMs, answeredAtMs: nowMs })),
  );
}

test('the true time stays within the bounds, whatever one clock shows and whoever answers', () => {
  const dice = new Dice(1);
  for (let run = 0; run < 500; run++) {
    let known = UNKNOWN;
    for (let round = 0; round < 10; round++) {
      const clocksMs = dice.shuffled([dice.int(-DAY_MS, DAY_MS), 0, 0, 0, 0]).slice(0, dice.int(1, 5));
      known = agree(clocksMs, known);
      expect([known.earliestMs <= 0, known.latestMs >= 0]).toEqual([true, true]);
      if (clocksMs.length > 2) expect(known).toEqual({ earliestMs: 0, latestMs: 0 });
    }
  }
});

test('nothing has an age until the clock has been compared', () => {
  expect(clock.ageMs(0)).toBe(-Infinity);
  expect(clock.skewMs).toBeUndefined();
  compare(0);
  compare(0);
  expect(clock.ageMs(scheduler.wallMs - 5)).toBe(5);
  expect(clock.skewMs).toBe(0);
});

test('ages follow a step forward only once two comparisons have seen it', () => {
  compare(0, 0);
  compare(0, 0);
  compare(DAY_MS, DAY_MS);
  expect(clock.ageMs(scheduler.wallMs)).toBe(0);
  compare(DAY_MS, DAY_MS);
  expect(clock.ageMs(scheduler.wallMs)).toBe(DAY_MS);
});

test('a jump of the monotonic clock ages nothing until others confirm it', () => {
  compare(0, 0);
  compare(0, 0);
  const stampMs = clock.wallMs();
  scheduler.nowMs += DAY_MS;
  expect(clock.ageMs(stampMs)).toBe(2 * TICK_MS);
  clock.tick();
  expect(clock.ageMs(stampMs)).toBe(2 * TICK_MS);
  compare(0, 0);
  compare(0, 0);
  expect(clock.ageMs(stampMs)).toBe(DAY_MS + 2 * TICK_MS);
});

test('a stamp by an unchecked clock that was behind gets its true age', () => {
  errorMs = -DAY_MS;
  const stampMs = clock.wallMs();
  compare(0, 0);
  compare(0, 0);
  expect(clock.ageMs(stampMs)).toBe(2 * TICK_MS);
  expect(clock.ageMs(stampMs - 1)).toBe(DAY_MS + 2 * TICK_MS + 1);
});

test('a kept time that is ahead of the clock gives way to what the others say', () => {
  clock.resume({ passedMs: scheduler.wallMs + DAY_MS, earlySpans: [] });
  for (let round = 0; round < 3; round++) {
    expect(clock.ageMs(scheduler.wallMs)).toBe(0);
    compare(0);
  }
  expect(clock.wallMs()).toBe(scheduler.wallMs);
});
