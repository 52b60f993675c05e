import { partitionOfKey } from '../../../broker/coordination/role.ts';
import { type TopicState, topicNamed } from '../../../broker/metadata/image.ts';
import { TRANSACTIONS_TOPIC } from '../../../broker/transactions/context.ts';
import { Dice } from '../../world/dice.ts';
import { World } from '../../world/world.ts';
import { Faults } from '../faults.ts';
import { LossBudget } from '../loss-budget.ts';
import type { Outcome } from '../simulate.ts';
import { Connections } from './connections.ts';
import { Ledger } from './ledger.ts';
import { Reader } from './reader.ts';
import { Writer } from './writer.ts';

const HEAL_WITHIN_MS = 150_000;

/** One run of transactions under faults: nothing aborted is read, no commit is lost or torn, and none hangs. */
export async function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const shape = new Dice(~seed);
  const rules = { flushes: shape.chance(0.25), losesData: shape.chance(0.7) };
  const settings = {
    'offsets.topic.num.partitions': '1',
    'transaction.state.log.num.partitions': shape.pick(['1', '2']),
    // Within the promise no transaction is orphaned, so one that hangs must show. Nor may a live one be taken for it.
    'transaction.orphan.check.interval.ms': shape.pick(['500', '10000000', '10000000']),
    'replica.fetch.max.bytes': shape.pick(['100', '1048576']),
    'log.roll.ms': shape.pick(['1000', '604800000']),
    'log.cleaner.backoff.ms': '700',
    'log.cleaner.delete.retention.ms': shape.pick(['3000', '86400000']),
    ...(rules.flushes && { 'log.flush.interval.messages': '1' }),
  };
  const world = new World({ seed, brokers: shape.pick([3, 5, 5, 6]), settings, print });
  const topic = await prepare(world);
  const faults = new Faults(world, { ...rules, budget: new LossBudget(rules.losesData) });
  const ledger = new Ledger();
  const reader = new Reader(world, topic, ledger);
  const ids = shape.pick([['a'], ['a', 'b']]);
  const teams = ids.map((transactionalId) => {
    const beforeCommit = () => {
      const partitions = topicNamed(world.image, TRANSACTIONS_TOPIC)?.partitions ?? [];
      if (world.dice.chance(0.05))
        faults.cutOffFollowers(partitions[partitionOfKey(transactionalId, partitions.length)]);
    };
    const job = { transactionalId, topic, ledger, beforeCommit };
    const size = shape.int(1, 2);
    return Array.from(
      { length: size },
      (_, index) => new Writer(world, job, `${transactionalId}${index}`, shape.pick([1, 2] as const)),
    );
  });
  const writing = teams.flat().map((writer) => writer.run());
  const reading = [
    ...topic.partitions.map((_, index) => reader.follow(index)),
    ...ids.map((id) => reader.followOffset(id)),
  ];
  for (const work of [...writing, ...reading]) world.watch(work);

  await faults.strike(shape, () => world.dice.chance(0.4) && faults.cutOffFollowers());
  for (const [index, writer] of teams.flatMap((team) => [...team.entries()])) {
    Object.assign(writer, { isFickle: false, isStopped: index > 0 });
  }
  const before = teams.map(([writer]) => writer.commits);
  await healUntil(world, 'no transaction commits', () =>
    teams.every(([{ commits }], index) => commits > before[index]),
  );
  for (const [writer] of teams) writer.isStopped = true;
  await settled(world, 'a producer is stuck', Promise.all(writing));
  await healUntil(world, 'a transaction hangs', () => world.isHealthy && hasReadAll(world, topic, reader));

  const offsets = ids.map(async (id) => [id, await reader.offsetOf(id, new Connections(world, 'auditor'))] as const);
  ledger.checkWhole(new Map(await settled(world, 'an offset stays unstable', Promise.all(offsets))));
  return { acknowledged: ledger.committed, events: world.scheduler.eventCount, elections: world.elections };
}

async function prepare(world: World): Promise<TopicState> {
  await world.startAll();
  await world.request('createTopics', { name: 'topic', partitions: 3, replicas: 3, config: {} });
  const { groups, transactions } = world.machines[0].broker ?? {};
  await settled(
    world,
    'the internal topics are not made',
    Promise.all([groups?.ensureTopic(), transactions?.ensureTopic()]),
  );
  return topicNamed(world.image, 'topic') as TopicState;
}

async function healUntil(world: World, what: string, holds: () => boolean): Promise<void> {
  for (const endMs = world.scheduler.nowMs + HEAL_WITHIN_MS; !holds(); await world.run(100)) {
    if (world.scheduler.nowMs > endMs) throw new Error(`no progress: ${what}`);
    for (const machine of world.machines) machine.start();
  }
}

async function settled<Value>(world: World, what: string, work: Promise<Value>): Promise<Value> {
  let isDone = false;
  void work.then(
    () => (isDone = true),
    () => undefined,
  );
  await healUntil(world, what, () => isDone);
  return work;
}

/** No coordinator has a transaction left, and the reader is at the end of every replica. */
function hasReadAll({ machines }: World, topic: TopicState, { positions }: Reader): boolean {
  return machines.every(({ broker }) => {
    const tables = [...(broker?.transactions.servingTables().values() ?? [])];
    const logs = [...(broker?.replicas() ?? [])].map(({ log }) => log);
    return (
      tables.every(({ openCount }) => openCount === 0) &&
      logs.every((log) => log.stableOffset === log.endOffset) &&
      logs.every(({ id, endOffset }) => id.topicId !== topic.id || positions[id.partition] === endOffset)
    );
  });
}
