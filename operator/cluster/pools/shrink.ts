// Which Pods and volumes go when a cluster shrinks. finalize.ts deletes those of a Cluster that is itself deleted.
//
// Why it is safe. A broker that the spec no longer runs is not removed by that: the controller is told who the members
// are, gives the others no new replicas and moves theirs away. A Pod goes only when the controller says that its broker
// holds none (`brokersToRun`), and with no answer all stay. A claim goes only under `deletionPolicy: Delete`, once the
// controller has forgotten that very broker, which it does when it is empty and has stopped. The broker that the
// operator asks may be cut off and behind, so either step first has the layout confirmed through the controller. Last,
// a claim is deleted only if it has a broker's exact name, is not marked as another cluster's, no Pod names it, and only
// in the version that was judged (`deleteUnusedClaims`). Only a cluster that has never formed loses Pods without the
// controller's word, since it has neither controller nor data.
import { type BrokerPlace, poolOf } from '../../../kube/broker-map.ts';
import { declaredIds, wantedMembers } from '../../../kube/pool-ids.ts';
import type { ClusterObject } from '../../caches.ts';
import type { Context } from '../../context.ts';
import { isProvisioned, isRecent } from '../../ownership/restore.ts';
import { recordEvent } from '../../runtime/events.ts';
import { type Claim, deleteUnusedClaims } from '../claims.ts';
import { confirmLayout, tellBrokers } from '../sync-metadata.ts';
import { type ClusterView, knownIds } from '../view.ts';
import { clusterIdOf, isOfOtherCluster } from './claim-marks.ts';
import { type Inventory, presentIds } from './inventory.ts';
import { postponedIds } from './postpone.ts';
import { brokersToRun, emptiedIn } from './running.ts';
import type { RunningPool } from './shapes.ts';

export interface Size {
  /** Those that run. */
  readonly brokers: readonly BrokerPlace[];
  /** The ids of those among them that hold nothing and are to hold nothing, so that nothing waits for them. */
  readonly idle: readonly number[];
  /** The claims that may be deleted. */
  readonly surplusClaims: readonly Claim[];
  /** It is a confirmed one if any Pod or claim is to go. */
  readonly view: ClusterView;
}

export async function decideSize(
  context: Context,
  cluster: ClusterObject,
  inventory: Inventory,
  view: ClusterView,
): Promise<Size> {
  const size = planSize(cluster, inventory, view);
  const keepsPods = presentIds(inventory).every((id) => size.brokers.some((broker) => broker.id === id));
  if (keepsPods && size.surplusClaims.length === 0) return size;
  return planSize(cluster, inventory, (await tellBrokers(context, cluster, view, confirmLayout)).view);
}

export function planSize(cluster: ClusterObject, inventory: Inventory, view: ClusterView): Size {
  const { metadata, spec, status } = cluster;
  const { map, claims } = inventory;
  const declared = declaredIds(map, spec);
  const isOlder = (claim: Claim): boolean =>
    new Date(claim.metadata.creationTimestamp ?? 0) < new Date(metadata.creationTimestamp ?? 0);
  const idsOf = (some: readonly Claim[]): number[] => some.flatMap((claim) => map.placeOf(claim)?.id ?? []);
  const brokers = brokersToRun({
    map,
    declared,
    present: presentIds(inventory),
    hasFormed: status?.clusterId !== undefined,
    inherited: idsOf(claims.filter((claim) => isOlder(claim) || clusterIdOf(claim) !== undefined)),
    restored: isProvisioned(cluster) && isRecent(cluster) ? idsOf(claims) : undefined,
    postponed: postponedIds(cluster, inventory, view),
    view,
  });
  const ids = brokers.map(({ id }) => id);
  const [members, known, isEmptied] = [wantedMembers(map, spec), knownIds(view), emptiedIn(view)];
  const isSurplus = (claim: Claim): boolean => {
    const id = map.placeOf(claim)?.id;
    if (id === undefined || claim.metadata.deletionTimestamp) return false;
    if (!view.serving || isOfOtherCluster(claim, view.info.clusterId)) return false;
    return isEmptied(id) && ![declared, ids, known].some((some) => some.includes(id));
  };
  return {
    brokers,
    idle: ids.filter((id) => isEmptied(id) && !members.includes(id)),
    surplusClaims: spec.deletionPolicy === 'Delete' ? claims.filter(isSurplus) : [],
    view,
  };
}

/** Those of pools that are no longer listed, once they have been scaled to nothing. */
export async function deleteEmptyStatefulSets(
  { api }: Context,
  { statefulSets, pods }: Inventory,
  pools: readonly RunningPool[],
): Promise<void> {
  const needed = new Set([...pools.map(({ name }) => name), ...pods.map(poolOf)]);
  for (const set of statefulSets.filter((each) => !needed.has(poolOf(each)) && !each.metadata.deletionTimestamp))
    await api.deleteUnchanged('StatefulSet', set);
}

export async function deleteSurplusClaims(context: Context, cluster: ClusterObject, size: Size): Promise<void> {
  for (const name of await deleteUnusedClaims(context.api, cluster.metadata.namespace, size.surplusClaims)) {
    const message = `Deleted ${name}, the claim of a broker that was removed.`;
    await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'ClaimDeleted', message });
  }
}
