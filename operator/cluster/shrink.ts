// Which Pods and volumes go when a cluster shrinks. finalize.ts deletes those of a Cluster that is itself deleted.
//
// Why it is safe. A lower `spec.brokers` removes nothing by itself: it goes to the controller, which gives the surplus
// brokers no new replicas and moves theirs away. Their Pods go only when the controller says that they hold none
// (`podsToRun`), and with no answer all stay. Their claims go only under `deletionPolicy: Delete`, once the controller
// has forgotten those brokers, which it does when they are drained and have stopped. The broker that the operator asks
// may be cut off and behind, so either step first has the layout confirmed through the controller. Last, a claim is
// deleted only if no Pod names it, and only in the version that was judged (`deleteUnusedClaims`). Only a
// cluster that has never formed loses Pods without the controller's word, since it has neither controller nor data.
import type { V1StatefulSet } from '@kubernetes/client-node';
import { brokerIdOf } from '../../kube/names.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { recordEvent } from '../runtime/events.ts';
import { deleteUnusedClaims } from './claims.ts';
import { podsToRun } from './size.ts';
import { confirmLayout, tellBrokers } from './sync-metadata.ts';
import { type ClusterView, knownBrokers } from './view.ts';

/** How many Pods to run, and the view that says so, which is a confirmed one if any Pod or claim is to go. */
export async function decideSize(
  context: Context,
  cluster: ClusterObject,
  view: ClusterView,
): Promise<{ size: number; view: ClusterView }> {
  const { metadata, spec, status } = cluster;
  const claims = context.caches.claimsOf(metadata);
  const older = claims.filter(
    (claim) => new Date(claim.metadata.creationTimestamp ?? 0) < new Date(metadata.creationTimestamp ?? 0),
  );
  const sizing = {
    wanted: spec.brokers,
    running: await presentSize(context, cluster),
    hasFormed: status?.clusterId !== undefined,
    inherited: Math.max(0, ...older.map((claim) => brokerIdOf(claim) + 1)),
  };
  const size = podsToRun({ ...sizing, view });
  const losesClaims =
    spec.deletionPolicy === 'Delete' &&
    claims.some((claim) => brokerIdOf(claim) >= size && !claim.metadata.deletionTimestamp);
  if (size >= sizing.running && !losesClaims) return { size, view };
  const confirmed = await tellBrokers(context, cluster, view, confirmLayout);
  return { size: podsToRun({ ...sizing, view: confirmed.view }), view: confirmed.view };
}

/** Read afresh, since a cache that lags could undo a growth. While the StatefulSet is replaced, its Pods tell. */
async function presentSize({ api, caches }: Context, { metadata }: ClusterObject): Promise<number> {
  const statefulSet = await api.get<V1StatefulSet>('StatefulSet', metadata);
  return statefulSet?.spec?.replicas ?? Math.max(0, ...caches.podsOf(metadata).map((pod) => brokerIdOf(pod) + 1));
}

/** `size` and `view` are what `decideSize` gave. */
export async function deleteSurplusClaims(
  context: Context,
  cluster: ClusterObject,
  size: number,
  view: ClusterView,
): Promise<void> {
  if (!view.serving || view.layout.brokers !== size || knownBrokers(view) > size) return;
  const claims = context.caches.claimsOf(cluster.metadata);
  const surplus = claims.filter((claim) => brokerIdOf(claim) >= size && !claim.metadata.deletionTimestamp);
  for (const name of await deleteUnusedClaims(context.api, cluster.metadata.namespace, surplus)) {
    const message = `Deleted ${name}, the claim of a broker that was removed.`;
    await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'ClaimDeleted', message });
  }
}
