import { type Listener, listenerNamed } from '../crds/listeners.ts';

/** For a User whose listener is missing or has no login. It ends without a full stop. */
export function whyNoLogin(cluster: string, listeners: readonly Listener[], name: string): string {
  const field = listenerNamed(listeners, name)?.field;
  if (field === undefined) {
    const known = listeners.map((each) => each.name).join(', ');
    return `The Cluster ${cluster} has no listener ${name}, only ${known}. Add it there, or change spec.listener`;
  }
  return `Nobody logs in on the listener ${name}. Set ${field}.authentication of the Cluster ${cluster} to Scram or Certificate, or change spec.listener`;
}
