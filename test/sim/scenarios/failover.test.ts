import { describe, expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import type { Machine } from '../../world/machine.ts';
import { Scene } from './scene.ts';

const SEEDS = [1, 2, 3, 4, 5, 6];

// The times are simulated, and so exact.
describe.each(['leader', 'follower'] as const)('when the controller is a %s', (controllerHolds) => {
  const faults: [string, number, (machine: Machine, scene: Scene) => unknown][] = [
    ['stop', 250, (machine) => machine.stop()],
    ['crash', 1000, (machine) => machine.crash()],
    ['freeze', 3500, (machine) => machine.process?.pause()],
    ['power cut', 3500, (machine) => machine.cutPower()],
    ['cut cable', 3500, (machine, scene) => scene.cutOff(machine)],
  ];
  test.each(faults)('writes resume after any %s within %i ms', async (_, limitMs, strike) => {
    for (const seed of SEEDS) {
      const scene = await Scene.start({ seed, controllerHolds });
      strike(scene.replicas[seed % 3], scene);
      await scene.world.run(5);
      expect(await scene.write('after')).toBeLessThan(limitMs);
    }
  });
});

test.each(SEEDS)('a controller that loses the brokers but not the store gives way, seed %i', async (seed) => {
  const scene = await Scene.start({ seed, controllerHolds: 'leader' });
  const [a, b, c] = scene.replicas;
  scene.world.isolate(a, [b.name, c.name]);
  expect(await scene.write('after')).toBeLessThan(3500);
  await scene.world.run(30_000);
  expect([b, c]).toContain(scene.controller);
  expect([scene.world.image.controllerEpoch, scene.state.isr]).toEqual([2, [b.id, c.id]]);
});

test.each(SEEDS)('a leader that loses its followers but not the controller gives way, seed %i', async (seed) => {
  const scene = await Scene.start({ seed });
  const [a, b, c] = scene.replicas;
  scene.world.isolate(a, [b.name, c.name]);
  expect(await scene.write('after')).toBeLessThan(3500);
  await scene.world.run(30_000);
  expect(scene.state).toMatchObject({ leader: b.id, leaderEpoch: 1, isr: [b.id, c.id] });
});

test('a leader that hears nobody stops taking writes', async () => {
  const scene = await Scene.start();
  const [a] = scene.replicas;
  scene.cutOff(a);
  expect(scene.send('early', 'leader', a).errorCode).toBe(ErrorCode.NONE);
  await scene.world.run(2100);
  expect(scene.send('late', 'leader', a).errorCode).toBe(ErrorCode.NOT_LEADER_OR_FOLLOWER);
});

test.each(['frozen', 'refusing'] as const)(
  'with the API server %s traffic goes on, and then nothing changes',
  async (mode) => {
    for (const seed of SEEDS) {
      const scene = await Scene.start({ seed, controllerHolds: 'leader' });
      const { world, state } = scene;
      for (const apiMode of [mode, 'up'] as const) {
        world.api.mode = apiMode;
        for (let second = 0; second < 60; second++, await world.run(1000))
          expect(await scene.write('x')).toBeLessThan(20);
      }
      expect(scene.state).toEqual(state);
    }
  },
);

test('a controller that wakes from a pause of all brokers fences nobody', async () => {
  const scene = await Scene.start({ controllerHolds: 'leader' });
  const { world, state } = scene;
  for (const { process } of world.machines) process?.pause();
  await world.run(20_000);
  for (const { process } of world.machines) process?.resume();
  await world.run(10_000);
  expect([scene.state, world.image.controllerEpoch]).toEqual([state, 1]);
});

test('an idle cluster writes only its Lease, once a second', async () => {
  const { world } = await Scene.start();
  const before = { ...world.api.writes };
  await world.run(60_000);
  expect(world.api.writes.state).toBe(before.state);
  expect(world.api.writes.lease - before.lease).toBeLessThanOrEqual(60);
});

test.each(['leader', 'follower'] as const)(
  'failing over 10,000 partitions is at most three writes (%s)',
  async (controllerHolds) => {
    const scene = await Scene.start({ controllerHolds });
    const { world } = scene;
    await world.request('createTopics', { name: 'wide', partitions: 10_000, config: {} });
    await world.run(2000);
    const before = world.api.writes.state;
    const [lost] = scene.replicas;
    lost.crash();
    await world.run(5000);
    const states = [...world.image.topics.values()].flatMap(({ partitions }) => partitions);
    expect(states.filter(({ leader, isr }) => leader < 0 || leader === lost.id || isr.length !== 2)).toEqual([]);
    expect(world.api.writes.state - before).toBeLessThanOrEqual(3);
  },
);
