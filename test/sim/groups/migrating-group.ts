import type { TopicState } from '../../../broker/metadata/entities/topics.ts';
import type { Dice } from '../../world/dice.ts';
import type { World } from '../../world/world.ts';
import { MigratingConsumer } from './migrating-consumer.ts';
import { TenureLedger } from './tenure-ledger.ts';
import type { Group } from './workload.ts';

/** A group of the consumer protocol, in which members may also speak the classic one. No partition has two owners. */
export function migratingGroup(world: World, dice: Dice, groupId: string, topic: TopicState): Group {
  const ledger = new TenureLedger();
  const group = { groupId, topic, ledger, classicChance: dice.pick([0, 0.5]) };
  const consumers = Array.from(
    { length: dice.int(2, 3) },
    (_, index) => new MigratingConsumer(world, group, `${groupId}${index}`, dice.chance(0.3)),
  );
  const snapshot = () => consumers.map(({ tenures, done }) => ({ tenures: new Map(tenures), ...done }));
  return {
    ledger,
    consumers,
    watchAgreement() {
      const before = snapshot();
      return () => {
        const partitions = consumers.flatMap(({ tenures }) => [...tenures.keys()]).sort();
        const hasGoneOn = snapshot().every(({ tenures, commits, checkedFetches }, index) => {
          const earlier = before[index];
          const isSame = [...tenures].every(([partition, tenure]) => earlier.tenures.get(partition) === tenure);
          return isSame && commits > earlier.commits && checkedFetches > earlier.checkedFetches;
        });
        return hasGoneOn && partitions.join() === [...topic.partitions.keys()].join();
      };
    },
  };
}
