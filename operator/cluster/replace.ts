// Gets a broker whose node is lost to run elsewhere. Kubernetes never does: it keeps a Pod that it cannot prove to have
// stopped, and a claim whose volume is local to that node. So this deletes the Pod and, if the next one cannot be
// scheduled because its volume is local to that node, the claim.
//
// Why it is safe. Either step needs the controller's word that the broker has been fenced for all of
// `broker.replace.after.ms`, and that each of its partitions has a leader and min ISR without it (`mayDiscardVolume`).
// The broker is then in no ISR, ELR or remembered set, and min ISR others hold every committed record. That cannot
// change behind the operator's back, whatever else fails: a replica enters those sets only through the ISR, which it
// joins only after its broker is back and has caught up. Should the node return in the moment between the controller's
// word and the deletion, the cluster loses one volume, which it is built to survive. A broker with a new volume
// registers as one that may have lost records, so nothing that the old one held is credited to it.
//
// The old process may still run on a node that is only cut off. It is fenced, and the controller registers no second
// process with its id while it hears one. Keeping a volume that moves from being mounted on two nodes is the storage's
// part, since the claim is ReadWriteOnce.
//
// A node that Kubernetes hears from is never taken for lost, even if it is not ready. A cordoned node keeps its volume,
// since it may be switched off for maintenance. So does a zone without nodes: the volume outlasts an outage, and
// without it the broker would settle in a zone that has another replica. One broker is replaced at a time: the next
// waits until this one is back and in sync, or has a volume and stays down all the same. A broker that stays down is in
// no ISR, so the controller's word never rests on its copies. Before each step the Cluster, the brokers, the Pods, the
// claims and the nodes are read afresh, and an object is deleted only in the version that was judged. The operator's
// clock only adds a wait to the controller's count. Each step follows from what is there, so it needs no memory.
import type { V1Node, V1PersistentVolume, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import { AdminError } from '../../admin-api/client.ts';
import { selectorLabels, selectorText } from '../../kube/names.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { recordEvent } from '../runtime/events.ts';
import { notReady, type Verdict } from '../runtime/status.ts';
import { claimOf, isOverdue, planReplacement, type ReplacementState, type ReplacementStep } from './replace-plan.ts';
import type { ClusterView } from './view.ts';

type Sighting = Pick<ReplacementState, 'brokers' | 'pods' | 'claims' | 'nodes'>;

/** Takes at most one step. Undefined unless a lost node keeps an overdue broker from starting. */
export async function advanceReplacement(
  context: Context,
  cluster: ClusterObject,
  view: ClusterView,
): Promise<Verdict | undefined> {
  if (!view.serving || !view.brokers.some(isOverdue)) return undefined;
  const { caches } = context;
  const { metadata } = cluster;
  const cached = { pods: caches.podsOf(metadata), claims: caches.claimsOf(metadata), nodes: caches.nodes.list() };
  let step = await planFrom(context, cluster, { ...cached, brokers: view.brokers });
  if (step.step !== 'none' && step.step !== 'wait') {
    const fresh = await readAfresh(context, cluster);
    if (fresh === undefined) return undefined;
    step = await planFrom(context, cluster, fresh);
    await takeStep(context, cluster, step);
  }
  return step.step === 'none' ? undefined : notReady('NodeLost', step.message);
}

async function planFrom({ api, caches }: Context, cluster: ClusterObject, seen: Sighting): Promise<ReplacementStep> {
  const state = { ...seen, map: caches.brokerMapOf(cluster) };
  const names = seen.brokers.filter(isOverdue).flatMap(({ id }) => claimOf(state, id)?.spec?.volumeName || []);
  const found = await Promise.all(names.map((name) => api.getGlobal<V1PersistentVolume>('PersistentVolume', name)));
  const volumes = found.filter((volume) => volume !== undefined);
  return planReplacement({ ...state, volumes, nowMs: Date.now() });
}

/** Undefined if the Cluster has been edited, perhaps to pause it, or the controller does not answer. */
async function readAfresh({ api, admins }: Context, { metadata }: ClusterObject): Promise<Sighting | undefined> {
  const selector = selectorText(selectorLabels(metadata.name));
  const [current, { items: pods }, { items: claims }, { items: nodes }] = await Promise.all([
    api.get('Cluster', metadata),
    api.list<V1Pod>('Pod', metadata.namespace, selector),
    // One that was made by hand, as from a snapshot, may lack the labels.
    api.list<V1PersistentVolumeClaim>('PersistentVolumeClaim', metadata.namespace),
    api.list<V1Node>('Node'),
  ]);
  if (current?.metadata.uid !== metadata.uid || current.metadata.generation !== metadata.generation) return undefined;
  try {
    // An empty change is answered only once this broker's metadata is as new as the controller's.
    const brokers = await admins.call(metadata, (admin) => admin.changeLayout({}).then(() => admin.brokers()));
    return { brokers, pods, claims, nodes };
  } catch (error) {
    if (error instanceof AdminError) return undefined;
    throw error;
  }
}

async function takeStep(context: Context, cluster: ClusterObject, step: ReplacementStep): Promise<void> {
  const { api } = context;
  const announce = (reason: string, message: string): Promise<void> =>
    recordEvent(context, 'Cluster', cluster, { type: 'Warning', reason, message });
  switch (step.step) {
    case 'releasePod':
      await api.deleteUnchanged('Pod', step.pod, { gracePeriodSeconds: 0 });
      return announce('PodReleased', step.message);
    case 'replaceClaim':
      await api.deleteUnchanged('PersistentVolumeClaim', step.claim);
      // Had it been scheduled just now, it would keep the claim until its next restart, and lose its volume then.
      await api.delete('Pod', step.pod.metadata);
      return announce('ClaimReplaced', step.message);
    case 'recreatePod':
      await api.deleteUnchanged('Pod', step.pod);
      return announce('PodReleased', step.message);
  }
}
