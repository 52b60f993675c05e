// A new broker gets its Pod only once it has an address at each listener that is in use. It would otherwise come to lead
// partitions that those clients cannot reach, for as long as a load balancer takes or a node port is refused.
import type { BrokerPlace } from '../../../kube/broker-map.ts';
import type { ClusterObject } from '../../caches.ts';
import { type Inventory, presentIds } from '../pools/inventory.ts';
import { type ClusterView, knownIds } from '../view.ts';
import type { Exposure } from './exposure.ts';

/** Those that run, or that the cluster knows. None until it has formed, since that takes all of its first brokers. */
export function establishedIds({ status }: ClusterObject, inventory: Inventory, view: ClusterView): number[] {
  return view.serving || status?.clusterId !== undefined ? [...presentIds(inventory), ...knownIds(view)] : [];
}

/** A pool's Pods stay without a gap. */
export function withoutUnaddressed(
  brokers: readonly BrokerPlace[],
  established: readonly number[],
  { listeners }: Exposure,
): BrokerPlace[] {
  const lacking = listeners
    .filter((each) => each.brokers.some(({ broker, isPending }) => !isPending && established.includes(broker.id)))
    .flatMap((each) => each.brokers.filter(({ isPending }) => isPending).map(({ broker }) => broker.id));
  const isNew = ({ id, pool }: BrokerPlace): boolean =>
    !brokers.some((other) => other.pool === pool && other.id >= id && established.includes(other.id));
  const waiting = brokers.filter((place) => lacking.includes(place.id) && isNew(place));
  return brokers.filter(({ id, pool }) => !waiting.some((first) => first.pool === pool && first.id <= id));
}
