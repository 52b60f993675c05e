import { expect, test } from 'vitest';
import { LOG_DIRECTORY } from '../../world/machine.ts';
import { World } from '../../world/world.ts';
import { formAtFirstFormat, formatsInStore, formatsOfSealedFiles, markOfVolume } from './stored-formats.ts';

const ORDERS = { name: 'orders', partitions: 1, replicas: 3, config: {} };

async function atFirstFormat(): Promise<World> {
  const world = new World({ seed: 1, brokers: 3 });
  formAtFirstFormat(world);
  await world.startAll();
  await world.order('createTopics', ORDERS);
  return world;
}

async function upgraded(world: World): Promise<World> {
  await world.order('upgradeFormat', 2);
  await world.run(1000);
  return world;
}

const follower = (world: World) => world.machines.findLast((machine) => machine !== world.controller);

/** Starts every broker that is down. */
async function expectEverywhere(world: World, format: number): Promise<void> {
  await world.startAll();
  await world.run(1000);
  expect([world.image.format, ...world.machines.map(markOfVolume)]).toEqual(Array(4).fill(format));
  expect(formatsInStore(world)).toMatchObject({ 'state/tidemark': format, 'lease/tidemark-controller': format });
}

async function rebuild(world: World, backup?: ReturnType<World['api']['backUp']>): Promise<void> {
  for (const machine of world.machines) machine.crash();
  world.api.restore(backup);
  for (const machine of world.machines) machine.start();
  await world.until('nothing is rebuilt', () => world.image.rebuilds === 1);
}

test('a new cluster starts at the newest format', async () => {
  await expectEverywhere(new World({ seed: 1, brokers: 3 }), 2);
});

test('a cluster that is ordered to form without a broker starts at format 1, and names it until it has come', async () => {
  const world = new World({ seed: 1, brokers: 3 });
  for (const machine of world.machines.slice(0, 2)) machine.start();
  await world.run(3000);
  await world.order('orderRebuild', null);
  await world.run(1000);
  expect(await world.request('upgradeFormat', 2)).toMatchObject({
    message: 'Format 2 needs every broker to read it. Start broker 2, which the cluster expects and has never seen.',
  });
  await expectEverywhere(world, 1);
  await expectEverywhere(await upgraded(world), 2);
});

test('an upgrade is one commit, which a repeat does not repeat, and nothing takes back', async () => {
  const world = await atFirstFormat();
  await world.run(1000);
  const { version } = world.image;
  await upgraded(await upgraded(world));
  expect(await world.request('upgradeFormat', 1)).toMatchObject({
    message: expect.stringContaining('never goes down'),
  });
  expect(await world.request('upgradeFormat', 3)).toMatchObject({ message: expect.stringContaining('no format 3') });
  expect(world.image).toMatchObject({ format: 2, version: version + 1 });
});

test("a volume's files are written in its format", async () => {
  const world = await atFirstFormat();
  const machine = follower(world);
  const afterAStop = async () => {
    machine.stop();
    await world.until('it does not stop', () => machine.isDown);
    return new Set(formatsOfSealedFiles(machine));
  };
  expect(await afterAStop()).toEqual(new Set([1]));
  await expectEverywhere(await upgraded(world), 2);
  expect(await afterAStop()).toEqual(new Set([2]));
});

test.each(['crash', 'wipe'] as const)(
  'a broker that is down after a %s takes up the format when it returns',
  async (how) => {
    const world = await atFirstFormat();
    const machine = follower(world);
    machine[how]();
    await upgraded(world);
    expect(markOfVolume(machine)).toBe(how === 'wipe' ? undefined : 1);
    await expectEverywhere(world, 2);
  },
);

test('a power cut at any moment of an upgrade leaves it done or not begun', async () => {
  const outcomes = new Set<number>();
  for (let afterMs = 0; afterMs <= 60; afterMs += 4) {
    const world = await atFirstFormat();
    follower(world).ask('upgradeFormat', 2);
    await world.run(afterMs);
    for (const machine of world.machines) machine.cutPower();
    await world.run(1000);
    const format = formatsInStore(world)['state/tidemark'];
    outcomes.add(format);
    await expectEverywhere(world, format);
  }
  expect(outcomes).toEqual(new Set([1, 2]));
});

test('a broker whose volume cannot be marked serves on, and marks it later', async () => {
  const world = await atFirstFormat();
  const machine = follower(world);
  machine.disk.capacityBytes = machine.disk.usedBytes;
  await upgraded(world);
  expect([machine.broker.image.format, markOfVolume(machine), machine.broker.readiness().ready]).toEqual([2, 1, true]);
  machine.disk.capacityBytes = Infinity;
  await world.run(6000);
  await expectEverywhere(world, 2);
});

test('a cluster that is rebuilt from copies is no new one, and stays at format 1', async () => {
  const world = await atFirstFormat();
  await rebuild(world);
  await expectEverywhere(world, 1);
});

test('a store that is restored from before the upgrade does not undo it', async () => {
  const world = await atFirstFormat();
  const backup = world.api.backUp();
  await rebuild(await upgraded(world), backup);
  await expectEverywhere(world, 2);
});

test('an upgrade that an ordered rebuild has lost stays on the volumes, and can be asked for again', async () => {
  const world = await atFirstFormat();
  const missed = follower(world);
  missed.crash();
  await upgraded(world);
  for (const machine of world.machines) if (machine !== missed) machine.crash();
  world.api.restore(undefined);
  missed.start();
  await world.run(3000);
  await world.order('orderRebuild', null);
  await world.startAll();
  expect(world.image).toMatchObject({ rebuilds: 1, format: 1 });
  expect(world.machines.map(markOfVolume)).toEqual(world.machines.map((machine) => (machine === missed ? 1 : 2)));
  await expectEverywhere(await upgraded(world), 2);
});

test.each([1, 2])('with no metadata left at all, the volumes keep a cluster at format %i', async (format) => {
  const world = await atFirstFormat();
  await world.order('upgradeFormat', format);
  await world.run(1000);
  for (const { disk } of world.machines) {
    const copies = `${LOG_DIRECTORY}/.metadata`;
    for (const { name } of disk.list(copies)) disk.corrupt(`${copies}/${name}`, 4);
  }
  await rebuild(world);
  expect(world.image.topics.size).toBe(0);
  await expectEverywhere(world, format);
});
