// The containers of a broker's Pod. Users and webhooks add others, before the broker's and after it.
import type { V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { BROKER_CONTAINER } from './start-plan.ts';

/** The kubelet's message names what is missing. With other reasons it repeats itself, or may quote a command. */
const EXPLAINED_REASONS: readonly unknown[] = ['CreateContainerConfigError', 'InvalidImageName'];

export function brokerStatusOf({ status }: V1Pod): V1ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === BROKER_CONTAINER);
}

/** Sidecars and init containers. One of the latter that has done its work counts as ready. */
export function otherStatusesOf({ status }: V1Pod): V1ContainerStatus[] {
  const all = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return all.filter(({ name }) => name !== BROKER_CONTAINER);
}

/** The init container that the broker waits for, and how it stands. */
export function awaitedInitContainer(pod: V1Pod): string | undefined {
  const { initContainerStatuses = [] } = pod.status ?? {};
  if (brokerStatusOf(pod)?.state?.waiting?.reason !== 'PodInitializing') return undefined;
  const keepsRunning = (name: string): boolean =>
    pod.spec?.initContainers?.some((each) => each.name === name && each.restartPolicy === 'Always') ?? false;
  const awaited = initContainerStatuses.find(({ name, ready, started }) => !(keepsRunning(name) ? started : ready));
  return awaited && `init container ${awaited.name}: ${stateOf(awaited)}`;
}

/** Of a container that is not ready. */
export function stateOf({ state, lastState }: V1ContainerStatus): string {
  const { reason, message } = state?.waiting ?? {};
  const ended = state?.terminated ?? lastState?.terminated;
  const now = EXPLAINED_REASONS.includes(reason) && message ? `${reason}: ${message}` : (reason ?? 'not ready');
  return ended === undefined || state?.running !== undefined ? now : `${now}, last exit code ${ended.exitCode}`;
}
