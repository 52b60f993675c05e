import { expect, test } from 'vitest';
import { mayStop } from '../../../broker/metadata/may-stop.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { ALL_BROKERS } from '../../../broker/settings/broker-config.ts';
import { World } from '../../world/world.ts';
import { isLaidOut } from '../operations/workload.ts';
import { Scene } from './scene.ts';

const KILOBYTE = 'x'.repeat(1000);

function untilLaidOut({ world }: Pick<Scene, 'world'>): Promise<number> {
  return world.until('the layout is not reached', () => isLaidOut(world.image) && world.isHealthy, 120_000);
}

async function throttled(bytesPerSecond: number, kilobytes: number): Promise<Scene> {
  const scene = await Scene.start({ settings: { 'replica.fetch.max.bytes': '2000' } });
  const config = { 'reassignment.bytes.per.second': String(bytesPerSecond) };
  await scene.world.request('configureBrokers', { brokerId: ALL_BROKERS, config });
  for (let count = 0; count < kilobytes; count++) await scene.write(KILOBYTE);
  return scene;
}

test('a move keeps to its throttle, and goes on when the controller dies in the middle', async () => {
  const scene = await throttled(10_000, 200);
  await scene.world.request('setTopicGoals', { name: 'orders', replicas: 4 });
  await scene.world.run(5000);
  const { controller } = scene;
  controller.crash();
  await scene.world.run(1000);
  controller.start();
  const tookMs = 6000 + (await untilLaidOut(scene));
  expect(scene.state.isr).toHaveLength(4);
  expect(tookMs).toBeGreaterThan(18_000);
  expect(tookMs).toBeLessThan(25_000);
});

test('a partition that takes in ten times the throttle is still moved', async () => {
  const scene = await throttled(5000, 50);
  await scene.world.request('setTopicGoals', { name: 'orders', replicas: 4 });
  for (let count = 0; count < 1000 && scene.state.isr.length < 4; count++) {
    scene.send(KILOBYTE);
    await scene.world.run(20);
  }
  expect(scene.state.isr).toHaveLength(4);
});

test('a dead broker is drained from the other replicas and then forgotten, and a rebuild does not wait for it', async () => {
  const scene = await Scene.start();
  const { world } = scene;
  await world.request('reassignPartitions', { ...scene.id, replicas: [4, 3, 0] });
  await scene.untilHealthy();
  await scene.write('kept');
  world.machines[4].crash();
  await world.request('changeLayout', { brokers: 3 });
  await world.until('broker 4 is not forgotten', () => !world.image.brokers.has(4) && isLaidOut(world.image));
  expect(scene.state.replicas.toSorted()).toEqual([0, 1, 2]);
  expect(world.image.brokers.has(3)).toBe(true);
  world.machines[3].stop();
  await world.until('broker 3 is not forgotten', () => !world.image.brokers.has(3));
  world.api.restore();
  await world.until('the metadata is not rebuilt', () => world.image.rebuilds === 1);
  await scene.write('after');
  expect(scene.valuesOn(world.machines[1])).toEqual(['kept', 'after']);
});

test('a lone broker that is joined by two gives its internal topics three replicas, and shares out their leaders', async () => {
  const world = new World({
    seed: 1,
    brokers: 3,
    settings: { 'cluster.brokers': '1', 'offsets.topic.num.partitions': '6' },
  });
  const [first] = world.machines;
  first.start();
  await world.until('the broker is not ready', () => first.broker?.readiness().ready === true);
  void first.broker?.groups.ensureTopic();
  await world.request('changeLayout', { brokers: 1 });
  await world.request('changeLayout', { brokers: 3 });
  await world.startAll();
  await untilLaidOut({ world });
  const [{ partitions }] = world.image.topics.values();
  expect(partitions.map(({ isr }) => isr.length)).toEqual([3, 3, 3, 3, 3, 3]);
  expect(partitions.map(({ leader }) => leader).sort()).toEqual([0, 0, 1, 1, 2, 2]);
});

test('a leaving broker that holds the only copy is kept until it is back and drained', async () => {
  const scene = await Scene.start();
  const { world } = scene;
  await world.request('reassignPartitions', { ...scene.id, replicas: [4] });
  await scene.untilHealthy();
  await scene.write('kept');
  world.machines[4].crash();
  await world.request('createTopics', { name: 'other', assignment: [[3]], config: {} });
  await world.request('changeLayout', { brokers: 3 });
  await world.run(20_000);
  const [, other] = world.image.topics.values();
  expect([scene.state.replicas, world.image.brokers.has(4)]).toEqual([[4], true]);
  expect(other.partitions[0].replicas[0]).toBeLessThan(3);
  world.machines[4].start();
  await world.until('it is not drained', () => !scene.state.replicas.includes(4));
  expect(scene.valuesOn(scene.leader)).toEqual(['kept']);
});

test('a demoted broker leads only while no other can, is not the controller, and leads again once restored', async () => {
  const scene = await Scene.start({ controllerHolds: 'leader', config: { 'min.insync.replicas': '1' } });
  const { world, replicas } = scene;
  const [a, b, c] = replicas;
  await world.request('changeLayout', { demoted: [a.id] });
  expect(scene.state).toMatchObject({ leader: b.id, replicas: [a.id, b.id, c.id], isr: [a.id, b.id, c.id] });
  await world.until('the controller does not move', () => ![a, undefined].includes(world.controller));
  b.stop();
  await scene.untilState({ leader: c.id });
  c.stop();
  await scene.untilState({ leader: a.id });
  await scene.write('alone');
  await world.until('b does not stop', () => b.isDown);
  b.start();
  await scene.untilState({ leader: b.id });
  await world.request('changeLayout', { demoted: [] });
  expect(scene.leader).toBe(a);
});

test.each([1, 2, 3])(
  'the Lease passes over demoted brokers, and one takes it if no other can, seed %i',
  async (seed) => {
    const scene = await Scene.start({ seed });
    const { world } = scene;
    const [a] = scene.replicas;
    await world.request('changeLayout', { demoted: world.machines.flatMap(({ id }) => (id === a.id ? [] : id)) });
    expect(await world.until('it is not the controller', () => world.controller === a)).toBeLessThan(500);
    await scene.untilHealthy();
    expect(world.image.controllerEpoch).toBe(2);
    a.crash();
    expect(await scene.write('after')).toBeLessThan(1000);
  },
);

test.each([1, 2, 3])('restarts that wait only for readiness never refuse a write, seed %i', async (seed) => {
  const scene = await Scene.start({
    seed,
    controllerHolds: 'follower',
    settings: { 'replica.fetch.max.bytes': '100' },
  });
  const { world } = scene;
  const answers: { errorCode?: number }[] = [];
  const writing = () => {
    answers.push(scene.send(String(answers.length)));
    world.scheduler.after(10, writing);
  };
  writing();
  for (const machine of scene.replicas) {
    expect(mayStop(world.image, machine.id).mayStop).toBe(true);
    machine.stop();
    await world.run(2000);
    machine.start();
    await world.until('it is not ready', () => machine.broker?.readiness().ready === true);
    await world.run(5);
  }
  const codes = new Set(answers.map(({ errorCode }) => errorCode));
  expect(codes).toContain(ErrorCode.NONE);
  expect(codes).not.toContain(ErrorCode.NOT_ENOUGH_REPLICAS);
  expect(codes).not.toContain(ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND);
});

test('a broker that is cut off is unready, although it has not heard that it is fenced', async () => {
  const scene = await Scene.start();
  const [a] = scene.replicas;
  scene.cutOff(a);
  await scene.world.run(3000);
  expect(a.broker?.readiness()).toEqual({ ready: false, reason: expect.stringContaining('cut off') });
});

test('all stay ready when the controller dies while the API server is down', async () => {
  const scene = await Scene.start();
  scene.world.api.mode = 'refusing';
  scene.controller.crash();
  await scene.world.run(10_000);
  expect(scene.replicas.map(({ broker }) => broker?.readiness().ready)).toEqual([true, true, true, true]);
});

test("a cluster-wide default reaches every topic with no restart, outlives the controller, and is no single broker's", async () => {
  const scene = await Scene.start({ settings: { 'log.retention.ms': '5' } });
  const { world } = scene;
  const retention = () => scene.replicaOn(scene.leader)?.config['retention.ms'];
  const config = { 'log.retention.hours': '2' };
  expect((await world.request('configureBrokers', { brokerId: 0, config })).ok).toBe(false);
  await world.request('configureBrokers', { brokerId: ALL_BROKERS, config });
  scene.controller.crash();
  await world.run(3000);
  expect(retention()).toBe(7_200_000);
  await world.request('configureBrokers', { brokerId: ALL_BROKERS, config: {} });
  await world.run(100);
  expect(retention()).toBe(5);
});
