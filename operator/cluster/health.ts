import type { V1Pod } from '@kubernetes/client-node';
import { FIRST_FORMAT } from '../../broker/protocol/formats.ts';
import type { ClusterStatus } from '../../crds/cluster.ts';
import type { BrokerMap } from '../../kube/broker-map.ts';
import { degradedVerdict, NOT_SERVING } from '../runtime/degraded.ts';
import { met, notReady, timestampOf, underway, type Verdict } from '../runtime/status.ts';
import { isReady, listed, sidecarTrouble, whyNotReady } from './pod-state.ts';
import { isRolling } from './roll-plan.ts';
import type { ClusterView } from './view.ts';

export interface ClusterHealth {
  readonly map: BrokerMap;
  /** The ids of the brokers that should run. An idle one need not. */
  readonly needed: readonly number[];
  readonly pods: readonly V1Pod[];
  readonly view: ClusterView;
}

export function healthFields(
  { map, pods, view }: Omit<ClusterHealth, 'needed'>,
  last: ClusterStatus = {},
  now = new Date(),
): ClusterStatus {
  const info = view.serving ? view.info : undefined;
  const controllerId = info?.controllerId ?? undefined;
  const isUnderReplicated = info === undefined ? last.clusterId !== undefined : info.partitions.underReplicated > 0;
  return {
    brokers: pods.length,
    readyBrokers: pods.filter(isReady).length,
    // Unlike the figures, these two stay true while the cluster does not answer.
    clusterId: info?.clusterId ?? last.clusterId,
    format: info === undefined ? last.format : (info.format ?? FIRST_FORMAT),
    controller: controllerId === undefined ? undefined : map.pod(controllerId),
    underReplicatedPartitions: info?.partitions.underReplicated,
    underReplicatedSince: isUnderReplicated ? (last.underReplicatedSince ?? timestampOf(now)) : undefined,
    offlinePartitions: info?.partitions.offline,
  };
}

/** A cluster that has yet to form is not degraded. */
export function degradedCondition(view: ClusterView, last: ClusterStatus = {}): Record<string, Verdict> {
  if (view.serving) return { Degraded: degradedVerdict(view.info.partitions) };
  return last.clusterId === undefined ? {} : { Degraded: NOT_SERVING };
}

/** Ready means healthy, and as the spec says. A fault is told first, and a roll before its restarts. */
export function readiness(health: ClusterHealth, steps: readonly (Verdict | undefined)[]): Verdict {
  const unmet = steps.filter((step) => step !== undefined && !step.holds);
  const fault = unmet.find((step) => !step?.underway);
  if (fault !== undefined) return fault;
  const unhealthy = whyUnhealthy(health);
  const [change] = unmet;
  if (change === undefined)
    return unhealthy ?? met('Running', 'Every broker is ready and every partition has a leader.');
  if (unhealthy === undefined) return change;
  return isRolling(change) && health.view.serving ? change : unhealthy;
}

function whyUnhealthy({ map, needed, pods, view }: ClusterHealth): Verdict | undefined {
  const waiting = needed.flatMap((id) => {
    const pod = pods.find(({ metadata }) => metadata?.name === map.pod(id));
    return isReady(pod) ? [] : [`${map.pod(id)} (${whyNotReady(pod)})`];
  });
  if (waiting.length > 0) {
    const served = (view.serving ? [view.info] : view.answers).find((info) => info?.servedBy.reason)?.servedBy;
    const explanation = served === undefined ? '' : ` ${map.pod(served.id)} says: ${served.reason}`;
    return underway('BrokersNotReady', `Waiting for ${listed(waiting)}.${explanation}`);
  }
  if (!view.serving) return notReady('Unreachable', `No broker answers the operator: ${view.error}`);
  const { brokers, partitions } = view.info;
  const heard =
    brokers.active - view.brokers.filter(({ id, state }) => state === 'active' && !needed.includes(id)).length;
  if (heard < needed.length) {
    return notReady('BrokersNotReady', `The controller hears ${heard} of ${needed.length} brokers.`);
  }
  const { offline } = partitions;
  if (offline > 0) return notReady('PartitionsOffline', `Partitions without a leader: ${offline}.`);
  return sidecarsVerdict(pods);
}

function sidecarsVerdict(pods: readonly V1Pod[]): Verdict | undefined {
  const troubled = pods.filter(isReady).flatMap((pod) => {
    const trouble = sidecarTrouble(pod);
    return trouble === undefined ? [] : `${pod.metadata?.name} (${trouble})`;
  });
  if (troubled.length === 0) return undefined;
  const remedy = 'The bootstrap Service leaves out a Pod while a container is unready, so mend or remove the sidecar.';
  return underway('SidecarsNotReady', `The brokers serve, but not all sidecars: ${listed(troubled.sort())}. ${remedy}`);
}
