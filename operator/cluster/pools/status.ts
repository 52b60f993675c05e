// How far the pools are, for the Cluster's status.

import type { ClusterSpec, ClusterStatus } from '../../../crds/cluster.ts';
import { DEFAULT_POOL, MAX_POOLS_SHOWN, type PoolStatus, poolsOf } from '../../../crds/cluster-pools.ts';
import { type BrokerMap, poolOf } from '../../../kube/broker-map.ts';
import type { PoolReading } from '../../metrics/pool-figures.ts';
import { met, underway, type Verdict } from '../../runtime/status.ts';
import { isReady, listed } from '../pod-state.ts';
import type { ClusterView, Serving } from '../view.ts';
import type { Inventory } from './inventory.ts';
import { emptiedIn } from './running.ts';
import { claimsInUse } from './shapes.ts';

export function poolFields(
  spec: ClusterSpec,
  inventory: Omit<Inventory, 'statefulSets'>,
  view: ClusterView,
  last: ClusterStatus = {},
): Pick<ClusterStatus, 'pools' | 'defaultPoolBrokers'> {
  const { map, pods } = inventory;
  const names = new Set([...poolsOf(spec).map(({ name }) => name), ...pods.map(poolOf)]);
  const pools = [...names].map((name): PoolStatus => {
    const own = pods.filter((pod) => poolOf(pod) === name);
    const held = view.serving ? view.brokers.filter(({ id }) => map.place(id).pool === name) : undefined;
    const [claim] = claimsInUse(
      inventory,
      own.flatMap((pod) => map.placeOf(pod) ?? []).sort((a, b) => a.id - b.id),
    );
    return {
      name,
      firstId: name === DEFAULT_POOL ? 0 : map.firstIds.get(name),
      brokers: own.length,
      readyBrokers: own.filter(isReady).length,
      replicas:
        held?.reduce((sum, { replicas }) => sum + replicas, 0) ??
        last.pools?.find((pool) => pool.name === name)?.replicas,
      className: claim?.spec?.storageClassName || undefined,
    };
  });
  pools.sort((a, b) => (a.firstId ?? Infinity) - (b.firstId ?? Infinity));
  return { pools: pools.slice(0, MAX_POOLS_SHOWN), defaultPoolBrokers: pools[0]?.brokers };
}

export function poolReading(
  { drainedBrokers }: ClusterSpec,
  pools: readonly PoolStatus[],
  view: ClusterView,
): PoolReading {
  const replicasToDrain = view.serving
    ? view.layout.leaving.reduce((sum, { replicas }) => sum + replicas, 0)
    : undefined;
  return { pools, replicasToDrain, drained: [...new Set(drainedBrokers)].filter(emptiedIn(view)) };
}

export interface Balance {
  readonly map: BrokerMap;
  /** The ids that the spec runs. */
  readonly declared: readonly number[];
  /** Those of them that are to hold replicas. */
  readonly members: readonly number[];
  /** Those that must be up before any is emptied. */
  readonly awaited?: readonly number[] | undefined;
  /** The Pods that are no longer to run. */
  readonly surplusPods: readonly string[];
}

export function balanceVerdict(
  { map, declared, members, awaited = [], surplusPods }: Balance,
  { layout }: Serving,
): Verdict {
  const podsOf = (ids: readonly number[]): string => listed(ids.map((id) => map.pod(id)));
  if (awaited.length > 0)
    return underway(
      'AwaitingBrokers',
      `Replicas move once every broker that takes over is up. Waiting for ${podsOf(awaited)}.`,
    );
  const waiting = layout.waitingForBrokers.length > 0 ? ` Waiting for ${podsOf(layout.waitingForBrokers)}.` : '';
  const moves = `Partitions being moved: ${layout.reassigning}.${waiting}`;
  const leaving = layout.leaving.filter(({ id }) => !members.includes(id));
  const holding = leaving.filter(({ drained }) => !drained);
  if (holding.length > 0) {
    const left = holding.map(({ id, replicas }) => `${replicas} on ${map.pod(id)}`);
    return underway('Draining', `Replicas left: ${listed(left)}. ${moves}`);
  }
  const going = new Set([...surplusPods, ...leaving.flatMap(({ id }) => (declared.includes(id) ? [] : map.pod(id)))]);
  if (going.size > 0) return underway('Draining', `Removing ${listed([...going].sort())}.`);
  if (layout.balancing) return underway('Balancing', `Spreading replicas and leaders. ${moves}`);
  const drained = declared.filter((id) => !members.includes(id));
  const isTold = layout.brokers === members.length && layout.leaving.every(({ id }) => !members.includes(id));
  const note = drained.length > 0 && isTold ? ` Drained, and free to stop: ${podsOf(drained)}.` : '';
  return met('Balanced', `No broker is being filled or drained.${note}`);
}
