import type { Site } from '../../metadata/spread.ts';
import type { BrokerModel } from './cluster-model.ts';

const BISECTIONS = 50;

/**
 * How much of a partition with `factor` replicas each broker should hold on average, from 0 to 1. It is the same for all,
 * unless keeping zones and nodes apart forbids that: a broker that is alone in one of three zones holds every partition.
 */
export function fairShares(brokers: readonly BrokerModel[], factor: number): Map<BrokerModel, number> {
  const nodes = divide(factor, brokers, 'zone').flatMap(([members, replicas]) => divide(replicas, members, 'node'));
  return new Map(nodes.flatMap(([members, replicas]) => members.map((broker) => [broker, replicas / members.length])));
}

/** The brokers of each zone or node, with how many of the replicas they hold between them. */
function divide(replicas: number, brokers: readonly BrokerModel[], by: keyof Site): [BrokerModel[], number][] {
  const groups = new Map<string, BrokerModel[]>();
  for (const broker of brokers) groups.set(broker[by], [...(groups.get(broker[by]) ?? []), broker]);
  const total = (perGroup: (size: number) => number): number =>
    [...groups.values()].reduce((sum, { length }) => sum + perGroup(length), 0);

  // Every group that is large enough holds this many, or one more.
  let base = 0;
  while (base < replicas && total((size) => Math.min(size, base + 1)) <= replicas) base++;
  const perGroup = (size: number, level: number): number => Math.min(size, base + 1, Math.max(base, level * size));

  let [low, high] = [0, 1];
  for (let step = 0; step < BISECTIONS; step++) {
    const level = (low + high) / 2;
    if (total((size) => perGroup(size, level)) < replicas) low = level;
    else high = level;
  }
  return [...groups.values()].map((members) => [members, perGroup(members.length, low)]);
}
