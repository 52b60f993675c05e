import type { ClusterImage } from '../../broker/metadata/image.ts';
import type { World } from '../world/world.ts';
import type { Faults } from './faults.ts';

/** What an edit of a Cluster or a Topic asks of the brokers, and what a scheduler does to them. */
export function operations(world: World, faults: Faults, minReplicas: number): (() => void)[] {
  const { dice, machines, zones } = world;
  const ids = machines.map(({ id }) => id);
  const { name } = dice.pick([...world.image.topics.values()].filter((topic) => topic.name.startsWith('topic')));
  return [
    () => faults.ask('changeLayout', { brokers: dice.int(3, ids.length) }),
    () => faults.ask('changeLayout', { brokers: dice.pick([3, ids.length]) }),
    () => faults.ask('changeLayout', { demoted: dice.shuffled(ids).slice(0, dice.int(0, 3)) }),
    () => faults.ask('changeLayout', { balance: dice.chance(0.8) }),
    () => faults.ask('setTopicGoals', { name, replicas: dice.int(minReplicas, 4) }),
    () => faults.ask('setTopicGoals', { name, leaderZones: dice.shuffled([...zones]).slice(0, dice.int(0, 2)) }),
    () => {
      for (const machine of machines)
        machine.node = `node-${machine.zone ?? ''}${dice.int(0, zones.length > 0 ? 1 : 3)}`;
      faults.kinds.stop();
    },
  ];
}

export function isLaidOut({ layout, topics }: ClusterImage): boolean {
  if (layout.filling !== null || layout.spreading) return false;
  return [...topics.values()].every(({ wantedReplicas }) => wantedReplicas === undefined);
}

/** Once all is quiet: nothing is on a broker that is leaving, replicas are apart, and leaders are where they are wanted. */
export function checkLayout({ layout, topics, brokers }: ClusterImage): void {
  const nodesOf = (ids: readonly number[]) => new Set(ids.map((id) => brokers.get(id)?.node)).size;
  const nodes = nodesOf([...brokers.keys()].filter((id) => id < (layout.brokers ?? Infinity)));
  for (const { name, partitions, leaderZones = [] } of topics.values()) {
    for (const [index, { replicas, leader }] of partitions.entries()) {
      const amiss = (what: string) => new Error(`no progress: ${name}-${index} ${what}`);
      if (replicas.some((id) => id >= (layout.brokers ?? Infinity))) throw amiss('is on a broker that is leaving');
      if (nodesOf(replicas) < Math.min(replicas.length, nodes)) throw amiss('has replicas that need not share a node');
      const isDemoted = (id: number) => layout.demoted.includes(id);
      if (isDemoted(leader) && !replicas.every(isDemoted)) throw amiss('is led by a demoted broker');
      const zone = leaderZones[index % leaderZones.length];
      if (zone === undefined) continue;
      if (brokers.get(replicas[0])?.zone !== zone) throw amiss(`prefers a leader outside ${zone}`);
      if (leader !== replicas[0] && !isDemoted(replicas[0])) throw amiss(`is not led from ${zone}`);
    }
  }
}
