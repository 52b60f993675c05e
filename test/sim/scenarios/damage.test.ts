import { expect, test } from 'vitest';
import { LOG_DIRECTORY, type Machine } from '../../world/machine.ts';
import { segmentPaths } from '../stored-files.ts';
import { Scene, type SceneOptions } from './scene.ts';

const VALUES = [...'abcdefgh'];
const BATCH_BYTES = 69;

async function written(options?: SceneOptions): Promise<Scene> {
  const scene = await Scene.start(options);
  for (const value of VALUES) await scene.write(value);
  return scene;
}

async function takeDown(scene: Scene, machines: Machine[], how: 'stop' | 'crash'): Promise<void> {
  for (const machine of machines) machine[how]();
  await scene.world.until('a broker does not stop', () => machines.every(({ isDown }) => isDown));
}

const rot = (machine: Machine, batch: number) =>
  machine.disk.corrupt(segmentPaths(machine, 'orders-0')[0], batch * BATCH_BYTES + 67);
const asideOn = ({ disk }: Machine) =>
  disk.list(`${LOG_DIRECTORY}/orders-0`).flatMap(({ name }) => (name.endsWith('.damaged') ? name : []));

async function untilMended(scene: Scene): Promise<void> {
  await scene.world.run(3000);
  await scene.world.until('a log stays damaged', () =>
    scene.replicas.every((each) => !scene.replicaOn(each)?.log.needsRepair),
  );
  await scene.untilHealthy();
}

test.each(['stop', 'crash'] as const)(
  'rot in every replica, each in another batch, loses nothing (%s)',
  async (how) => {
    const scene = await written();
    const replicas = scene.replicas.slice(0, 3);
    await takeDown(scene, replicas, how);
    for (const [index, machine] of replicas.entries()) rot(machine, 1 + 3 * index);
    await scene.world.startAll();
    await untilMended(scene);
    for (const machine of replicas) expect([scene.valuesOn(machine), asideOn(machine)]).toEqual([VALUES, []]);
  },
);

test.each(['stop', 'crash'] as const)(
  'rot in the same batch of every replica loses that batch alone (%s)',
  async (how) => {
    const scene = await written();
    const replicas = scene.replicas.slice(0, 3);
    await takeDown(scene, replicas, how);
    for (const machine of replicas) rot(machine, 2);
    await scene.world.startAll();
    await untilMended(scene);
    for (const machine of replicas) {
      expect([scene.valuesOn(machine), scene.replicaOn(machine)?.log.endOffset]).toEqual([VALUES.toSpliced(2, 1), 8]);
      expect(asideOn(machine)).toEqual(['00000000000000000002.00000000000000000003.lost.damaged']);
    }
  },
);

test('the only sound copy is waited for while its broker is away, and writes go on', async () => {
  const scene = await written();
  const [a, b, c] = scene.replicas;
  await takeDown(scene, [c, a, b], 'stop');
  for (const machine of [a, b]) {
    rot(machine, 2);
    machine.start();
  }
  await scene.world.run(60_000);
  await scene.write('i');
  expect(scene.replicaOn(a)?.log.damagedRanges).toEqual([{ firstOffset: 2, nextOffset: 3 }]);
  c.start();
  await untilMended(scene);
  for (const machine of [a, b, c]) expect([scene.valuesOn(machine), asideOn(machine)]).toEqual([[...VALUES, 'i'], []]);
});

test('rot in records that were never committed is no loss', async () => {
  const scene = await written();
  const [a] = scene.replicas;
  const heal = scene.cutOff(a);
  for (const value of 'xyz') scene.send(value, 'all', a);
  a.crash();
  rot(a, 9);
  heal();
  await scene.write('i');
  a.start();
  await untilMended(scene);
  expect(scene.valuesOn(a)).toEqual([...VALUES, 'i']);
  expect(asideOn(a).filter((name) => name.includes('lost'))).toEqual([]);
});

test('a replica that has been in sync since its machine started proves that records were never committed', async () => {
  const scene = await written();
  const [a, b, c] = scene.replicas;
  await takeDown(scene, [c], 'stop');
  await scene.untilState({ isr: [a.id, b.id] });
  const heal = scene.cutOff(b);
  scene.send('x');
  a.crash();
  rot(a, 8);
  await scene.untilState({ isr: [] });
  // A new min ISR leaves no replica eligible.
  scene.controller.ask('configureTopics', { name: 'orders', config: { 'min.insync.replicas': '3' } }, () => {}, 30_000);
  await scene.untilState({ elr: [] });
  heal();
  await scene.world.startAll();
  await untilMended(scene);
  expect([scene.valuesOn(a), asideOn(a).filter((name) => name.includes('lost'))]).toEqual([VALUES, []]);
});

test('a replica that is gone for good holds up neither the repair nor its own replacement', async () => {
  const scene = await written({ config: { 'min.insync.replicas': '1' } });
  const [a, b, , d] = scene.replicas as Machine[];
  await scene.reassign([a, b]);
  await scene.untilState({ replicas: [a.id, b.id] });
  for (const machine of [b, a]) await takeDown(scene, [machine], 'stop');
  rot(a, 2);
  a.start();
  await scene.reassign([a, d]);
  await scene.world.run(500_000);
  expect(asideOn(a)).toEqual([]);
  await scene.world.until('the move never ends', () => !scene.state.replicas.includes(b.id), 200_000);
  expect(scene.valuesOn(d)).toEqual(VALUES.toSpliced(2, 1));
});
