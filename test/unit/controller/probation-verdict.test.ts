import { describe, expect, test } from 'vitest';
import type { Observation, Sickness } from '../../../broker/controller/probation/hearing.ts';
import {
  FIRST_HOLD_MS,
  HALF_LIFE_MS,
  hasFreshStart,
  isSpent,
  MAX_HOLD_MS,
  nextHold,
} from '../../../broker/controller/probation/holds.ts';
import { findSick } from '../../../broker/controller/probation/verdict.ts';
import type { Delays, HealthReport, Throughput } from '../../../broker/controller-api/health-report.ts';
import { DelayHistory } from '../../../broker/health/delay-history.ts';
import { LoopDelays } from '../../../broker/health/loop-delays.ts';
import { systemClock } from '../../../broker/host/clock.ts';
import { Scheduler } from '../../../broker/host/scheduler.ts';
import type { BrokerState } from '../../../broker/metadata/entities/brokers.ts';

/** A delay in every so many seconds, of which the last was `endedAgo` seconds ago. */
function delays(ms: number, { every = 1, seconds = 9, endedAgo = 0 } = {}): Delays {
  const history = new DelayHistory();
  const ages = Array.from({ length: Math.ceil(seconds / every) }, (_, index) => endedAgo + index * every);
  for (const age of ages.reverse()) history.note(ms, (1000 - age) * 1000);
  return history.summary(1000_000) ?? { longestMs: 0, repeatedMs: [], ongoingMs: [] };
}

/** Brokers that are not named report nothing amiss. */
function judge(reports: Record<number, HealthReport>, rest: Partial<Observation> & { size?: number } = {}): Sickness[] {
  const brokers = [...Array(rest.size ?? 3).keys()];
  const active = rest.active ?? brokers;
  const all = new Map(active.map((id) => [id, reports[id] ?? {}]));
  return findSick({ reports: all, brokers, active, onProbation: new Map(), controllerId: 0, ...rest });
}

const blamed = (...args: Parameters<typeof judge>) =>
  judge(...args).map(({ brokerId, reason }) => `${brokerId} ${reason}`);
const waitingFor = (ids: number[], waited: Delays) => ({ waits: Object.fromEntries(ids.map((id) => [id, waited])) });
const bothWaitFor2 = (waited: Delays) => ({ 0: waitingFor([2], waited), 1: waitingFor([2], waited) });
const twoOnProbation = (reason: string) => ({ onProbation: new Map([[2, { reason }]]) });

describe('a slow broker', () => {
  const stalls = delays(800);

  test('is blamed, and not the followers that it sees as slow', () => {
    expect(judge({ ...bothWaitFor2(stalls), 2: { loop: delays(760), ...waitingFor([0, 1], stalls) } })).toEqual([
      {
        brokerId: 2,
        reason: 'slow_loop',
        witnesses: 3,
        evidence:
          'Brokers 0 and 1 waited 800ms or more for it at least 3 times in 30s, and under 12ms for others. Its own loop ran 760ms late.',
      },
    ]);
  });

  test('needs two witnesses, of which it may be one', () => {
    expect(blamed({ 0: waitingFor([2], stalls) })).toEqual([]);
    expect(blamed({ 2: { loop: stalls } })).toEqual([]);
    expect(blamed({ 0: waitingFor([2], stalls), 2: { loop: stalls } })).toEqual(['2 slow_loop']);
  });

  test('needs both the absolute and the relative threshold', () => {
    expect(blamed(bothWaitFor2(delays(45)))).toEqual([]);
    expect(blamed(bothWaitFor2(delays(55)))).toEqual(['2 slow_link']);
    const against = (usualMs: number) =>
      blamed({
        0: { waits: { 1: delays(usualMs), 2: delays(120) } },
        1: { waits: { 0: delays(usualMs), 2: delays(120) } },
      });
    expect([against(35), against(25)]).toEqual([[], ['2 slow_link']]);
  });

  test.each([
    ['one long freeze', delays(8000, { seconds: 1 })],
    ['a bad five seconds', delays(900, { seconds: 5 })],
    ['two pauses of a second', delays(1000, { every: 8, seconds: 9 })],
    ['what has ended', delays(900, { endedAgo: 3 })],
  ])('is not blamed for %s', (_, waited) => {
    expect(blamed({ ...bothWaitFor2(waited), 2: { loop: waited } })).toEqual([]);
  });

  test('is blamed for rare stalls if they are long', () => {
    const rare = delays(1000, { every: 5, seconds: 11 });
    expect(blamed({ ...bothWaitFor2(rare), 2: { loop: rare } })).toEqual(['2 slow_loop']);
  });

  test('is not blamed if all are slow, or most', () => {
    const slow = (id: number) => ({
      loop: stalls,
      ...waitingFor(
        [0, 1, 2].filter((other) => other !== id),
        stalls,
      ),
    });
    expect(blamed({ 0: slow(0), 1: slow(1), 2: slow(2) })).toEqual([]);
    expect(blamed({ 0: waitingFor([1, 2], stalls), 1: slow(1), 2: slow(2) })).toEqual([]);
  });

  test('is not blamed for pauses of a shared machine, which only the busy links show', () => {
    const paused = { loop: stalls, ...waitingFor([2], stalls) };
    expect(blamed({ 0: paused, 1: paused, 2: { loop: stalls } })).toEqual([]);
  });

  test('is not blamed for pausing a little more often than the others', () => {
    const [thrice, once] = [delays(1000, { every: 5, seconds: 11 }), delays(1000, { seconds: 1 })];
    const other = { ...waitingFor([2], thrice), loop: once };
    expect(blamed({ 0: other, 1: other, 2: { loop: thrice } })).toEqual([]);
  });

  test('is blamed for its link, and not its loop, if that was late only twice', () => {
    expect(blamed({ ...bothWaitFor2(delays(100)), 2: { loop: delays(400, { every: 5 }) } })).toEqual(['2 slow_link']);
  });

  test('is not blamed on the word of the only other broker', () => {
    expect(blamed({ 0: waitingFor([2], stalls), 2: { loop: stalls } }, { active: [0, 2] })).toEqual([]);
  });

  test('may be one of two among five', () => {
    const well = waitingFor([3, 4], stalls);
    const reports = { 0: well, 1: well, 2: well, 3: { loop: stalls }, 4: { loop: stalls } };
    expect(blamed(reports, { size: 5 })).toEqual(['3 slow_loop', '4 slow_loop']);
  });
});

describe('a broker with much to do', () => {
  const load = (busyShare: number, tasksPerSecond: number) => ({ load: { busyShare, tasksPerSecond } });
  const withLoad = (ms: number, own: HealthReport, othersTasks: number) => {
    const other = { ...waitingFor([2], delays(ms)), ...load(0.2, othersTasks) };
    return blamed({ 0: other, 1: other, 2: { loop: delays(ms), ...own } });
  };

  test('is excused if it is saturated by more work than the others have, unless it stalls', () => {
    expect(withLoad(150, load(0.95, 9000), 3000)).toEqual([]);
    expect(withLoad(800, load(0.95, 9000), 3000)).toEqual(['2 slow_loop']);
  });

  test('is blamed if the same work saturates it alone, or if it has time to spare', () => {
    expect(withLoad(150, load(0.95, 3000), 3000)).toEqual(['2 slow_loop']);
    expect(withLoad(150, load(0.1, 9000), 3000)).toEqual(['2 slow_loop']);
  });

  test('is not excused if it is its disk that keeps it busy', () => {
    expect(withLoad(150, { ...load(0.95, 9000), probe: { writeMs: 20, syncMs: 0 } }, 3000)).toEqual(['2 slow_disk']);
  });

  /** Broker 2 has one long turn in every so many seconds, and the others wait it out. It has yet to tell of the last. */
  const withTurns = (ms: number, cpuMs: number, { every = 1, seconds = 9, collectionMs = 0 } = {}) => {
    const scheduler = new Scheduler(systemClock);
    const loop = new LoopDelays(scheduler, 1000);
    const logger = { debug() {}, info() {}, warn() {}, error() {} };
    for (let second = 0; second < seconds - 1; second++) {
      if (second % every === 0) scheduler.longTurns.note({ ms, cpuMs, collectionMs, msByWork: new Map() }, logger);
      loop.sample(1000 * second);
    }
    return blamed({ ...bothWaitFor2(delays(ms, { every, seconds })), 2: loop.report(1000 * (seconds - 1)) });
  };

  test.each([
    ['huge batches', 120, {}],
    ['garbage', 600, { every: 2, collectionMs: 550 }],
    ['two enormous requests', 2000, { every: 30, seconds: 31 }],
  ])('is excused for the turns that it spends on %s, but not if it was not running in them', (_, ms, options) => {
    expect(withTurns(ms, 0.9 * ms, options)).toEqual([]);
    expect(withTurns(ms, 0.2 * ms, options)).toHaveLength(1);
  });

  test('is blamed for stalls that are far longer than what it computes', () => {
    const own = { loop: delays(800), computingMs: [100, 100, 100, 100] };
    expect(blamed({ ...bothWaitFor2(delays(800)), 2: own })).toEqual(['2 slow_loop']);
  });

  test('is excused if it is saturated by few requests that cost much, but not if it lacks a processor for them', () => {
    const computing = (computingShare: number) => ({ load: { busyShare: 0.95, tasksPerSecond: 300, computingShare } });
    expect([withLoad(90, computing(0.9), 3000), withLoad(90, computing(0.2), 3000)]).toEqual([[], ['2 slow_loop']]);
  });

  test('is excused while it catches up, except on probation', () => {
    const leader = { ...waitingFor([2], delays(150)), catchingUp: [2] };
    expect(blamed({ 0: leader, 1: leader })).toEqual([]);
    expect(blamed({ 0: leader, 1: leader }, twoOnProbation('slow_link'))).toEqual(['2 slow_link']);
  });
});

describe('a broker whose own load saturates', () => {
  const doing = (figures: Partial<Throughput>) => ({
    perSecond: { clientBytes: 0, appendedBytes: 0, syncs: 0, ...figures },
  });

  test('its link is excused, unless it carries little or no more than the others, stalls, or its loop is late', () => {
    const carrying = (megabytes: number, ofOthers: number, ms = 150, own: HealthReport = {}) => {
      const other = { ...waitingFor([2], delays(ms)), ...doing({ clientBytes: ofOthers * 1e6 }) };
      const hot = { ...waitingFor([0, 1], delays(ms)), ...doing({ clientBytes: megabytes * 1e6 }), ...own };
      return blamed({ 0: other, 1: other, 2: hot }).join();
    };
    expect([carrying(100, 70), carrying(100, 0)]).toEqual(['', '']);
    expect([carrying(1, 0), carrying(100, 95), carrying(100, 0, 500)]).toEqual(Array(3).fill('2 slow_link'));
    expect(carrying(100, 0, 150, { loop: delays(150) })).toBe('2 slow_loop');
  });

  test('its syncs is excused if it completes more than the others that sync', () => {
    const syncing = (syncs: number, size = 3) => {
      const other = { syncs: delays(0), ...doing({ syncs: 300 }) };
      const own = { syncs: delays(900), probe: { writeMs: 0, syncMs: 80 }, ...doing({ syncs }) };
      return blamed({ 0: other, 1: other, 2: own }, { size }).join();
    };
    expect([syncing(800), syncing(300), syncing(300, 7)]).toEqual(['', '2 slow_disk', '2 slow_disk']);
  });

  test('its appends is excused if it appends more than the others', () => {
    const appending = (appendedBytes: number) => {
      const other = { ...waitingFor([2], delays(100)), ...doing({ appendedBytes: 50e6 }) };
      const own = { appends: delays(100), probe: { writeMs: 20, syncMs: 0 }, ...doing({ appendedBytes }) };
      return blamed({ 0: other, 1: other, 2: own }).join();
    };
    expect([appending(120e6), appending(50e6)]).toEqual(['', '2 slow_disk']);
  });
});

test('a call that hangs is blamed on its disk after 30 s, unless those of others hang too', () => {
  expect(blamed({ 2: { hungMs: 29_000 } })).toEqual([]);
  expect(blamed({ 2: { hungMs: 30_000 } })).toEqual(['2 slow_disk']);
  expect(blamed({ 0: { hungMs: 5000 }, 2: { hungMs: 30_000 } })).toEqual([]);
});

test('a history that nobody asks for, as in a cluster of two, does not grow', () => {
  const history = new DelayHistory();
  const sizes = [100, 200, 300].map((until) => {
    for (let second = until - 100; second < until; second++) history.note(second + 100, 1000 * second);
    // Asked about a time long past, it shows all that it still has.
    return history.onceShortMs(1000 * (until - 70));
  });
  expect(sizes).toEqual([undefined, undefined, undefined]);
});

describe('links', () => {
  const lossy = delays(250);

  test('a leader of all the traffic is blamed for them once another broker has seen a little of it', () => {
    const leader = waitingFor([0, 1], lossy);
    expect(blamed({ 2: leader })).toEqual([]);
    expect(blamed({ 2: leader, 0: waitingFor([2], delays(250, { every: 5, endedAgo: 3 })) })).toEqual(['2 slow_link']);
  });

  test('nobody is blamed for losing more packets than others who lose some', () => {
    const once = delays(210, { seconds: 1, endedAgo: 8 });
    const reports = { 0: { waits: { 1: once, 2: lossy } }, 1: waitingFor([2], lossy) };
    expect([blamed(reports), blamed(reports, { active: [0, 1] })]).toEqual([[], []]);
    expect(blamed({ ...reports, 1: { ...reports[1], loop: delays(150, { seconds: 1 }) } })).toEqual(['2 slow_link']);
    expect(blamed({ 0: waitingFor([1], once), 1: waitingFor([2], lossy), 2: waitingFor([1], lossy) })).toEqual([]);
  });

  test('one bad link costs one of its ends, and not the controller', () => {
    const reports = { 1: waitingFor([2], lossy), 2: waitingFor([1], lossy) };
    expect(blamed(reports)).toEqual(['2 slow_link']);
    expect(blamed(reports, { controllerId: 2 })).toEqual(['1 slow_link']);
    expect(blamed(reports, { size: 5, ...twoOnProbation('slow_link') })).toEqual(['2 slow_link']);
  });
});

describe('a disk that syncs slowly', () => {
  const prompt = { syncs: delays(0) };
  const probe = { writeMs: 0, syncMs: 80 };

  test('is blamed if the probe agrees, and the other disks are faster', () => {
    const own = { syncs: delays(160), probe };
    expect(blamed({ 0: prompt, 2: own })).toEqual(['2 slow_disk']);
    expect(blamed({ 0: prompt, 2: { ...own, probe: { writeMs: 0, syncMs: 2 } } })).toEqual([]);
    expect(blamed({ 0: { syncs: delays(60) }, 2: own })).toEqual([]);
    expect(blamed({ 2: own })).toEqual([]);
  });

  test('has not recovered while its probe is slower than the others', () => {
    expect(blamed({ 2: { probe } }, twoOnProbation('slow_disk'))).toEqual(['2 slow_disk']);
    expect(blamed({ 0: { probe }, 1: { probe }, 2: { probe } }, twoOnProbation('slow_disk'))).toEqual([]);
  });
});

test('appends are blamed well below the floor of a round trip, if the probe agrees and the others are faster', () => {
  const own = { appends: delays(20), probe: { writeMs: 20, syncMs: 0 } };
  expect(blamed({ 2: own })).toEqual(['2 slow_disk']);
  expect(blamed({ 2: { ...own, probe: { writeMs: 0, syncMs: 0 } } })).toEqual([]);
  expect(blamed({ 0: { appends: delays(15) }, 2: own })).toEqual([]);
});

describe('flapping', () => {
  const lost = (counts: Record<number, number>, lastAgoMs = 100) => {
    const losses = Object.fromEntries(Object.entries(counts).map(([id, count]) => [id, { count, lastAgoMs }]));
    return blamed({ 0: { losses }, 1: { losses } }, { active: [0, 1] });
  };

  test('is a second freeze, also while the broker is fenced', () => {
    expect(blamed(bothWaitFor2(delays(2000, { every: 30, seconds: 31 })), { active: [0, 1] })).toEqual(['2 flapping']);
  });

  test('is no third timeout where the others lose packets too', () => {
    const losses = { 2: { count: 3, lastAgoMs: 100 } };
    expect(blamed({ 0: { losses, ...waitingFor([1], delays(250)) }, 1: { losses } }, { active: [0, 1] })).toEqual([]);
  });

  test('is a third crash, unless it is long past or others crash too', () => {
    expect([lost({ 2: 2 }), lost({ 2: 3 })]).toEqual([[], ['2 flapping']]);
    expect([lost({ 2: 3 }, 30_000), lost({ 1: 1, 2: 3 })]).toEqual([[], []]);
  });
});

describe('a hold', () => {
  const broker = { node: 'a', incarnation: 'first' } as BrokerState;
  const slow = { reason: 'slow_loop' } as Sickness;
  const after = (holdMs: number, sinceMs: number, on = broker) =>
    nextHold({ holdMs, node: 'a', endedMs: 0 }, on, slow, sinceMs).holdMs;

  test('doubles with each relapse, up to a bound, and decays', () => {
    expect(nextHold(undefined, broker, slow, 0).holdMs).toBe(FIRST_HOLD_MS);
    expect([after(80_000, 0), after(MAX_HOLD_MS, 0)]).toEqual([160_000, MAX_HOLD_MS]);
    expect([1, 2, 9].map((lives) => after(80_000, lives * HALF_LIFE_MS))).toEqual([80_000, 40_000, FIRST_HOLD_MS]);
    expect([2, 3].map((lives) => isSpent({ holdMs: 80_000, endedMs: 0 }, lives * HALF_LIFE_MS))).toEqual([false, true]);
  });

  test('is not lengthened by a clock that went back, nor by what happened on another machine', () => {
    expect(after(80_000, -HALF_LIFE_MS)).toBe(160_000);
    expect(after(80_000, 0, { ...broker, node: 'b' })).toBe(FIRST_HOLD_MS);
  });

  test('is shortened by a restart, but for a crash loop only by a move', () => {
    const [restarted, moved] = [
      { ...broker, incarnation: 'second' },
      { ...broker, incarnation: 'second', node: 'b' },
    ];
    const freshStarts = (sickness: Sickness) =>
      [broker, restarted, moved].map((now) => hasFreshStart(nextHold(undefined, broker, sickness, 0), now));
    expect(freshStarts(slow)).toEqual([false, true, true]);
    expect(freshStarts({ ...slow, isCrashLoop: true })).toEqual([false, false, true]);
  });
});
