import { listenersOfPod } from '../../kube/start-plan.ts';
import { usersAllowed } from '../connect/user-resources.ts';
import type { KubernetesFacts } from './kubernetes-facts.ts';

/** Gives the User that a suggested `consume` must name. Undefined if it needs none, or none may read the topic. */
export type ReaderOf = (topic: string) => string | undefined;

export function readersIn({ name, cluster, pods: [pod], users }: KubernetesFacts): ReaderOf | undefined {
  if (pod === undefined || listenersOfPod(pod, cluster?.spec ?? {})[0]?.authentication === 'None') return undefined;
  const own = users.filter(({ spec }) => spec.cluster === name.name);
  return (topic) => usersAllowed(own, { topic, operation: 'Read' })[0];
}
