// Gives each pool its range of ids, and notes it on the Cluster before anything is made with it.
import type { V1StatefulSet } from '@kubernetes/client-node';
import { DEFAULT_POOL, IDS_PER_POOL, MAX_POOLS, type PooledSpec } from '../../../crds/cluster-pools.ts';
import {
  BrokerMap,
  firstIdOf,
  POOL_IDS_ANNOTATION,
  type PoolObjects,
  type PoolRange,
  poolOf,
} from '../../../kube/broker-map.ts';
import { brokerIdOf, selectorLabels, selectorText } from '../../../kube/names.ts';
import type { ObjectName, Stored } from '../../../kube/objects.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';

/** Resolves with the Cluster as it is afterwards. */
export async function numberPools({ api, caches }: Context, cluster: ClusterObject): Promise<ClusterObject> {
  const { metadata, spec } = cluster;
  const noted = metadata.annotations?.[POOL_IDS_ANNOTATION] ?? '';
  const cached = caches.brokerMapOf(cluster);
  const isNumbered = (spec.pools ?? []).every(({ name }) => cached.firstIds.has(name));
  if (spec.paused || (isNumbered && cached.annotation === noted)) return cluster;
  // A cache may not show yet what a restore has brought back.
  const [statefulSets, pods, claims] = await Promise.all([
    listParts<V1StatefulSet>(api, 'StatefulSet', metadata),
    listParts(api, 'Pod', metadata),
    listParts(api, 'PersistentVolumeClaim', metadata),
  ]);
  const { annotation } = withEveryPool(cluster, spec, { statefulSets, pods, claims });
  if (annotation === noted) return cluster;
  const annotations = { [POOL_IDS_ANNOTATION]: annotation || null };
  const written = await api.patch<ClusterObject>('Cluster', cluster, { metadata: { annotations } });
  if (written !== undefined) caches.clusters.wrote(cluster, written);
  return written ?? cluster;
}

/**
 * A new pool gets the lowest range that nothing uses. One that is gone keeps its own for a while, so that it has the
 * same ids if it comes back, and so that an id which is left in `drainedBrokers` names no broker of the next.
 */
export function withEveryPool(
  cluster: Pick<Stored, 'metadata'>,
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

/** Read afresh. */
export async function listParts<Body = Stored>(
  api: Context['api'],
  kind: 'StatefulSet' | 'Pod' | 'PersistentVolumeClaim',
  { namespace, name }: ObjectName,
): Promise<Stored<Body>[]> {
  return (await api.list<Body>(kind, namespace, selectorText(selectorLabels(name)))).items;
}
