import type { BrokerMap } from '../../kube/broker-map.ts';
import type { ClusterObject } from '../caches.ts';
import { conditionOf, lastVerdict, type Verdict } from '../runtime/status.ts';
import { rebuildVerdict, roomVerdict } from './healing-verdicts.ts';
import { probationVerdict } from './probation.ts';
import type { ClusterView } from './view.ts';

const VERDICTS = { Responsive: probationVerdict, Healed: rebuildVerdict, HasRoom: roomVerdict };

/**
 * What the brokers mend by themselves. These have no part in Ready, and are told of a paused Cluster too. While no
 * broker answers, the last verdicts stand, so that no Event comes twice.
 */
export function brokerConditions(cluster: ClusterObject, map: BrokerMap, view: ClusterView): Record<string, Verdict> {
  const conditions = Object.entries(VERDICTS).flatMap(([type, verdictOf]) => {
    const verdict = view.serving ? verdictOf(map, view.brokers) : lastVerdict(conditionOf(cluster, type));
    return verdict === undefined ? [] : [[type, verdict] as const];
  });
  return Object.fromEntries(conditions);
}
