import { type TopicState, topicNamed } from '../../../broker/metadata/image.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import { Dice } from '../../world/dice.ts';
import { World } from '../../world/world.ts';
import { Faults } from '../faults.ts';
import { LossBudget } from '../loss-budget.ts';
import type { Outcome } from '../simulate.ts';
import { classicWorkload } from './classic-workload.ts';
import { SESSION_TIMEOUT_MS } from './migrating-consumer.ts';
import { migratingWorkload } from './migrating-workload.ts';

const HEAL_WITHIN_MS = 150_000;
const PARTITIONS = 4;

/** One group and its members. */
export interface Workload {
  readonly ledger: { readonly acknowledged: number };
  readonly consumers: readonly { isFickle: boolean; run(): Promise<void> }[];
  /** What it returns says whether the members have since shared out all partitions, and gone on committing and reading. */
  watchAgreement(): () => boolean;
}

/**
 * One run of consumer groups under faults: no commit is lost, and the members agree once the faults have healed.
 * Even seeds run the classic protocol, and odd ones the consumer protocol.
 */
export async function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const shape = new Dice(~seed);
  const rules = { flushes: shape.chance(0.25), losesData: shape.chance(0.7) };
  const settings = {
    'offsets.topic.num.partitions': shape.pick(['1', '2']),
    'group.min.session.timeout.ms': '1000',
    'group.initial.rebalance.delay.ms': shape.pick(['0', '300']),
    'group.consumer.session.timeout.ms': String(SESSION_TIMEOUT_MS),
    'group.consumer.heartbeat.interval.ms': '200',
    'group.consumer.assignment.interval.ms': seed % 4 === 1 ? '0' : '1000',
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
  const workload = seed % 2 === 0 ? classicWorkload : migratingWorkload;
  const groups = shape.pick([['a'], ['a', 'b']]).map((groupId) => workload(world, shape, groupId, topic));
  const consumers = groups.flatMap((group) => group.consumers);
  for (const consumer of consumers) world.watch(consumer.run());
  await world.until(`${OFFSETS_TOPIC} is not made`, () => world.image.topicIdsByName.has(OFFSETS_TOPIC));

  await new Faults(world, { ...rules, budget: new LossBudget(rules.losesData) }).strike(shape);
  for (const consumer of consumers) consumer.isFickle = false;
  await demandAgreement(world, groups);
  return {
    acknowledged: groups.reduce((sum, { ledger }) => sum + ledger.acknowledged, 0),
    events: world.scheduler.eventCount,
    elections: world.elections,
  };
}

async function demandAgreement(world: World, groups: readonly Workload[]): Promise<void> {
  const endMs = world.scheduler.nowMs + HEAL_WITHIN_MS;
  for (let haveAgreed = false; !haveAgreed; ) {
    if (world.scheduler.nowMs > endMs) throw new Error('no progress: the members do not agree');
    const checks = groups.map((group) => group.watchAgreement());
    for (const machine of world.machines) machine.start();
    await world.run(2000);
    haveAgreed = world.isHealthy && checks.every((agrees) => agrees());
  }
}
