import { expect, test } from 'vitest';
import type { Machine } from '../../world/machine.ts';
import { Scene } from './scene.ts';

const CHECK_OFTEN = { 'log.retention.check.interval.ms': '100' };

test.each([
  ['log.retention.ms', '-1', '1000'],
  ['log.retention.bytes', undefined, '0'],
  ['log.cleanup.policy', '', 'delete'],
])('%s goes from %j to %j only once every broker has been started with that', async (key, before, after) => {
  const retention = key === 'log.cleanup.policy' ? { 'log.retention.ms': '1000' } : undefined;
  const settings = { ...CHECK_OFTEN, ...retention, ...(before !== undefined && { [key]: before }) };
  const scene = await Scene.start({ controllerHolds: 'leader', settings });
  const { world } = scene;
  const [a, b, c] = scene.replicas;
  const restart = async (machine: Machine): Promise<void> => {
    machine.crash();
    await world.run(15_000);
    machine.start();
    await scene.untilHealthy();
  };
  await scene.write('precious');
  world.settings[key] = after;
  for (const machine of [b, c]) await restart(machine);

  a.crash();
  await world.until('no other broker takes over', () => [b, c].includes(scene.controller));
  await world.run(30_000);
  expect([b, c].map((machine) => scene.valuesOn(machine))).toEqual([['precious'], ['precious']]);

  a.start();
  await world.until('the record stays', () => scene.replicas.every((it) => scene.valuesOn(it).length === 0));
});
