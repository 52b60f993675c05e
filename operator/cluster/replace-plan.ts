import type { V1Node, V1PersistentVolume, V1Pod } from '@kubernetes/client-node';
import type { BrokerInfo, DownInfo } from '../../admin-api/contract.ts';
import { formatDuration } from '../../broker/settings/units.ts';
import type { BrokerMap } from '../../kube/broker-map.ts';
import type { Stored } from '../../kube/objects.ts';
import type { Claim } from './claims.ts';
import { isLocal, nodesWithAccess, unreachableSinceMs } from './node-reach.ts';
import { isTerminating } from './pod-state.ts';

/** As long as Kubernetes waits before it evicts a lost node's Pods, and time for an autoscaler to add a node. */
const MAX_PATIENCE_MS = 300_000;

export interface ReplacementState {
  readonly map: BrokerMap;
  readonly brokers: readonly BrokerInfo[];
  readonly pods: readonly Stored<V1Pod>[];
  readonly claims: readonly Claim[];
  readonly nodes: readonly V1Node[];
  /** Those of the overdue brokers' claims. */
  readonly volumes: readonly V1PersistentVolume[];
  readonly nowMs: number;
}

export type ReplacementStep =
  | { readonly step: 'none' }
  | { readonly step: 'wait'; readonly message: string }
  /** The Pod is deleted without its kubelet's word. */
  | { readonly step: 'releasePod'; readonly pod: Stored<V1Pod>; readonly message: string }
  | { readonly step: 'replaceClaim'; readonly pod: Stored<V1Pod>; readonly claim: Claim; readonly message: string }
  /** The StatefulSet makes a new claim with the next Pod. */
  | { readonly step: 'recreatePod'; readonly pod: Stored<V1Pod>; readonly message: string };

/** An overdue broker that a lost node keeps from starting. */
interface Stranded {
  readonly id: number;
  readonly down: DownInfo;
  /** Why waiting will not lead to the remedy, as a sentence. */
  readonly refusal: string | undefined;
  /** What is wrong, as a sentence. */
  readonly plight: string;
  /** Since when all of that has held. */
  readonly sinceMs: number;
  readonly remedy: ReplacementStep;
}

/** `dueInMs` shows at once that the setting was raised or turned off, and `overdue` only after the controller's next look. */
export function isOverdue({ down, leaving }: BrokerInfo): boolean {
  return down?.overdue === true && down.dueInMs === 0 && !leaving;
}

/** By its name, since a copy of it may have the same labels. */
export function claimOf(
  { map, claims }: Pick<ReplacementState, 'map' | 'claims'>,
  brokerId: number,
): Claim | undefined {
  return claims.find(({ metadata }) => metadata.name === map.place(brokerId).claim);
}

/** The next step towards running a broker whose node is lost. replace.ts argues why it is safe. */
export function planReplacement(state: ReplacementState): ReplacementStep {
  const overdue = state.brokers.filter(isOverdue);
  const stranded = overdue.flatMap((broker) => strandedOf(state, broker) ?? []);
  for (const { id } of overdue.filter(({ id }) => !stranded.some((each) => each.id === id))) {
    const [pod, claim] = [podOf(state, id), claimOf(state, id)];
    // A Pod that has a node keeps its claim from going, and with it perhaps a copy that is needed.
    if (pod === undefined || pod.spec?.nodeName || isTerminating(pod)) continue;
    if (claim !== undefined && !claim.metadata.deletionTimestamp) continue;
    return { step: 'recreatePod', pod, message: `Replacing ${pod.metadata.name}, whose claim has been deleted.` };
  }

  const next = stranded.find(({ refusal }) => refusal === undefined) ?? stranded[0];
  if (next === undefined) return { step: 'none' };
  const wait = (why: string): ReplacementStep => ({ step: 'wait', message: `${next.plight} ${why}` });
  if (next.refusal !== undefined) return wait(`It is not replaced: ${next.refusal}`);
  const awaited = state.brokers.find((other) => isAwaited(state, other) && !stranded.some(({ id }) => id === other.id));
  if (awaited !== undefined) {
    return wait(`Brokers are replaced one at a time, so it waits for ${state.map.pod(awaited.id)}.`);
  }
  const patienceMs = Math.min(next.down.forMs, MAX_PATIENCE_MS);
  const hasLasted = state.nowMs - next.sinceMs >= patienceMs;
  return hasLasted ? next.remedy : wait(`It is replaced once that has lasted ${formatDuration(patienceMs)}.`);
}

/** One that stays down for a reason of its own is not, unless it has no volume, as in the midst of its own replacement. */
function isAwaited(state: ReplacementState, broker: BrokerInfo): boolean {
  if (broker.leaving) return false;
  if (broker.state === 'active') return broker.outOfSync > 0;
  if (!isOverdue(broker)) return true;
  if (broker.replicas === 0) return false;
  const claim = claimOf(state, broker.id);
  if (!claim?.spec?.volumeName || claim.metadata.deletionTimestamp) return true;
  // A new Pod gets time to start.
  return state.nowMs - createdMsOf(state, podOf(state, broker.id)) < MAX_PATIENCE_MS;
}

function createdMsOf({ nowMs }: ReplacementState, pod: Stored<V1Pod> | undefined): number {
  return new Date(pod?.metadata.creationTimestamp ?? nowMs).getTime();
}

function strandedOf(state: ReplacementState, { id, down }: BrokerInfo): Stranded | undefined {
  const pod = podOf(state, id);
  if (pod === undefined || down === undefined) return undefined;
  const found = pod.spec?.nodeName ? onLostNode(state, pod, pod.spec.nodeName) : tiedToLostNodes(state, pod, id);
  const refusal = down.discard.allowed ? found?.refusal : (down.discard.reason ?? 'Its copy may be needed.');
  return found && { ...found, id, down, refusal, sinceMs: Math.max(found.sinceMs, createdMsOf(state, pod)) };
}

type Finding = Pick<Stranded, 'plight' | 'sinceMs' | 'remedy'> & { readonly refusal?: string | undefined };

function onLostNode({ nodes }: ReplacementState, pod: Stored<V1Pod>, nodeName: string): Finding | undefined {
  const node = nodes.find(({ metadata }) => metadata?.name === nodeName);
  const sinceMs = node === undefined ? 0 : unreachableSinceMs(node);
  if (sinceMs === undefined) return undefined;
  const plight = `${pod.metadata.name} is on the node ${nodeName}, which is ${node ? 'unreachable' : 'gone'}.`;
  const remedy: ReplacementStep =
    pod.metadata.deletionGracePeriodSeconds === 0
      ? { step: 'wait', message: `${plight} It has been deleted, and waits for its finalizers.` }
      : { step: 'releasePod', pod, message: `${plight} Deleted the Pod, so that its broker can start elsewhere.` };
  return { plight, sinceMs, remedy };
}

function tiedToLostNodes(state: ReplacementState, pod: Stored<V1Pod>, brokerId: number): Finding | undefined {
  const claim = claimOf(state, brokerId);
  if (claim === undefined || claim.metadata.deletionTimestamp) return undefined;
  const volume = state.volumes.find(({ metadata }) => metadata?.name === claim.spec?.volumeName);
  const nodes = volume && nodesWithAccess(volume, state.nodes);
  if (volume === undefined || nodes === undefined) return undefined;
  const times = nodes.map(unreachableSinceMs);
  if (!times.every((ms) => ms !== undefined)) return undefined;
  const plight = `The volume ${claim.spec?.volumeName} of ${pod.metadata.name} is on no node that can be reached.`;
  const message = `${plight} Deleted the claim ${claim.metadata.name}, so that the broker starts empty and copies its replicas.`;
  const refusal = whyKept(volume, nodes);
  return { plight, refusal, sinceMs: Math.max(0, ...times), remedy: { step: 'replaceClaim', pod, claim, message } };
}

/** Why a volume that is out of reach may not be lost. `nodes` are those that could mount it. */
function whyKept(volume: V1PersistentVolume, nodes: readonly V1Node[]): string | undefined {
  if (!isLocal(volume))
    return 'The volume is not local to a node, so add a node that can mount it, or delete the claim.';
  const cordoned = nodes.find(({ spec }) => spec?.unschedulable);
  return (
    cordoned && `The node ${cordoned.metadata?.name} is cordoned, as for maintenance. If it is lost, delete the Node.`
  );
}

function podOf({ map, pods }: ReplacementState, brokerId: number): Stored<V1Pod> | undefined {
  return pods.find(({ metadata }) => metadata.name === map.pod(brokerId));
}
