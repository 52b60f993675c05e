import type { V1PodDisruptionBudgetSpec } from '@kubernetes/client-node';
import type { BrokerPlace } from '../../../kube/broker-map.ts';
import { selectorLabels } from '../../../kube/names.ts';

/**
 * One broker may be evicted at a time. Those that are `idle` stay out of the budget: while down they would use it up,
 * and were it one larger, two others could go together while they are up.
 */
export function budgetSpec(
  cluster: string,
  brokers: readonly BrokerPlace[],
  idle: readonly number[],
): V1PodDisruptionBudgetSpec {
  const matchLabels = selectorLabels(cluster);
  // Only the webhook can tell an unready broker that is down from one that is needed.
  const unhealthyPodEvictionPolicy = 'AlwaysAllow';
  const values = brokers.filter(({ id }) => !idle.includes(id)).map(({ pod }) => pod);
  if (idle.length === 0 || values.length === 0)
    return { maxUnavailable: 1, unhealthyPodEvictionPolicy, selector: { matchLabels } };
  // With maxUnavailable, Kubernetes would expect as many Pods as their StatefulSets have.
  const matchExpressions = [{ key: 'statefulset.kubernetes.io/pod-name', operator: 'In', values }];
  return { minAvailable: values.length - 1, unhealthyPodEvictionPolicy, selector: { matchLabels, matchExpressions } };
}
