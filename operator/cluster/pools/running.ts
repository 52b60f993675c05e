// Which brokers run. shrink.ts argues why the others may go.
import { isEmptied } from '../../../admin-api/contract.ts';
import { sortedSet } from '../../../broker/metadata/id-lists.ts';
import { DEFAULT_POOL, IDS_PER_POOL } from '../../../crds/cluster-pools.ts';
import type { BrokerMap, BrokerPlace } from '../../../kube/broker-map.ts';
import { type ClusterView, isBlank, knownIds } from '../view.ts';

export interface Sizing {
  readonly map: BrokerMap;
  /** The ids that the spec runs. */
  readonly declared: readonly number[];
  /** Those that are to run at present. */
  readonly present: readonly number[];
  /** Whether this resource has ever seen its cluster serve. */
  readonly hasFormed: boolean;
  /** Those whose claims an earlier Cluster has left. */
  readonly inherited?: readonly number[];
  /** While a restore may be under way, those whose claims are there. */
  readonly restored?: readonly number[] | undefined;
  /** Those that wait for the end of a roll, if the cluster does not know them or has emptied them. */
  readonly postponed?: readonly number[];
  readonly view: ClusterView;
}

/** By id. A broker's Pod goes only on the cluster's word that it holds nothing. In doubt, all stay. */
export function brokersToRun(sizing: Sizing): BrokerPlace[] {
  const { map, declared, present, hasFormed, inherited = [], restored, postponed = [], view } = sizing;
  // Fewer brokers, on empty volumes, would form a new cluster beside the data.
  const wanted = hasFormed || view.serving ? declared : [...declared, ...inherited];
  if (!hasFormed && isBlank(view)) return withLowerIds(map, wanted);
  const known = knownIds(view);
  // The id of a pool of which nothing is left would otherwise start a hundred brokers in the default pool.
  const isPlaced = (id: number): boolean =>
    map.place(id).pool !== DEFAULT_POOL || id < IDS_PER_POOL || known.includes(id - (id % IDS_PER_POOL) - 1);
  // Its StatefulSet would make empty claims, and the restore would then skip those with the data.
  const awaitsClaims = (id: number): boolean =>
    restored !== undefined &&
    withLowerIds(map, [id]).some((place) => ![restored, declared, present].some((some) => some.includes(place.id)));
  const holdsNothing = emptiedIn(view);
  const recalled = known.filter((id) => !present.includes(id) && isPlaced(id) && !awaitsClaims(id));
  const needed = [...wanted, ...[...present, ...recalled].filter((id) => !holdsNothing(id))];
  const waits = (id: number): boolean =>
    view.serving && postponed.includes(id) && (!known.includes(id) || holdsNothing(id));
  return withLowerIds(
    map,
    needed.filter((id) => !waits(id)),
  );
}

/** With no answer, none is. */
export function emptiedIn(view: ClusterView): (id: number) => boolean {
  return (id) => view.serving && isEmptied(view.layout, id);
}

/** A StatefulSet runs every ordinal below its highest. */
export function withLowerIds(map: BrokerMap, ids: readonly number[]): BrokerPlace[] {
  const highest = new Map(sortedSet(ids).map((id) => [map.place(id).pool, id]));
  const places = [...highest].flatMap(([pool, id]) => map.placesIn(pool, id + 1 - (map.firstIds.get(pool) ?? 0)));
  return places.sort((a, b) => a.id - b.id);
}
