import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import { topicNamed } from '../../../broker/metadata/image.ts';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import { demand } from '../progress.ts';
import type { RunningWorkload, Workload } from '../workload.ts';
import { classicGroup } from './classic-group.ts';
import { SESSION_TIMEOUT_MS } from './migrating-consumer.ts';
import { migratingGroup } from './migrating-group.ts';

const TOPIC = 'topic-groups';

/** One group and its members. */
export interface Group {
  readonly ledger: { readonly acknowledged: number };
  readonly consumers: readonly { isFickle: boolean; isStopped: boolean; run(): Promise<void> }[];
  /** What it returns says whether the members have since shared out all partitions, and gone on committing and reading. */
  watchAgreement(): () => boolean;
}

/** Consumer groups of either protocol. No commit is lost, and the members agree once the faults have healed. */
export function groups(dice: Dice): Workload {
  return {
    brokers: dice.pick([3, 3, 4]),
    settings: {
      'offsets.topic.num.partitions': dice.pick(['1', '2']),
      'group.min.session.timeout.ms': '1000',
      'group.initial.rebalance.delay.ms': dice.pick(['0', '300']),
      'group.consumer.session.timeout.ms': String(SESSION_TIMEOUT_MS),
      'group.consumer.heartbeat.interval.ms': '200',
      'group.consumer.assignment.interval.ms': dice.pick(['0', '1000']),
      'log.roll.ms': dice.pick(['1000', '604800000']),
    },
    start: ({ world }) => start(world, dice),
  };
}

async function start(world: World, dice: Dice): Promise<RunningWorkload> {
  await world.order('createTopics', { name: TOPIC, partitions: 4, replicas: 3, config: {} });
  await world.until('the topic is not known', () => world.isHealthy);
  const topic = topicNamed(world.image, TOPIC) as TopicState;
  const newGroup = dice.pick([classicGroup, migratingGroup]);
  const all = dice.pick([['a'], ['a', 'b']]).map((groupId) => newGroup(world, dice, groupId, topic));
  const consumers = all.flatMap((group) => group.consumers);
  for (const consumer of consumers) world.watch(consumer.run());
  await world.until(`${OFFSETS_TOPIC} is not made`, () => world.image.topicIdsByName.has(OFFSETS_TOPIC));

  return {
    calm() {
      for (const consumer of consumers) consumer.isFickle = false;
    },
    async finish() {
      let checks: (() => boolean)[] | undefined;
      const haveAgreed = () => {
        const result = world.isHealthy && checks?.every((agrees) => agrees()) === true;
        checks = all.map((group) => group.watchAgreement());
        return result;
      };
      await demand(world, 'the members do not agree', haveAgreed, 2000);
      for (const consumer of consumers) consumer.isStopped = true;
    },
    check: () => ({ 'offsets committed': all.reduce((sum, { ledger }) => sum + ledger.acknowledged, 0) }),
  };
}
