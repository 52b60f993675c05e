import { expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { ALL_BROKERS } from '../../../broker/settings/broker-config.ts';
import { World } from '../../world/world.ts';
import { isLaidOut } from '../operations/workload.ts';
import { Scene } from './scene.ts';

const holders = ({ image }: World): number[] =>
  [
    ...new Set([...image.topics.values()].flatMap(({ partitions }) => partitions.flatMap(({ replicas }) => replicas))),
  ].sort();

function untilOnly(world: World, members: number[]): Promise<number> {
  const isDone = () => holders(world).every((id) => members.includes(id)) && isLaidOut(world.image) && world.isHealthy;
  return world.until(`replicas are not only on ${members}`, isDone, 120_000);
}

test('a drained middle broker gets nothing from a new topic, a balancing or a healing, until it is taken back', async () => {
  const { world } = await Scene.start({ settings: { 'broker.replace.after.ms': '10000' } });
  const members = [0, 1, 3, 4];
  await world.request('createTopics', { name: 'wide', partitions: 10, replicas: 3, config: {} });
  await world.request('changeLayout', { members });
  await untilOnly(world, members);
  let wasGiven = false;
  world.onCommit(() => {
    wasGiven ||= holders(world).includes(2);
  });
  await world.request('createTopics', { name: 'later', partitions: 10, replicas: 3, config: {} });
  expect(await world.request('createTopics', { name: 'by-hand', assignment: [[2]], config: {} })).toMatchObject({
    ok: false,
  });
  await world.request('changeLayout', { balance: true });
  await untilOnly(world, members);
  world.machines[4].crash();
  await world.until('it is not healed', () => !holders(world).includes(4), 120_000);
  expect(wasGiven).toBe(false);

  world.machines[2].crash();
  await world.until('it is not forgotten', () => !world.image.brokers.has(2));
  for (const id of [2, 4]) world.machines[id].start();
  await world.request('changeLayout', { brokers: 5 });
  await world.until('it gets nothing', () => holders(world).includes(2), 120_000);
});

test('all data moves to other brokers across the zones, also when that is taken back halfway', async () => {
  const scene = await Scene.start({
    brokers: 7,
    zones: ['a', 'b', 'c'],
    settings: { 'replica.fetch.max.bytes': '2000' },
  });
  const { world } = scene;
  const [old, next] = [
    [0, 1, 2],
    [3, 4, 5, 6],
  ];
  await world.request('changeLayout', { members: old });
  await world.request('createTopics', { name: 'wide', partitions: 8, replicas: 3, config: {} });
  await untilOnly(world, old);
  const values = Array.from({ length: 40 }, (_, at) => String(at).padEnd(1000));
  for (const value of values) await scene.write(value);
  await world.request('configureBrokers', {
    brokerId: ALL_BROKERS,
    config: { 'reassignment.bytes.per.second': '10000' },
  });
  for (const members of [next, old, next]) {
    await world.request('changeLayout', { members });
    await world.run(world.dice.int(500, 3000));
  }
  const { controller } = scene;
  controller.crash();
  await world.run(1000);
  controller.start();
  await untilOnly(world, next);
  expect(holders(world)).toEqual(next);
  for (const { partitions } of world.image.topics.values())
    for (const { replicas } of partitions) expect(new Set(replicas.map((id) => world.machines[id].zone)).size).toBe(3);
  expect(scene.valuesOn(scene.leader)).toEqual(values);
});

test("members that are too few for a topic's replicas are refused, whatever their ids", async () => {
  const { world } = await Scene.start();
  expect(await world.request('changeLayout', { members: [3, 4] })).toMatchObject({
    errorCode: ErrorCode.INVALID_REPLICATION_FACTOR,
  });
});

test('a new cluster forms of the brokers that it is told of, though their ids have gaps', async () => {
  const world = new World({ seed: 1, brokers: 5, settings: { 'cluster.brokers': '2', 'cluster.broker.ids': '2,4' } });
  world.machines[2].start();
  await world.run(10_000);
  expect(world.image.clusterId).toBe('');
  world.machines[4].start();
  await world.until('it does not form', () => world.image.brokers.size === 2);
});
