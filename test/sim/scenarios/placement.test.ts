import { expect, test } from 'vitest';
import type { Machine } from '../../world/machine.ts';
import { isLaidOut } from '../operations/workload.ts';
import { Scene } from './scene.ts';

async function restartAt({ world }: Scene, machine: Machine, site: { node?: string; zone?: string }): Promise<void> {
  machine.stop();
  await world.until('it does not stop', () => machine.isDown);
  Object.assign(machine, site).start();
  await world.until('it does not return', () => world.isHealthy);
}

function distinct({ world, state }: Scene, part: 'node' | 'zone'): number {
  return new Set(state.replicas.map((id) => world.machines[id][part])).size;
}

test('replicas that come to share a node are moved apart, with their records', async () => {
  const scene = await Scene.start();
  const [a, b, c] = scene.replicas;
  await scene.write('kept');
  for (const machine of [b, c]) await restartAt(scene, machine, { node: a.node });
  await scene.world.until('they stay together', () => distinct(scene, 'node') === 3 && scene.world.isHealthy);
  expect(scene.state.replicas.map((id) => scene.valuesOn(scene.world.machines[id]))).toEqual(Array(3).fill(['kept']));
  expect(scene.leader).toBe(a);
});

test('replicas that turn out to be in one zone are moved apart', async () => {
  const scene = await Scene.start();
  const { world } = scene;
  const holders = scene.replicas.slice(0, 3);
  const others = world.machines.filter((machine) => !holders.includes(machine));
  for (const machine of holders) await restartAt(scene, machine, { zone: 'a' });
  for (const [index, machine] of others.entries()) await restartAt(scene, machine, { zone: 'bc'[index] });
  await world.until(
    'they stay together',
    () => distinct(scene, 'zone') === 3 && isLaidOut(world.image) && world.isHealthy,
  );
  expect(scene.state.isr).toHaveLength(3);
});
