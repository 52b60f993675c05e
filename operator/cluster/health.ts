import type { V1Pod } from '@kubernetes/client-node';
import type { ClusterInfo } from '../../broker/admin/contract.ts';
import type { ClusterStatus } from '../../crds/cluster.ts';
import { describeProblems } from '../../crds/problems.ts';
import { notReady, type Report, type Verdict } from '../kube/status.ts';
import { names } from './names.ts';
import { type ClusterPlan, REVISION_ANNOTATION } from './plan.ts';

const MAX_PODS_NAMED = 5;

export interface ClusterHealth {
  readonly name: string;
  readonly bootstrap: string;
  readonly plan: Omit<ClusterPlan, 'writes'>;
  readonly pods: readonly V1Pod[];
  /** A broker's answer, or why none came. */
  readonly info: ClusterInfo | Error;
}

export function isReady(pod: V1Pod | undefined): boolean {
  if (pod?.metadata?.deletionTimestamp !== undefined) return false;
  return pod?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

export function clusterReport(health: ClusterHealth): Report<ClusterStatus> {
  const { name, bootstrap, pods, info } = health;
  const current = info instanceof Error || !info.servedBy.registered ? undefined : info;
  const controllerId = current?.controllerId ?? undefined;
  return {
    conditions: { Ready: readiness(health), UpToDate: currency(health) },
    fields: {
      bootstrap,
      readyBrokers: pods.filter(isReady).length,
      clusterId: current?.clusterId ?? undefined,
      controller: controllerId === undefined ? undefined : names.pod(name, controllerId),
      underReplicatedPartitions: current?.partitions.underReplicated,
      offlinePartitions: current?.partitions.offline,
    },
  };
}

function readiness({ name, plan, pods, info }: ClusterHealth): Verdict {
  if (plan.refused.length > 0) return notReady('UnsupportedChange', describeProblems(plan.refused));
  const waiting = Array.from({ length: plan.brokers }, (_, id) => names.pod(name, id)).flatMap((podName) => {
    const pod = pods.find(({ metadata }) => metadata?.name === podName);
    return isReady(pod) ? [] : [`${podName} (${whyNotReady(pod)})`];
  });
  if (waiting.length > 0) {
    const served = info instanceof Error ? undefined : info.servedBy;
    const explanation = served?.reason === undefined ? '' : ` ${names.pod(name, served.id)} says: ${served.reason}`;
    return notReady('BrokersNotReady', `Waiting for ${listed(waiting)}.${explanation}`);
  }
  if (info instanceof Error) return notReady('Unreachable', `No broker answers the operator: ${info.message}`);
  if (info.brokers.active < plan.brokers) {
    return notReady('BrokersNotReady', `The controller hears ${info.brokers.active} of ${plan.brokers} brokers.`);
  }
  const { offline } = info.partitions;
  if (offline > 0) return notReady('PartitionsOffline', `Partitions without a leader: ${offline}.`);
  return { holds: true, reason: 'Running', message: 'Every broker is ready and every partition has a leader.' };
}

function whyNotReady(pod: V1Pod | undefined): string {
  if (pod === undefined) return 'not created';
  if (pod.metadata?.deletionTimestamp !== undefined) return 'terminating';
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled !== undefined) return `not scheduled: ${unscheduled.message}`;
  return pod.status?.containerStatuses?.[0]?.state?.waiting?.reason ?? 'not ready';
}

function currency({ plan, pods }: ClusterHealth): Verdict {
  const outdated = pods
    .filter(({ metadata }) => metadata?.annotations?.[REVISION_ANNOTATION] !== plan.revision)
    .map(({ metadata }) => String(metadata?.name));
  if (outdated.length === 0) return { holds: true, reason: 'UpToDate', message: 'Every Pod runs the current spec.' };
  const remedy = 'Delete them one at a time, and wait for Ready and a URP of 0 after each.';
  return {
    holds: false,
    reason: 'RestartNeeded',
    message: `An older spec runs in ${listed(outdated.sort())}. ${remedy}`,
  };
}

function listed(items: readonly string[]): string {
  const more = items.length > MAX_PODS_NAMED ? ` and ${items.length - MAX_PODS_NAMED} more` : '';
  return items.slice(0, MAX_PODS_NAMED).join(', ') + more;
}
