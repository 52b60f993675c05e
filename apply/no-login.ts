import { hasLogin, type ListenerFields, listenerNamed, listenersOf } from '../crds/listeners.ts';

/** Why a User cannot log in at this listener, as the rest of a sentence. Undefined if it can. */
export function whyNoLogin(cluster: string, spec: ListenerFields, name: string): string | undefined {
  const listeners = listenersOf(spec);
  const listener = listenerNamed(listeners, name);
  if (listener === undefined) {
    const known = listeners.map((each) => each.name).join(', ');
    return `the Cluster ${cluster} has no listener ${name}, only ${known}. Add it there, or name another`;
  }
  if (hasLogin(listener)) return undefined;
  return `nobody logs in on that listener. Set ${listener.field}.authentication of the Cluster ${cluster} to Scram or Certificate, or name another`;
}
