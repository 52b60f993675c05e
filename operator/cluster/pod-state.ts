import type { V1Pod } from '@kubernetes/client-node';
import { GROUP } from '../../crds/kind.ts';
import { awaitedInitContainer, brokerStatusOf, otherStatusesOf, stateOf } from '../../kube/containers.ts';

const MAX_NAMED = 5;
/** A sidecar that crashes again and again looks ready for a moment after each start. */
const STEADY_MS = 30_000;

/** Annotations that record what a Pod was made with. */
export const POD_MARKS = {
  /** Covers the Pod's spec and the static settings. */
  revision: `${GROUP}/revision`,
  secrets: `${GROUP}/secrets`,
  /** How many brokers it waits for before it forms a new cluster. */
  brokers: `${GROUP}/brokers`,
};

export function markOf(pod: Pick<V1Pod, 'metadata'> | undefined, mark: keyof typeof POD_MARKS): string | undefined {
  return pod?.metadata?.annotations?.[POD_MARKS[mark]];
}

export function isTerminating(pod: V1Pod | undefined): boolean {
  return pod?.metadata?.deletionTimestamp !== undefined;
}

/** As Kubernetes sees it, and so the Services and the PodDisruptionBudget: every container is ready. */
export function isPodReady(pod: V1Pod | undefined): boolean {
  if (isTerminating(pod)) return false;
  return pod?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

/** Its broker is ready, whatever the sidecars are. */
export function isReady(pod: V1Pod | undefined): boolean {
  if (pod === undefined || isTerminating(pod)) return false;
  // On a lost node the containers stay ready and the Pod does not, so the broker's counts only if a sidecar explains that.
  return isPodReady(pod) || (brokerStatusOf(pod)?.ready === true && otherStatusesOf(pod).some(({ ready }) => !ready));
}

/** A Pod is still Pending while one sidecar has never started. */
export function isRunning(pod: V1Pod): boolean {
  return pod.status?.phase === 'Running' || brokerStatusOf(pod)?.state?.running !== undefined;
}

/** Its broker runs and has answered a probe. */
export function hasStarted(pod: V1Pod): boolean {
  return brokerStatusOf(pod)?.started ?? false;
}

/** The first sidecar that does not work, and how it stands. */
export function sidecarTrouble(pod: V1Pod, nowMs = Date.now()): string | undefined {
  for (const sidecar of otherStatusesOf(pod)) {
    const { name, ready, restartCount, state } = sidecar;
    if (!ready) return `sidecar ${name}: ${stateOf(sidecar)}`;
    const runsForMs = nowMs - Date.parse(String(state?.running?.startedAt));
    if (restartCount > 0 && runsForMs < STEADY_MS) return `sidecar ${name}: just restarted`;
  }
  return undefined;
}

export function whyNotReady(pod: V1Pod | undefined): string {
  if (pod === undefined) return 'not created';
  if (isTerminating(pod)) return 'terminating';
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled !== undefined) return `not scheduled: ${unscheduled.message}`;
  const broker = brokerStatusOf(pod);
  if (broker === undefined) return 'not ready';
  return (broker.ready ? sidecarTrouble(pod) : awaitedInitContainer(pod)) ?? stateOf(broker);
}

export function listed(items: readonly string[]): string {
  const more = items.length > MAX_NAMED ? ` and ${items.length - MAX_NAMED} more` : '';
  return items.slice(0, MAX_NAMED).join(', ') + more;
}
