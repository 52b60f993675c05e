// Which broker ids a Cluster's spec stands for.
import type { ClusterSpec } from '../crds/cluster.ts';
import { DEFAULT_POOL, IDS_PER_POOL, MAX_POOLS, type PooledSpec, poolsOf } from '../crds/cluster-pools.ts';
import { BrokerMap, firstIdOf, type Named, type PoolObjects, type PoolRange, poolOf } from './broker-map.ts';
import { brokerIdOf } from './names.ts';

/**
 * A new pool gets the lowest range that nothing uses. One that is gone keeps its own for a while, so that it has the
 * same ids if it comes back, and so that an id which is left in `drainedBrokers` names no broker of the next.
 */
export function withEveryPool(
  cluster: Named,
  { brokers, pools = [] }: Pick<PooledSpec, 'brokers' | 'pools'>,
  objects: PoolObjects,
): BrokerMap {
  const known = BrokerMap.of(cluster, objects);
  const parts = [...(objects.pods ?? []), ...(objects.claims ?? [])];
  const used = new Set([...pools.map(({ name }) => name), ...[...parts, ...(objects.statefulSets ?? [])].map(poolOf)]);
  const gone = [...known.firstIds.keys()].filter((pool) => !used.has(pool));
  const forgotten = gone.slice(0, -MAX_POOLS);
  const ranges: PoolRange[] = [...known.firstIds].filter(([pool]) => !forgotten.includes(pool));
  const taken = new Set([
    ...ranges.map(([, firstId]) => firstId),
    ...parts.map(({ metadata }) => firstIdOf(brokerIdOf({ metadata: { name: metadata?.name ?? '' } }))),
  ]);
  const running = objects.statefulSets?.find((set) => poolOf(set) === DEFAULT_POOL)?.spec?.replicas ?? 0;
  let next = IDS_PER_POOL;
  for (const { name } of pools.filter((pool) => !known.firstIds.has(pool.name))) {
    while (taken.has(next) || next < Math.max(brokers, running)) next += IDS_PER_POOL;
    taken.add(next);
    ranges.push([name, next]);
  }
  return new BrokerMap(known.cluster, ranges);
}

/** The ids of all that the spec runs. */
export function declaredIds(map: BrokerMap, spec: ClusterSpec): number[] {
  const places = poolsOf(spec).flatMap(({ name, brokers }) => map.placesIn(name, brokers));
  return places.map(({ id }) => id).sort((a, b) => a - b);
}

/** The ids of those that are to hold the replicas. */
export function wantedMembers(map: BrokerMap, spec: ClusterSpec): number[] {
  return declaredIds(map, spec).filter((id) => !spec.drainedBrokers?.includes(id));
}
