import type { V1Pod } from '@kubernetes/client-node';
import type { BrokerInfo, StopAnswer } from '../../admin-api/contract.ts';
import { brokerIdOf } from '../../kube/names.ts';
import type { Stored } from '../../kube/objects.ts';
import {
  hasStarted,
  isPodReady,
  isReady,
  isRunning,
  isTerminating,
  listed,
  whyNotReady,
} from '../cluster/pod-state.ts';

/** What the controller says of a broker, or why it could not be asked. */
export type ControllerAnswer =
  { readonly answer: StopAnswer; readonly brokers: readonly BrokerInfo[] } | { readonly failure: string };

/** Whether evicting the Pod would stop nothing. */
export function isIdle(pod: V1Pod): boolean {
  return isTerminating(pod) || !isRunning(pod);
}

/**
 * Whether a broker's Pod may be evicted. `pods` are all of its cluster's.
 *
 * The controller judges each broker by itself, so two that may each stop must not go together. Among ready Pods the
 * PodDisruptionBudget sees to that. But it lets an unready Pod pass, so one that the controller still counts on may be
 * about to stop, and the others wait for it. Pods that are unready only for a sidecar would so wait for each other, and
 * no roll could mend them. Of those, the one with the highest id does not wait for the rest.
 */
export function judgeEviction(pod: Stored<V1Pod>, pods: readonly Stored<V1Pod>[], asked: ControllerAnswer): StopAnswer {
  if ('failure' in asked) {
    // A cluster that serves always has a ready broker.
    const servesNobody = !hasStarted(pod) || !pods.some(isReady);
    if (servesNobody) return { mayStop: true };
    return { mayStop: false, reason: `the controller cannot be asked (${asked.failure})` };
  }
  const { answer, brokers } = asked;
  const isInSync = (each: Stored<V1Pod>): boolean => {
    const broker = brokers.find(({ id }) => id === brokerIdOf(each));
    return broker?.state === 'active' && broker.replicas > broker.outOfSync;
  };
  if (!answer.mayStop || !isInSync(pod)) return answer;
  const others = pods.filter(({ metadata }) => metadata.name !== pod.metadata.name);
  const lacksSidecar = (each: V1Pod): boolean => isReady(each) && !isPodReady(each);
  const goesLater = (other: Stored<V1Pod>): boolean =>
    lacksSidecar(pod) && lacksSidecar(other) && brokerIdOf(other) < brokerIdOf(pod);
  const awaited = others.filter((other) => isInSync(other) && !isPodReady(other) && !goesLater(other));
  if (awaited.length === 0) return answer;
  const named = listed(awaited.map((other) => `${other.metadata.name} (${whyNotReady(other)})`));
  return { mayStop: false, reason: `brokers stop one at a time, so it waits for ${named}` };
}
