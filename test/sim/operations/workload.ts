import type { ClusterImage } from '../../../broker/metadata/image.ts';
import type { Dice } from '../../world/dice.ts';
import { workloadTopics } from '../faults/faults.ts';
import type { Run, Workload } from '../workload.ts';

/** With each fault, a change of size, replicas, demotions, leader zones or nodes. The cluster ends as it was told to. */
export function operations(dice: Dice): Workload {
  return {
    brokers: dice.pick([4, 5, 6]),
    zones: dice.pick([[], ['a', 'b'], ['a', 'b', 'c']]),
    async start(run) {
      const { world } = run;
      if (workloadTopics(world).length === 0)
        await world.order('createTopics', { name: 'topic-operations', partitions: 4, replicas: 3, config: {} });
      let changes = 0;
      return {
        onFault(chance) {
          chance.pick(possibleChanges(run, chance))();
          changes++;
        },
        finish: async () => {},
        isSettled: () => isLaidOut(world.image) && !awaitsZonesLeader(world.image),
        check() {
          checkLayout(world.image);
          return { 'changes asked for': changes };
        },
      };
    },
  };
}

/** What an edit of a Cluster or a Topic asks of the brokers, and what a scheduler does to them. */
function possibleChanges({ world, faults }: Run, dice: Dice): (() => void)[] {
  const { machines, zones } = world;
  const ids = machines.map(({ id }) => id);
  const { name } = dice.pick(workloadTopics(world));
  return [
    () => faults.ask('changeLayout', { brokers: dice.int(3, ids.length) }),
    () => faults.ask('changeLayout', { brokers: dice.pick([3, ids.length]) }),
    () => faults.ask('changeLayout', { demoted: dice.shuffled(ids).slice(0, dice.int(0, 3)) }),
    () => faults.ask('changeLayout', { balance: dice.chance(0.8) }),
    () => faults.ask('setTopicGoals', { name, replicas: dice.int(faults.rules.losesData ? 3 : 1, 4) }),
    () => faults.ask('setTopicGoals', { name, leaderZones: dice.shuffled([...zones]).slice(0, dice.int(0, 2)) }),
    () => {
      // Brokers on one node have one clock, so a machine with a clock of its own keeps its node.
      for (const machine of machines.filter(({ clockErrorMs }) => clockErrorMs === undefined))
        machine.node = `node-${machine.zone ?? ''}${dice.int(0, zones.length > 0 ? 1 : 3)}`;
      faults.strike('stop', dice);
    },
  ];
}

export function isLaidOut({ layout, topics }: ClusterImage): boolean {
  if (layout.balancingTargets !== null || layout.spreading) return false;
  return [...topics.values()].every(({ wantedReplicas }) => wantedReplicas === undefined);
}

/** A broker that has crashed again and again waits longer than the calm lasts before it leads again. */
function awaitsZonesLeader({ layout, topics }: ClusterImage): boolean {
  return [...topics.values()].some(
    ({ partitions, leaderZones = [] }) =>
      leaderZones.length > 0 &&
      partitions.some(({ replicas: [first], leader }) => leader !== first && !layout.demoted.includes(first)),
  );
}

/** Once all is quiet: nothing is on a broker that is leaving, replicas are apart, and leaders are where they are wanted. */
function checkLayout({ layout, topics, brokers }: ClusterImage): void {
  const nodesOf = (ids: readonly number[]) => new Set(ids.map((id) => brokers.get(id)?.node)).size;
  const nodes = nodesOf([...brokers.keys()].filter((id) => id < (layout.brokers ?? Infinity)));
  for (const { name, partitions, leaderZones = [] } of topics.values()) {
    for (const [index, { replicas, leader }] of partitions.entries()) {
      const amiss = (what: string) => new Error(`wrong layout: ${name}-${index} ${what}`);
      if (replicas.some((id) => id >= (layout.brokers ?? Infinity))) throw amiss('is on a broker that is leaving');
      if (nodesOf(replicas) < Math.min(replicas.length, nodes)) throw amiss('has replicas that need not share a node');
      const isDemoted = (id: number) => layout.demoted.includes(id);
      if (isDemoted(leader) && !replicas.every(isDemoted)) throw amiss('is led by a demoted broker');
      const zone = leaderZones[index % leaderZones.length];
      if (zone === undefined) continue;
      if (brokers.get(replicas[0])?.zone !== zone) throw amiss(`prefers a leader outside ${zone}`);
    }
  }
}
