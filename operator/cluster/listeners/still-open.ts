// One edit may give a listener a login and expose it, but a Pod goes on without the login until it is replaced, and a
// roll may be held back for long. Nothing may lead an outsider to such a Pod.
import type { V1Pod } from '@kubernetes/client-node';
import { hasLogin, type Listener } from '../../../crds/listeners.ts';
import { startPlanIn, variablesOf } from '../../../kube/start-plan.ts';

/** Of the listeners with a login, those whose name or port some Pod still serves with none, to clients inside only. */
export function stillOpen(listeners: readonly Listener[], pods: readonly V1Pod[]): Listener[] {
  const open = pods
    .flatMap((pod) => startPlanIn(variablesOf(pod))?.listeners ?? [])
    .filter(({ authentication, advertises }) => authentication === 'None' && advertises === 'podName');
  return listeners.filter(
    (listener) => hasLogin(listener) && open.some(({ name, port }) => name === listener.name || port === listener.port),
  );
}
