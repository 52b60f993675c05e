// A new broker gets its Pod only once it has an address at each listener that is in use. It would otherwise come to lead
// partitions that those clients cannot reach, for as long as a load balancer takes or a node port is refused.
import type { BrokerPlace } from '../../../kube/broker-map.ts';
import type { Exposure } from './exposure.ts';

/** `established` are the ids of those that run, or that the cluster knows. A pool's Pods stay without a gap. */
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
