import { Dice } from '../../world/dice.ts';
import { World } from '../../world/world.ts';
import { Faults } from '../faults.ts';
import { LossBudget } from '../loss-budget.ts';
import type { Outcome } from '../simulate.ts';
import { Lifetimes, type Mortal } from './lifetimes.ts';
import { LONGEST_LIFE_MS, Mortals, SETTINGS } from './mortals.ts';

const FAULTY_MS = 40_000;
const DAY_MS = 86_400_000;
const SMALL_ERRORS_MS = [8000, -8000, 50_000, -50_000];
const LARGE_ERRORS_MS = [8 * DAY_MS, -8 * DAY_MS, 3650 * DAY_MS, -3650 * DAY_MS];
/** They lose no data, so that whatever is missing was deleted. */
const OTHER_FAULTS = ['crash', 'stop', 'crashAll', 'pause', 'isolate', 'cutLink', 'resetLinks', 'electPreferred'];

/**
 * One run in which one machine's clock is wrong, among other faults: nothing is deleted before its time,
 * and segments are deleted soon after it, also if the clock stays wrong. The rest may be late by the clock's error.
 */
export async function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const shape = new Dice(~seed);
  const brokers = shape.pick([2, 2, 3, 3, 4]);
  const world = new World({ seed, brokers, settings: SETTINGS, print });
  const { dice, scheduler } = world;
  const wrong = shape.pick(world.machines);
  const errorsMs = shape.pick([SMALL_ERRORS_MS, LARGE_ERRORS_MS]);
  const setClock = (errorMs: number) => {
    world.trace(`the clock of broker ${wrong.id} is off by ${errorMs} ms`);
    wrong.clockErrorMs = errorMs;
  };
  if (shape.chance(0.4)) setClock(shape.pick(errorsMs));
  await world.startAll();
  const mortals = new Mortals(world);
  await mortals.createTopics(() => shape.pick([1, Math.min(3, brokers)]));

  const lifetimes = new Lifetimes(world);
  lifetimes.watch();
  const faults = new Faults(world, { flushes: false, losesData: false, budget: new LossBudget(false) });
  const kinds = shape.shuffled(OTHER_FAULTS).slice(0, shape.int(0, 4));
  let made = 0;
  for (const endMs = scheduler.nowMs + FAULTY_MS; scheduler.nowMs < endMs; made++) {
    const make = dice.pick(Object.values(mortals.kinds));
    const wasBehind = wrong.clockErrorMs < 0;
    const add = (mortal: Mortal) => {
      const stamper = wasBehind || wrong.clockErrorMs < 0 ? wrong.broker : undefined;
      // A run that never finds another broker cannot learn that its stamps were early.
      lifetimes.add({ ...mortal, isExcused: () => stamper !== undefined && stamper.clockSkewMs === undefined });
    };
    world.watch(make().then(add));
    await world.run(dice.spread(100, 2000));
    if (dice.chance(0.12)) setClock(dice.chance(0.4) ? 0 : dice.pick(errorsMs));
    if (kinds.length === 0 || !dice.chance(0.15)) continue;
    const kind = dice.pick(kinds);
    world.trace(`fault: ${kind}`);
    faults.kinds[kind]();
  }

  world.trace('all faults heal');
  faults.healAll();
  if (shape.chance(0.5)) setClock(0);
  const due = errorsMs === SMALL_ERRORS_MS ? 'all' : 'segments';
  const whatIsLeft = () => (world.isHealthy && lifetimes.count === made ? lifetimes.survivor(due) : 'a request');
  for (const endMs = scheduler.nowMs + 3 * LONGEST_LIFE_MS; whatIsLeft() !== undefined; await world.run(2000)) {
    for (const machine of world.machines) machine.start();
    if (scheduler.nowMs > endMs) throw new Error(`no progress: ${whatIsLeft()} is still there`);
  }
  return { acknowledged: made, events: scheduler.eventCount, elections: world.elections };
}
