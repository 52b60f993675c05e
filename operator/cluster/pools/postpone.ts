// A new broker that cannot be scheduled makes way for a roll. Its Pod would use up the disruption budget, and would take
// the node of the first broker to restart, which then could not come back. So it is withdrawn until the roll is done.
import type { V1Pod } from '@kubernetes/client-node';
import type { Verdict } from '../../runtime/status.ts';
import { listed } from '../pod-state.ts';
import type { ClusterView } from '../view.ts';
import { type Inventory, partOf, presentIds } from './inventory.ts';

/** `brokersToRun` keeps any of these that the cluster knows. */
export function postponedIds(inventory: Inventory, declared: readonly number[], view: ClusterView): number[] {
  // The roll may be waiting for a lost broker, whose replicas need the new ones.
  if (!view.serving || view.brokers.some(({ down, replicas }) => down?.overdue && replicas > 0)) return [];
  const { map, pods, claims } = inventory;
  const present = presentIds(inventory);
  // Its claim shows that it has been tried.
  return declared.filter((id) =>
    present.includes(id) ? isUnschedulable(partOf(map, pods, id)) : partOf(map, claims, id) !== undefined,
  );
}

export function withPostponed(roll: Verdict, pods: readonly string[]): Verdict {
  const note = `New brokers that could not be scheduled are tried again after the roll: ${listed(pods)}.`;
  return pods.length === 0 ? roll : { ...roll, message: `${roll.message} ${note}` };
}

export function isUnschedulable(pod: V1Pod | undefined): boolean {
  return pod?.status?.conditions?.some(({ type, status }) => type === 'PodScheduled' && status === 'False') ?? false;
}
