import { sleep } from '../../../broker/host/clock.ts';
import type { Dice } from '../../world/dice.ts';
import type { Machine } from '../../world/machine.ts';
import { SimulatedProcess } from '../../world/scheduler.ts';
import type { World } from '../../world/world.ts';
import { demand } from '../progress.ts';
import type { RunningWorkload, Workload } from '../workload.ts';
import { Lifetimes } from './lifetimes.ts';
import { LONGEST_LIFE_MS, type MortalKind, Mortals, SETTINGS, SHORT_LIVES } from './mortals.ts';

const DAY_MS = 86_400_000;
const SMALL_ERRORS_MS = [8000, -8000, 50_000, -50_000];
const LARGE_ERRORS_MS = [8 * DAY_MS, -8 * DAY_MS, 3650 * DAY_MS, -3650 * DAY_MS];

/** Other workloads need these to outlive the run. Their own checks then fail if a wrong clock expires one. */
const NEEDED_BY: Record<string, readonly MortalKind[]> = {
  records: ['producer'],
  groups: ['offset'],
  transactions: ['producer', 'offset', 'transactionalId'],
};

/**
 * One machine's clock is wrong. Nothing is deleted before its time, and segments are deleted soon after it, also if the
 * clock stays wrong. The rest may be late by the clock's error.
 */
export function clocks(dice: Dice, names: readonly string[]): Workload {
  const spared = names.flatMap((name) => NEEDED_BY[name] ?? []);
  const shortLives = Object.entries(SHORT_LIVES).filter(([kind]) => !spared.includes(kind as MortalKind));
  const errorsMs = dice.pick([SMALL_ERRORS_MS, LARGE_ERRORS_MS]);
  let wrong: Machine;
  return {
    brokers: dice.pick([2, 2, 3, 3, 4]),
    settings: Object.assign({ ...SETTINGS }, ...shortLives.map(([, settings]) => settings)),
    faultyMs: 40_000,
    // So that whatever is missing was deleted.
    needsAllData: true,
    prepare(world) {
      wrong = dice.pick(world.machines);
      setClock(world, wrong, dice.chance(0.4) ? dice.pick(errorsMs) : 0);
    },
    start: (run) => start(run.world, dice, { wrong, errorsMs, spared }),
  };
}

interface Plan {
  readonly wrong: Machine;
  readonly errorsMs: readonly number[];
  readonly spared: readonly MortalKind[];
}

function setClock(world: World, wrong: Machine, errorMs: number): void {
  world.trace(`the clock of broker ${wrong.id} is off by ${errorMs} ms`);
  wrong.clockErrorMs = errorMs;
}

async function start(world: World, dice: Dice, { wrong, errorsMs, spared }: Plan): Promise<RunningWorkload> {
  const mortals = new Mortals(world);
  await mortals.createTopics(() => dice.pick([1, Math.min(3, world.machines.length)]));
  const kinds = (Object.keys(mortals.kinds) as MortalKind[]).filter((kind) => !spared.includes(kind));
  const lifetimes = new Lifetimes(world);
  lifetimes.watch();
  let made = 0;
  let isCalm = false;

  const isBehind = () => (wrong.clockErrorMs ?? 0) < 0;
  const makeOne = async () => {
    const wasBehind = isBehind();
    made++;
    const mortal = await mortals.kinds[dice.pick(kinds)]();
    const stamper = wasBehind || isBehind() ? wrong.broker : undefined;
    // A run that never finds another broker cannot learn that its stamps were early.
    lifetimes.add({ ...mortal, isExcused: () => stamper !== undefined && stamper.clockSkewMs === undefined });
  };
  const keepMaking = async () => {
    for (const clock = new SimulatedProcess(world.scheduler, 'client'); !isCalm; ) {
      world.watch(makeOne());
      if (dice.chance(0.12)) setClock(world, wrong, dice.chance(0.4) ? 0 : dice.pick(errorsMs));
      await sleep(clock, dice.spread(100, 2000));
    }
  };
  world.watch(keepMaking());

  return {
    calm() {
      isCalm = true;
      if (dice.chance(0.5)) setClock(world, wrong, 0);
    },
    async finish() {
      await demand(world, 'a request is not answered', () => world.isHealthy && lifetimes.count === made);
      const survivor = () => lifetimes.survivor(errorsMs === SMALL_ERRORS_MS ? 'all' : 'segments');
      for (const endMs = world.scheduler.nowMs + 3 * LONGEST_LIFE_MS; survivor(); await world.run(2000))
        if (world.scheduler.nowMs > endMs) throw new Error(`kept too long: ${survivor()} is still there`);
    },
    check: () => ({ 'lifetimes watched': made }),
  };
}
