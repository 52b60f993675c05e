import { describe, expect, test } from 'vitest';
import { FIRST_HOLD_MS } from '../../../broker/controller/probation/holds.ts';
import type { Probation } from '../../../broker/metadata/probation.ts';
import type { Replica } from '../../../broker/replication/replica.ts';
import { ALL_BROKERS } from '../../../broker/settings/broker-config.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import { batchOf } from '../../support/batches.ts';
import type { Machine } from '../../world/machine.ts';
import { World } from '../../world/world.ts';
import { Traffic } from '../clients/traffic.ts';
import { badLink, everywhere, flap, type Heal, slowDisk, stutter } from '../faults/sickness.ts';

const VERDICT_MS = 11_000;
const SYNCED = { 'flush.messages': '1' };

interface WardOptions {
  readonly seed?: number;
  readonly brokers?: number;
  readonly zones?: string[];
  readonly config?: ConfigValues;
  readonly writes?: boolean;
}

/** A cluster in which each of the first three brokers leads one partition and follows two. */
async function startWard({ seed = 1, brokers = 3, zones, config = {}, writes = true }: WardOptions = {}) {
  const world = new World({ seed, brokers, zones });
  await world.startAll();
  const assignment = [0, 1, 2].map((first) => [first, (first + 1) % 3, (first + 2) % 3]);
  await world.order('createTopics', { name: 'orders', assignment, config });
  const traffic = writes ? new Traffic(world, 'orders', { pauseMs: 150 }) : undefined;
  await world.run(1500);
  const controller = world.controller as Machine;
  const [victim, bystander] = world.machines.filter((machine) => machine !== controller);
  const probationOf = ({ id }: Machine): Probation | undefined => world.image.layout.probation?.[id];
  return {
    world,
    traffic,
    controller,
    victim,
    bystander,
    probationOf,
    async untilBlamed(machine: Machine, withinMs = VERDICT_MS): Promise<Probation> {
      await world.until('nobody is blamed', () => world.image.layout.probation !== undefined, withinMs);
      expect(Object.keys(world.image.layout.probation ?? {})).toEqual([String(machine.id)]);
      return probationOf(machine) as Probation;
    },
    untilBack: (machine: Machine) =>
      world.until('it does not return', () => probationOf(machine) === undefined, 90_000),
    /** Resolves to whether anybody was blamed. */
    blamesWithin: (ms: number) => world.scheduler.run(ms, () => world.image.layout.probation !== undefined),
  };
}

type Sicken = (world: World, machine: Machine) => Heal;

/** Has the machine make that call for a new topic. It returns only once it is healed. */
async function hang(world: World, machine: Machine, call: 'readCold' | 'sync'): Promise<Heal> {
  const { disk, id } = machine;
  const { promise: healed, resolve: heal } = Promise.withResolvers<void>();
  const open = disk.open.bind(disk);
  disk.open = (path) => {
    const file = open(path);
    if (!/stuck-0.*\.log$/.test(path)) return file;
    return { ...file, [call]: (target: Buffer, at: number) => healed.then<unknown>(() => file[call](target, at)) };
  };
  const { topicId } = await world.order('createTopics', { name: 'stuck', assignment: [[id]], config: {} });
  await world.run(500);
  const replica = machine.replicaOf({ topicId, partition: 0 }) as Replica;
  replica.append(batchOf(['record']), 'leader');
  replica.log.distrustCache();
  const read = replica.log.read(0, { endOffset: 1, maxBytes: 1000, atLeastOneBatch: true });
  if (call === 'sync') void replica.log.flush();
  else if (read.kind === 'cold') read.load();
  return heal;
}

describe('a sick broker is found, and only it', () => {
  test.each<[string, string, Sicken, WardOptions?]>([
    ['runs a fifth of each second', 'slow_loop', (world, machine) => stutter(world, machine, { periodMs: 1000 })],
    ['stutters while nobody writes', 'slow_loop', stutter, { writes: false }],
    ['stutters among five', 'slow_loop', stutter, { brokers: 5 }],
    ['freezes again and again', 'flapping', (world, machine) => flap(world, machine, { downMs: 2600, upMs: 1000 })],
    ['crashes again and again', 'flapping', (world, machine) => flap(world, machine, { by: 'crashing', downMs: 1000 })],
    ['appends slowly', 'slow_disk', (world, machine) => slowDisk(world, machine, { appendMs: 60, syncMs: 0 })],
    [
      'syncs slowly',
      'slow_disk',
      (world, machine) => slowDisk(world, machine, { appendMs: 0, syncMs: 80 }),
      { config: SYNCED },
    ],
    ['has a slow link', 'slow_link', (world, machine) => badLink(world, machine, { delayMs: 50 })],
    ['loses packets', 'slow_link', (world, machine) => badLink(world, machine, { lossRate: 0.05 })],
  ])('if it %s', async (_, reason, sicken, options) => {
    for (const who of ['victim', 'controller'] as const) {
      const ward = await startWard(options);
      sicken(ward.world, ward[who]);
      expect(await ward.untilBlamed(ward[who])).toMatchObject({ reason, holdMs: FIRST_HOLD_MS });
    }
  });

  test.each([0, 60, 120, 180])('if it leads all traffic and stalls in step with heartbeats, %i ms on', async (ms) => {
    const { world, traffic, victim, untilBlamed } = await startWard();
    traffic?.skewTowards(victim, 1);
    await world.run(ms);
    const { process } = victim;
    process?.every(1000, () => process.loop.block(150));
    expect((await untilBlamed(victim, 90_000)).reason).toBe('slow_loop');
  });

  test.each(['readCold', 'sync'] as const)('for as long as a %s hangs that no producer waits for', async (call) => {
    const { world, victim, untilBlamed, untilBack, blamesWithin, probationOf } = await startWard({ writes: false });
    const heal = await hang(world, victim, call);
    expect(await blamesWithin(25_000)).toBe(false);
    const probation = await untilBlamed(victim);
    expect(probation.evidence).toMatch('has not returned for 30s');
    await world.run(FIRST_HOLD_MS + 5000);
    expect(probationOf(victim)).toEqual(probation);
    heal();
    await untilBack(victim);
  });

  test('one bad link costs one of its ends, for as long as it lasts', async () => {
    const { world, victim, bystander, untilBlamed, probationOf } = await startWard();
    badLink(world, victim, { to: bystander, delayMs: 100 });
    const probation = await untilBlamed(bystander);
    await world.run(FIRST_HOLD_MS + 5000);
    expect(probationOf(bystander)).toEqual(probation);
  });
});

test.each([1, 5, 6, 7])(
  'a controller that loses a third of its packets fences no other broker, seed %i',
  async (seed) => {
    const { world, controller, victim, bystander } = await startWard({ seed, writes: false });
    badLink(world, controller, { lossRate: 0.35 });
    const isFenced = ({ id }: Machine) => world.image.brokers.get(id)?.fenced;
    await world.until(
      'it stays the controller',
      () => world.image.controllerId !== controller.id || isFenced(victim) || isFenced(bystander),
    );
    expect([isFenced(victim), isFenced(bystander)]).toEqual([false, false]);
  },
);

test('a controller that loses packets still fences a frozen broker in time', async () => {
  const { world, controller, victim } = await startWard({ writes: false });
  badLink(world, controller, { lossRate: 0.2 });
  await world.run(2000);
  victim.process?.pause();
  await world.until('it is not fenced', () => world.image.brokers.get(victim.id)?.fenced === true, 3500);
});

test.each(['crash', 'stop'] as const)(
  'a broker’s %s does not delay the fencing of one whose heartbeats are lost',
  async (end) => {
    const { world, controller, victim, bystander } = await startWard({ brokers: 5, writes: false });
    bystander[end]();
    await world.run(3000);
    world.pulses.passesCuts = true;
    world.isolate(victim, [controller.name]);
    await world.until('it is not fenced', () => world.image.brokers.get(victim.id)?.fenced === true, 3500);
  },
);

describe('nobody is blamed', () => {
  test.each<[string, Sicken]>([
    ['are slow', stutter],
    ['lose packets', (world, machine) => badLink(world, machine, { lossRate: 0.03 })],
  ])('if all %s', async (_, sicken) => {
    const { world, blamesWithin } = await startWard();
    everywhere(world, (machine) => sicken(world, machine));
    expect(await blamesWithin(20_000)).toBe(false);
  });

  test('for one freeze, one crash or a rolling restart', async () => {
    const { world, victim, blamesWithin } = await startWard();
    victim.process?.pause();
    await world.run(6000);
    victim.process?.resume();
    await world.run(2000);
    victim.crash();
    for (const machine of [victim, ...world.machines, ...world.machines]) {
      machine.stop();
      await world.until('it does not stop', () => machine.isDown);
      machine.start();
      await world.until('the cluster is not healthy', () => world.isHealthy, 5000);
    }
    expect(await blamesWithin(3000)).toBe(false);
    expect(world.image.layout.holds).toBeUndefined();
  });

  test('for the distance of its zone, though it is for delay on top of that', async () => {
    const { world, victim, blamesWithin, untilBlamed } = await startWard({ zones: ['a', 'b', 'c'], writes: false });
    const heal = badLink(world, victim, { delayMs: 35 });
    // The others learn the distance from the shortest round trip that they have seen.
    victim.zone = 'far';
    victim.crash();
    victim.start();
    expect(await blamesWithin(20_000)).toBe(false);
    heal();
    badLink(world, victim, { delayMs: 90 });
    expect((await untilBlamed(victim)).reason).toBe('slow_link');
  });

  test('for the delay on a link that it fills with more traffic than the others have', async () => {
    const { world, victim, blamesWithin, untilBlamed } = await startWard({ writes: false });
    const traffic = new Traffic(world, 'orders', { pauseMs: 1, writeBytes: 300_000 });
    traffic.skewTowards(victim, 1);
    badLink(world, victim, { delayMs: 30 });
    expect(await blamesWithin(VERDICT_MS)).toBe(false);
    traffic.stop();
    expect((await untilBlamed(victim)).reason).toBe('slow_link');
  });

  test('for syncs that no producer waits for', async () => {
    const { world, victim, blamesWithin } = await startWard();
    slowDisk(world, victim, { appendMs: 0, syncMs: 500 });
    expect(await blamesWithin(15_000)).toBe(false);
  });
});

describe('a hold', () => {
  test('counts from the cure, and doubles after a relapse, until a restart', async () => {
    const { world, victim, untilBlamed, untilBack, probationOf } = await startWard({ writes: false });
    let heal = stutter(world, victim);
    await untilBlamed(victim);
    await world.run(FIRST_HOLD_MS + 5000);
    heal();
    expect(await untilBack(victim)).toBeGreaterThanOrEqual(FIRST_HOLD_MS);
    heal = stutter(world, victim);
    expect((await untilBlamed(victim)).holdMs).toBe(2 * FIRST_HOLD_MS);
    heal();
    victim.crash();
    victim.start();
    await world.run(3000);
    expect(probationOf(victim)?.holdMs).toBe(FIRST_HOLD_MS);
  });

  test('goes on under the next controller, and every broker knows how far it is, with no commit', async () => {
    const { world, victim, controller, bystander, untilBlamed, untilBack } = await startWard({ writes: false });
    const heal = stutter(world, victim);
    const probation = await untilBlamed(victim);
    heal();
    await world.run(5000);
    const { version } = world.image;
    await world.run(10_000);
    expect(world.image.version).toBe(version);
    expect(bystander.broker?.session.healthyMs(victim.id, probation)).toBeGreaterThan(10_000);
    controller.stop();
    expect(await untilBack(victim)).toBeLessThan(FIRST_HOLD_MS / 2 + 2000);
  });

  test.each([
    { appendMs: 60, syncMs: 0 },
    { appendMs: 0, syncMs: 80 },
  ])('is not served by a slow disk only because nobody writes any more: %o', async (delays) => {
    const { world, traffic, victim, untilBlamed, untilBack, probationOf } = await startWard({ config: SYNCED });
    const heal = slowDisk(world, victim, delays);
    const probation = await untilBlamed(victim, 30_000);
    traffic?.stop();
    await world.run(2 * FIRST_HOLD_MS);
    expect(probationOf(victim)).toEqual(probation);
    heal();
    expect(await untilBack(victim)).toBeLessThan(FIRST_HOLD_MS + 10_000);
  });

  test('ends when probation is turned off, and is forgotten', async () => {
    const { world, victim, untilBlamed, untilBack, blamesWithin } = await startWard({ writes: false });
    stutter(world, victim);
    await untilBlamed(victim);
    await world.order('configureBrokers', { brokerId: ALL_BROKERS, config: { 'broker.probation.enable': 'false' } });
    expect(await untilBack(victim)).toBeLessThan(1000);
    expect(await blamesWithin(10_000)).toBe(false);
    expect(world.image.layout.holds).toBeUndefined();
  });

  test('goes with a broker that is removed', async () => {
    const { world, untilBlamed } = await startWard({ brokers: 4, writes: false });
    const last = world.machines[3];
    const heal = stutter(world, last);
    await untilBlamed(last);
    heal();
    await world.order('changeLayout', { brokers: 3 });
    last.crash();
    await world.until('it is not removed', () => !world.image.brokers.has(last.id));
    await world.run(1000);
    expect([world.image.layout.probation, world.image.layout.holds]).toEqual([undefined, undefined]);
  });
});
