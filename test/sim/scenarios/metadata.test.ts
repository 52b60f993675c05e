import { expect, onTestFinished, test, vi } from 'vitest';
import { ControllerLink } from '../../../broker/membership/controller-link.ts';
import { NEWEST_FORMAT } from '../../../broker/protocol/formats.ts';
import { LOG_DIRECTORY } from '../../world/machine.ts';
import { Scene } from './scene.ts';

async function sceneWithData(): Promise<Scene> {
  const scene = await Scene.start({ controllerHolds: 'leader' });
  await scene.write('precious');
  return scene;
}

async function expectWhole(scene: Scene, values = ['precious']): Promise<void> {
  await scene.write('after');
  await scene.untilHealthy();
  for (const machine of scene.replicas) expect(scene.valuesOn(machine)).toEqual([...values, 'after']);
}

test.each(['running', 'stopped', 'crashed'])('a lost head is rebuilt from the copies of %s brokers', async (how) => {
  const scene = await sceneWithData();
  const { world, state } = scene;
  const { clusterId, nextProducerId } = world.image;
  for (const machine of how === 'running' ? [] : world.machines) machine[how === 'stopped' ? 'stop' : 'crash']();
  await world.run(8000);
  world.api.restore();
  for (const machine of world.machines) machine.start();
  await world.until('nothing is rebuilt', () => world.image.rebuilds === 1);
  await expectWhole(scene);
  expect(world.image.clusterId).toBe(clusterId);
  expect(world.image.nextProducerId).toBeGreaterThan(nextProducerId);
  expect(scene.state.leaderEpoch).toBeGreaterThan(state.leaderEpoch);
});

test('a head that is restored from a backup does not bring back an old ISR', async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  const [a, b, c] = scene.replicas;
  const backup = world.api.backUp();
  b.crash();
  await scene.write('without b');
  for (const machine of [a, c]) machine.crash();
  world.api.restore(backup);
  for (const machine of [b, a, c]) machine.start();
  await world.until('nothing is rebuilt', () => world.image.rebuilds === 1);
  await expectWhole(scene, ['precious', 'without b']);
});

test('a rebuild waits for every broker, or for an order', async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  const [a, , c] = scene.replicas;
  c.crash();
  await world.run(1000);
  world.api.restore();
  await world.run(60_000);
  expect(a.broker?.readiness()).toEqual({ ready: false, reason: expect.stringContaining("every broker's report") });
  expect(await world.request('orderRebuild', null)).toMatchObject({ ok: true });
  await scene.write('without c');
  c.start();
  await expectWhole(scene, ['precious', 'without c']);
});

test("a controller that cannot read a later release's copy neither crashes nor rebuilds without it", async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  expect([...world.image.brokers.values()].map(({ newestFormat }) => newestFormat)).toEqual([
    NEWEST_FORMAT,
    NEWEST_FORMAT,
    NEWEST_FORMAT,
  ]);
  const { send } = ControllerLink.prototype;
  let reports = 0;
  const later = vi.spyOn(ControllerLink.prototype, 'send').mockImplementation(function (message) {
    if (message.type !== 'report') return send.call(this, message);
    reports++;
    return send.call(this, { ...message, snapshot: `{"format":${NEWEST_FORMAT + 1}}` });
  });
  onTestFinished(() => later.mockRestore());
  world.api.restore();
  await world.run(30_000);
  expect(reports).toBeGreaterThan(0);
  expect(world.machines.map(({ broker }) => broker?.image.rebuilds)).toEqual([0, 0, 0]);
  later.mockRestore();
  await world.until('nothing is rebuilt', () => world.image.rebuilds === 1);
  await expectWhole(scene);
});

test('no new cluster forms while a broker that may hold one is missing', async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  const [a, b, c] = scene.replicas;
  c.crash();
  for (const machine of [a, b]) machine.wipe();
  world.api.restore();
  for (const machine of [a, b]) machine.start();
  await world.run(60_000);
  expect([a.broker?.image.clusterId, b.broker?.image.clusterId]).toEqual(['', '']);
  c.start();
  await world.until('nothing is rebuilt', () => world.image.rebuilds === 1);
  await world.run(5000);
  expect(world.image.topicIdsByName.has('orders')).toBe(true);
});

test("another cluster's volume is refused, untouched", async () => {
  const scene = await sceneWithData();
  const c = scene.replicas[2];
  c.crash();
  const identity = c.disk.readFile(`${LOG_DIRECTORY}/meta.properties`)?.toString() ?? '';
  const foreign = identity.replace(scene.world.image.clusterId, 'x'.repeat(22));
  c.disk.open(`${LOG_DIRECTORY}/meta.properties`).write(Buffer.from(foreign), 0);
  c.start();
  await scene.world.request('deleteTopics', { name: 'orders' });
  await scene.world.run(30_000);
  expect(c.broker?.readiness()).toEqual({ ready: false, reason: expect.stringContaining('belongs to cluster xxx') });
  expect(scene.valuesOn(c)).toEqual(['precious']);
});

test('a tombstone waits for its broker, also when the name is used again', async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  const c = scene.replicas[2];
  c.crash();
  await world.request('deleteTopics', { name: 'orders' });
  await world.request('createTopics', { name: 'orders', config: {} });
  await world.run(1000);
  expect([...world.image.tombstones.values()].map(({ brokerId }) => brokerId)).toEqual([c.id]);
  c.start();
  await world.until('the tombstone stays', () => world.image.tombstones.size === 0);
  await world.run(1000);
  expect(
    c.disk
      .list(LOG_DIRECTORY)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['.boot', '.metadata', '.time', 'meta.properties']);
});

test('snapshots replace each other, and a deleted chunk is written again', async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  const chunks = () => world.api.names.filter((name) => name.startsWith('state/tidemark.'));
  for (const name of ['one', 'two', 'three'])
    await world.request('createTopics', { name, partitions: 1500, config: {} });
  await world.run(15_000);
  expect(chunks()).toHaveLength(1);
  world.api.delete('state', chunks()[0].slice('state/'.length));
  await world.run(310_000);
  expect(chunks()).toHaveLength(1);
  scene.controller.crash();
  await scene.write('x');
  expect([world.image.rebuilds, world.image.topics.size]).toEqual([0, 4]);
});

test('what a stale broker commits on a restored head does not outrank what the others acknowledged', async () => {
  const scene = await sceneWithData();
  const { world } = scene;
  const [a, b, c] = scene.replicas;
  const backup = world.api.backUp();
  const heal = scene.cutOff(a);
  await scene.write('without a');
  for (const machine of [b, c]) machine.crash();
  world.api.restore(backup);
  heal();
  const { version } = world.image;
  await world.run(20_000);
  for (const name of ['one', 'two']) await world.request('createTopics', { name, replicas: 1, config: {} });
  expect(a.broker?.image.version).toBeGreaterThan(version);
  for (const machine of [b, c]) machine.start();
  await world.until('nothing is rebuilt', () => world.image.rebuilds === 1);
  await expectWhole(scene, ['precious', 'without a']);
});
