import type { V1Pod } from '@kubernetes/client-node';
import { GROUP } from '../../crds/kind.ts';

const MAX_NAMED = 5;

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

export function isReady(pod: V1Pod | undefined): boolean {
  if (isTerminating(pod)) return false;
  return pod?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

/** Its broker runs and has answered a probe. */
export function hasStarted(pod: V1Pod): boolean {
  return pod.status?.containerStatuses?.find(({ name }) => name === 'broker')?.started ?? false;
}

export function whyNotReady(pod: V1Pod | undefined): string {
  if (pod === undefined) return 'not created';
  if (isTerminating(pod)) return 'terminating';
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled !== undefined) return `not scheduled: ${unscheduled.message}`;
  return pod.status?.containerStatuses?.find(({ name }) => name === 'broker')?.state?.waiting?.reason ?? 'not ready';
}

export function listed(items: readonly string[]): string {
  const more = items.length > MAX_NAMED ? ` and ${items.length - MAX_NAMED} more` : '';
  return items.slice(0, MAX_NAMED).join(', ') + more;
}
