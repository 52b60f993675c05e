// The cluster's secret is rotated by two rolls: the first adds the next secret, and the second drops the old one.
import { expect, test } from 'vitest';
import type { Machine } from '../../world/machine.ts';
import { Scene } from './scene.ts';

const NEXT = 'the next secret of the simulated cluster';
const settings = { 'broker.probation.enable': 'false' };

async function restart(scene: Scene, machine: Machine, secrets: Machine['secrets']): Promise<void> {
  machine.secrets = secrets;
  machine.stop();
  await scene.world.until('it does not stop', () => machine.isDown);
  machine.start();
}

async function roll(scene: Scene, machines: readonly Machine[], secrets: Machine['secrets']): Promise<void> {
  for (const machine of machines) {
    await restart(scene, machine, secrets);
    await scene.untilHealthy();
    expect(await scene.write(`after ${machine.name}`)).toBeLessThan(500);
  }
}

test.each([1, 2, 3])('every replica is in sync after each restart of both rolls, from seed %i', async (seed) => {
  const scene = await Scene.start({ seed, controllerHolds: 'follower', settings });
  const { machines } = scene.world;
  await roll(scene, machines, [...machines[0].secrets, NEXT]);
  await roll(scene, seed === 1 ? machines : machines.toReversed(), [NEXT]);
  for (const machine of machines) expect(scene.valuesOn(machine)).toHaveLength(6);
});

test('in the second roll a controller with both secrets is replaced at a crash, and is let in again', async () => {
  const scene = await Scene.start({ controllerHolds: 'follower', settings });
  const { machines } = scene.world;
  await roll(scene, machines, [...machines[0].secrets, NEXT]);
  const { controller } = scene;
  await roll(scene, [machines.find((machine) => machine !== controller)], [NEXT]);
  controller.crash();
  expect(await scene.write('after the crash')).toBeLessThan(1000);
  controller.start();
  await scene.untilHealthy();
});

test('a controller with both secrets takes the pulse of a busy broker that has only the next', async () => {
  const scene = await Scene.start({ controllerHolds: 'follower', settings });
  const { world } = scene;
  await roll(scene, world.machines, [...world.machines[0].secrets, NEXT]);
  const busy = world.machines.find((machine) => machine !== scene.controller);
  await roll(scene, [busy], [NEXT]);
  const { epoch } = world.image.brokers.get(busy.id);
  busy.process.deliver(() => busy.process.loop.spend(6000));
  await world.run(5000);
  expect(world.image.brokers.get(busy.id)).toMatchObject({ epoch, fenced: false });
});

test('once the old secret is dropped, it lets nobody in', async () => {
  const scene = await Scene.start({ controllerHolds: 'follower', settings });
  const { world } = scene;
  const old = world.machines[0].secrets;
  await roll(scene, world.machines, [...old, NEXT]);
  await roll(scene, world.machines, [NEXT]);
  const outsider = world.machines.find((machine) => machine !== scene.controller);
  await restart(scene, outsider, [...old, 'a secret that no other broker holds']);
  await world.run(1500);
  expect(outsider.broker?.registered).toBeFalsy();
});
