import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import { Consumer } from './consumer.ts';
import { Ledger } from './ledger.ts';
import type { Group } from './workload.ts';

/** A classic group. No generation has two assignments, and in the end all members are in one. */
export function classicGroup(world: World, dice: Dice, groupId: string, topic: TopicState): Group {
  const ledger = new Ledger();
  const consumers = Array.from(
    { length: dice.int(1, 3) },
    (_, index) => new Consumer(world, { groupId, topic, ledger }, `${groupId}${index}`, dice.chance(0.3)),
  );
  return {
    ledger,
    consumers,
    watchAgreement() {
      const before = new Map(consumers.map(({ holding }) => [holding, holding && { ...holding }]));
      return () => {
        const partitions = consumers.flatMap(({ holding }) => holding?.partitions ?? []);
        if (partitions.length !== topic.partitions.length || new Set(partitions).size !== partitions.length)
          return false;
        return consumers.every(({ holding }) => {
          const earlier = before.get(holding);
          if (!holding || !earlier || holding.generation !== consumers[0].holding?.generation) return false;
          return holding.commits > earlier.commits && holding.checkedFetches > earlier.checkedFetches;
        });
      };
    },
  };
}
