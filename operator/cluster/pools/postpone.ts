// A new broker that cannot be scheduled makes way for a roll. Its Pod would use up the disruption budget, and would take
// the node of the first broker to restart, which then could not come back. So it is withdrawn until the roll is done.
// A StatefulSet can leave no gap, so those after it in its pool go with it, once the controller counts them out.
import type { V1Pod } from '@kubernetes/client-node';
import { membersOf } from '../../../admin-api/contract.ts';
import { declaredIds } from '../../../kube/pool-ids.ts';
import type { ClusterObject } from '../../caches.ts';
import { conditionOf, type Verdict } from '../../runtime/status.ts';
import { listed } from '../pod-state.ts';
import { isRolling } from '../roll-plan.ts';
import { type ClusterView, knownIds } from '../view.ts';
import { type Inventory, partOf, presentIds } from './inventory.ts';

/** None of them holds a replica. */
export function postponedIds(cluster: ClusterObject, inventory: Inventory, view: ClusterView): number[] {
  if (!view.serving || !isRolling(conditionOf(cluster, 'UpToDate'))) return [];
  // The roll may be waiting for a lost broker, whose replicas need the new ones.
  if (view.brokers.some(({ down, replicas }) => down?.overdue && replicas > 0)) return [];
  const { map, pods, claims } = inventory;
  const [declared, present, known] = [declaredIds(map, cluster.spec), presentIds(inventory), knownIds(view)];
  // Its claim shows that it has been tried.
  const isStuck = (id: number): boolean =>
    present.includes(id) ? isUnschedulable(partOf(map, pods, id)) : partOf(map, claims, id) !== undefined;
  const holdsAny = (id: number): boolean => view.brokers.some((broker) => broker.id === id && broker.replicas > 0);
  const postponed = declared
    .filter((id) => !known.includes(id) && isStuck(id))
    .flatMap((first) => {
      const rest = declared.filter((id) => id >= first && map.place(id).pool === map.place(first).pool);
      return rest.some(holdsAny) ? [] : rest;
    });
  return [...new Set(postponed)];
}

/** While a postponed broker is registered, the members only lose the postponed, so that no other is emptied for it. */
export function membersMeanwhile(wanted: number[], postponed: readonly number[], view: ClusterView): number[] {
  const told = view.serving ? membersOf(view.layout) : undefined;
  if (told === undefined || !knownIds(view).some((id) => postponed.includes(id))) return wanted;
  return told.filter((id) => !postponed.includes(id));
}

export function withPostponed(roll: Verdict, pods: readonly string[]): Verdict {
  const note = `New brokers that could not be scheduled are tried again after the roll: ${listed(pods)}.`;
  return pods.length === 0 ? roll : { ...roll, message: `${roll.message} ${note}` };
}

export function isUnschedulable(pod: V1Pod | undefined): boolean {
  return pod?.status?.conditions?.some(({ type, status }) => type === 'PodScheduled' && status === 'False') ?? false;
}
