import type { ClusterSpec } from '../../../crds/cluster.ts';
import { BrokerMap } from '../../../kube/broker-map.ts';
import { declaredIds, withEveryPool } from '../../../kube/pool-ids.ts';
import { runningPools } from '../../../operator/cluster/pools/shapes.ts';

/** Of the Cluster `events`, without pools. */
export const MAP = new BrokerMap('events');

/** The brokers and pools of a new Cluster `events`, as `planCluster` takes them. */
export function poolsFor(spec: ClusterSpec) {
  const map = withEveryPool({ metadata: { name: 'events' } }, spec, {});
  const brokers = declaredIds(map, spec).map((id) => map.place(id));
  return { brokers, idle: [], pools: runningPools(spec, { map, statefulSets: [], pods: [], claims: [] }, brokers) };
}
