import { OFFSETS_TOPIC } from '../../../broker/groups/offsets-topic.ts';
import { type TopicState, topicNamed } from '../../../broker/metadata/image.ts';
import { Faults } from '../faults.ts';
import { LossBudget } from '../loss-budget.ts';
import type { Outcome } from '../simulate.ts';
import { Dice } from '../world/dice.ts';
import { World } from '../world/world.ts';
import { Consumer } from './consumer.ts';
import { Ledger } from './ledger.ts';

const HEAL_WITHIN_MS = 150_000;
const PARTITIONS = 4;

/** One run of consumer groups under faults: no commit is lost, and the members agree once the faults have healed. */
export async function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const shape = new Dice(~seed);
  const rules = { flushes: shape.chance(0.25), losesData: shape.chance(0.7) };
  const settings = {
    'offsets.topic.num.partitions': shape.pick(['1', '2']),
    'group.min.session.timeout.ms': '1000',
    'group.initial.rebalance.delay.ms': shape.pick(['0', '300']),
    'replica.fetch.max.bytes': shape.pick(['100', '1048576']),
    'log.roll.ms': shape.pick(['1000', '604800000']),
    'log.cleaner.backoff.ms': '700',
    ...(rules.flushes && { 'log.flush.interval.messages': '1' }),
  };
  const world = new World({ seed, brokers: shape.pick([3, 3, 4]), settings, print });
  await world.startAll();
  await world.request('createTopics', { name: 'topic', partitions: PARTITIONS, replicas: 3, config: {} });
  await world.until('the topic is not known', () => world.isHealthy);

  const topic = topicNamed(world.image, 'topic') as TopicState;
  const groups = shape.pick([['a'], ['a', 'b']]).map((groupId) => {
    const ledger = new Ledger();
    const consumers = Array.from(
      { length: shape.int(1, 3) },
      (_, index) => new Consumer(world, { groupId, topic, ledger }, `${groupId}${index}`, shape.chance(0.3)),
    );
    return { ledger, consumers };
  });
  const consumers = groups.flatMap((group) => group.consumers);
  for (const consumer of consumers) world.watch(consumer.run());
  await world.until(`${OFFSETS_TOPIC} is not made`, () => world.image.topicIdsByName.has(OFFSETS_TOPIC));

  await new Faults(world, { ...rules, budget: new LossBudget(rules.losesData) }).strike(shape);
  for (const consumer of consumers) consumer.isFickle = false;
  await demandAgreement(
    world,
    groups.map((group) => group.consumers),
  );
  return {
    acknowledged: groups.reduce((sum, { ledger }) => sum + ledger.acknowledged, 0),
    events: world.scheduler.eventCount,
    elections: world.elections,
  };
}

/** In each group, all members share the partitions out within one generation, and go on committing and reading in it. */
async function demandAgreement(world: World, groups: readonly Consumer[][]): Promise<void> {
  const endMs = world.scheduler.nowMs + HEAL_WITHIN_MS;
  let before = new Map<object | undefined, { commits: number; checkedFetches: number }>();
  const agrees = (consumers: readonly Consumer[]) => {
    const partitions = consumers.flatMap(({ holding }) => holding?.partitions ?? []);
    if (partitions.length !== PARTITIONS || new Set(partitions).size !== PARTITIONS) return false;
    return consumers.every(({ holding }) => {
      const earlier = before.get(holding);
      if (!holding || !earlier || holding.generation !== consumers[0].holding?.generation) return false;
      return holding.commits > earlier.commits && holding.checkedFetches > earlier.checkedFetches;
    });
  };
  while (!(world.isHealthy && groups.every(agrees))) {
    if (world.scheduler.nowMs > endMs) throw new Error('no progress: the members do not agree');
    before = new Map(groups.flat().flatMap(({ holding }) => (holding ? [[holding, { ...holding }]] : [])));
    for (const machine of world.machines) machine.start();
    await world.run(2000);
  }
}
