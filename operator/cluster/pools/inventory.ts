// What a Cluster's pools have in Kubernetes now, beside what its spec wants of them.
import type { V1Pod, V1StatefulSet } from '@kubernetes/client-node';
import { sortedSet } from '../../../broker/metadata/id-lists.ts';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import { DEFAULT_POOL } from '../../../crds/cluster-pools.ts';
import type { Problem } from '../../../crds/problems.ts';
import { type BrokerMap, poolOf } from '../../../kube/broker-map.ts';
import type { Stored } from '../../../kube/objects.ts';
import type { Claim } from '../claims.ts';

export interface Inventory {
  readonly map: BrokerMap;
  /** Read afresh, since a cache that lags could undo a growth. */
  readonly statefulSets: readonly Stored<V1StatefulSet>[];
  readonly pods: readonly Stored<V1Pod>[];
  readonly claims: readonly Claim[];
}

/** Only a default pool of more than 100 brokers can reach another's ids. */
export function overlapOf(map: BrokerMap, spec: ClusterSpec): Problem | undefined {
  const other = map.placesIn(DEFAULT_POOL, spec.brokers).find(({ pool }) => pool !== DEFAULT_POOL);
  const remedy = `the ids from ${other?.id} belong to the pool ${other?.pool}. Add the brokers to a pool`;
  return other && { field: 'spec.brokers', value: spec.brokers, remedy };
}

export function statefulSetOf({ statefulSets }: Inventory, pool: string): Stored<V1StatefulSet> | undefined {
  return statefulSets.find((set) => poolOf(set) === pool);
}

/** The ids of those that are to run at present. While a StatefulSet is replaced, its Pods tell. */
export function presentIds(inventory: Inventory): number[] {
  const { map, statefulSets, pods } = inventory;
  const ownerless = pods.filter((pod) => statefulSetOf(inventory, poolOf(pod)) === undefined);
  const places = [
    ...statefulSets.flatMap((set) => map.placesIn(poolOf(set), set.spec?.replicas ?? 0)),
    ...ownerless.flatMap((pod) => map.placeOf(pod) ?? []),
  ];
  return sortedSet(places.map(({ id }) => id));
}

/** Of that broker. */
export function partOf<Part extends Stored>(map: BrokerMap, parts: readonly Part[], id: number): Part | undefined {
  const { pod, claim } = map.place(id);
  return parts.find(({ metadata }) => metadata.name === pod || metadata.name === claim);
}
