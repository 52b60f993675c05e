import type { V1StatefulSet } from '@kubernetes/client-node';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import { DEFAULT_POOL, poolsOf } from '../../../crds/cluster-pools.ts';
import { CLUSTER_LABEL } from '../../../crds/kind.ts';
import { BrokerMap, statefulSetName } from '../../../kube/broker-map.ts';
import type { Stored } from '../../../kube/objects.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';
import { NameTaken } from '../name-taken.ts';
import type { Inventory } from './inventory.ts';
import { listParts } from './numbering.ts';

export async function takeInventory({ api, caches }: Context, cluster: ClusterObject): Promise<Inventory> {
  const { metadata } = cluster;
  const statefulSets = await listParts<V1StatefulSet>(api, 'StatefulSet', metadata);
  const objects = { statefulSets, pods: caches.podsOf(metadata), claims: caches.claimsOf(metadata) };
  const map = BrokerMap.of(cluster, objects);
  const unnumbered = cluster.spec.pools?.find(({ name }) => !map.firstIds.has(name));
  if (unnumbered !== undefined) throw new Error(`The pool ${unnumbered.name} has no ids yet.`);
  const neighbours = [
    ...caches.managed.StatefulSet.list(metadata.namespace),
    ...caches.claims.list(metadata.namespace),
  ];
  const taken = takenName(map, cluster.spec, neighbours);
  if (taken !== undefined) throw new NameTaken(taken);
  return { map, ...objects };
}

/** The pool `fast` of `events` would have the StatefulSet of the Cluster `events-fast`, and perhaps its claims. */
export function takenName(map: BrokerMap, spec: ClusterSpec, neighbours: readonly Stored[]): string | undefined {
  for (const { name: pool, brokers } of poolsOf(spec)) {
    const wanted = [statefulSetName(map.cluster, pool), ...map.placesIn(pool, brokers).map(({ claim }) => claim)];
    const { metadata } =
      neighbours.find(
        ({ metadata }) => metadata.labels?.[CLUSTER_LABEL] !== map.cluster && wanted.includes(metadata.name),
      ) ?? {};
    if (metadata === undefined) continue;
    const kind = metadata.name === wanted[0] ? 'StatefulSet' : 'claim';
    const remedy = `Give ${pool === DEFAULT_POOL ? 'this Cluster' : `the pool ${pool}`} another name.`;
    return `The ${kind} ${metadata.name} belongs to the Cluster ${metadata.labels?.[CLUSTER_LABEL]}. ${remedy}`;
  }
  return undefined;
}
