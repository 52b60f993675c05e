import { expect, test, vi } from 'vitest';
import type { BrokerContext } from '../../../broker/parts.ts';
import { TIME } from '../../../broker/time/clock-watch.ts';
import type { ClusterClock } from '../../../broker/time/cluster-clock.ts';
import { LOG_DIRECTORY, type Machine } from '../../world/machine.ts';
import { World } from '../../world/world.ts';
import { Lifetimes } from './lifetimes.ts';
import { LONGEST_LIFE_MS, Mortals, SETTINGS, SHORT_LIVES } from './mortals.ts';

const EIGHT_DAYS_MS = 8 * 86_400_000;

let world: World;
let mortals: Mortals;
let lifetimes: Lifetimes;

/** All topics have one replica on each broker. From here on, nothing may be deleted early. */
async function start(brokers: number, prepare?: (machines: Machine[]) => void): Promise<Machine[]> {
  const settings = Object.assign({ ...SETTINGS, 'min.insync.replicas': '1' }, ...Object.values(SHORT_LIVES));
  world = new World({ seed: 1, brokers, settings });
  prepare?.(world.machines);
  await world.startAll();
  mortals = new Mortals(world);
  await mortals.createTopics(() => brokers);
  lifetimes = new Lifetimes(world);
  lifetimes.watch();
  await world.run(3000);
  return world.machines;
}

async function makeOneOfEach(): Promise<void> {
  const kinds = Object.values(mortals.kinds);
  const wanted = lifetimes.count + kinds.length;
  for (const make of kinds) world.watch(make().then((mortal) => lifetimes.add(mortal)));
  await world.until('a request is not answered', () => lifetimes.count === wanted);
}

async function expectAllToGoOnTime(among: 'all' | 'segments' = 'all'): Promise<void> {
  await world.run(LONGEST_LIFE_MS + 5000);
  expect(lifetimes.survivor(among)).toBeUndefined();
}

async function restart(machine: Machine): Promise<void> {
  machine.stop();
  await world.until('it does not stop', () => machine.isDown);
  machine.start();
  await world.until('it does not register', () => machine.broker?.registered === true);
}

const leader = () => world.machines[[...world.image.topics.values()][0].partitions[0].leader];
const skewsMs = () =>
  world.machines.map(({ broker }) => Math.round((broker?.clockSkewMs ?? Number.NaN) / 1000) * 1000 + 0);

test.each([EIGHT_DAYS_MS, -EIGHT_DAYS_MS])('one clock of three is off by %d ms from its start', async (errorMs) => {
  await start(3, ([first]) => {
    first.clockErrorMs = errorMs;
  });
  await makeOneOfEach();
  await expectAllToGoOnTime();
  expect(skewsMs()).toEqual([errorMs, 0, 0]);
});

test.each([EIGHT_DAYS_MS, -EIGHT_DAYS_MS])(
  'one clock of two steps by %d ms, and both restart in turn',
  async (errorMs) => {
    const [first, second] = await start(2);
    await makeOneOfEach();
    first.clockErrorMs = errorMs;
    for (const machine of [first, second]) {
      await restart(machine);
      await world.run(3000);
    }
    await makeOneOfEach();
    await expectAllToGoOnTime();
    expect(skewsMs()).toEqual([errorMs, 0]);
  },
);

test('a broker that recovers its logs with its clock ahead forgets their producers on time', async () => {
  const [first] = await start(3);
  await makeOneOfEach();
  first.crash();
  first.clockErrorMs = EIGHT_DAYS_MS;
  first.start();
  await expectAllToGoOnTime();
});

test.each([EIGHT_DAYS_MS, -EIGHT_DAYS_MS])('two clocks that were always %d ms apart fill no disk', async (errorMs) => {
  await start(2, ([first]) => {
    first.clockErrorMs = errorMs;
  });
  await makeOneOfEach();
  await expectAllToGoOnTime('segments');
});

test('each clock in turn is ahead', async () => {
  const machines = await start(3);
  await makeOneOfEach();
  for (let turn = 0; turn < 30; turn++) {
    for (const machine of machines) machine.clockErrorMs = machine.id === turn % 3 ? EIGHT_DAYS_MS : 0;
    await world.run(world.dice.spread(300, 3000));
  }
  await expectAllToGoOnTime();
});

test('the last broker that is up restarts with its clock ahead', async () => {
  const [last, ...others] = await start(3);
  await makeOneOfEach();
  for (const machine of others) machine.stop();
  await world.run(2000);
  last.clockErrorMs = EIGHT_DAYS_MS;
  await restart(last);
  await expectAllToGoOnTime('segments');
});

test('a broker that restarts and finds no other goes on from the time that it knew', async () => {
  const [last, other] = await start(2);
  await makeOneOfEach();
  other.stop();
  await world.run(10_000);
  await restart(last);
  await world.run(9000);
  expect(lifetimes.survivor('segments')).toBeUndefined();
});

test('what a broker stamps with its clock behind, before it finds the others, is kept on all of them', async () => {
  const [first, ...others] = await start(3);
  for (const machine of others) machine.stop();
  await world.run(2000);
  // A later stamp in the same segment must not hide the early one.
  world.watch(mortals.kinds.recordWithAppendTime());
  await world.run(4000);
  void first.disk.remove(`${LOG_DIRECTORY}/.time`);
  await world.run(100);
  first.crash();
  first.clockErrorMs = -50_000;
  first.start();
  await world.until('it does not lead', () => leader() === first && first.broker?.readiness().ready === true);
  for (const make of [mortals.kinds.recordWithAppendTime, mortals.kinds.offset]) {
    world.watch(make().then((mortal) => lifetimes.add(mortal)));
  }
  await world.until('a request is not answered', () => lifetimes.count === 2);
  for (const machine of others) machine.start();
  await world.run(3000);
  await restart(first);
  await expectAllToGoOnTime();
});

test('a broker tells the others of its early stamps, also if they never ask it', async () => {
  const [first, ...others] = await start(3);
  const span = { fromMs: 1000, toMs: 2000, byMs: 50_000 };
  const clockOf = ({ broker }: Machine) => broker?.host.clock as ClusterClock;
  vi.spyOn(clockOf(first), 'report').mockImplementation(() => ({ clockMs: world.scheduler.wallMs }));
  clockOf(first).learnEarlySpans([span]);
  first.clockErrorMs = -50_000;
  await world.run(2500);
  expect(others.map((machine) => clockOf(machine).earlySpans)).toEqual([[span], [span]]);
});

test('two brokers on one node do not outvote a third', async () => {
  const [first, second] = await start(3, ([first, second]) => {
    first.node = second.node = 'shared';
  });
  await makeOneOfEach();
  first.clockErrorMs = second.clockErrorMs = EIGHT_DAYS_MS;
  await expectAllToGoOnTime();
});

test('beside brokers that do not tell the time, the Lease tells that of the controller', async () => {
  const machines = await start(3);
  const upgraded = machines.find((machine) => machine !== world.controller) as Machine;
  upgraded.wipe();
  upgraded.clockErrorMs = -EIGHT_DAYS_MS;
  upgraded.start();
  await world.until('it does not start', () => upgraded.broker !== undefined);
  const { calls } = upgraded.broker as BrokerContext;
  const ask = calls.ask.bind(calls);
  vi.spyOn(calls, 'ask').mockImplementation((callee, call, ...rest) =>
    ask(callee, call.name === TIME.name ? { name: 'unknown' } : call, ...rest),
  );
  await world.run(5000);
  expect(Math.abs((upgraded.broker?.clockSkewMs ?? 0) + EIGHT_DAYS_MS)).toBeLessThan(2000);
});

test('a lone broker goes by its own clock', async () => {
  const [only] = await start(1);
  const written = mortals.kinds.record();
  await world.run(2000);
  const record = await written;
  expect(record.fates()).toEqual([false]);
  only.clockErrorMs = EIGHT_DAYS_MS;
  await world.run(1000);
  expect(record.fates()).toEqual([true]);
});
