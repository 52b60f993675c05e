// OpenShift gives each namespace ranges of user and group ids, and by default admits no Pod that runs outside them.
//
// Brokers take the first of each, as OpenShift itself would fill them in. They are spelt out because a Pod that a laxer
// constraint admits would otherwise get no group at all, and could then read neither its volume nor its Secrets.
import type { V1Namespace } from '@kubernetes/client-node';
import type { KubeApi } from '../../../kube/api.ts';

const USERS = 'openshift.io/sa.scc.uid-range';
const GROUPS = 'openshift.io/sa.scc.supplemental-groups';

export interface AllottedIds {
  readonly user: number;
  readonly group: number;
}

/** Undefined on any other Kubernetes. */
export async function readAllottedIds(api: KubeApi, namespace: string): Promise<AllottedIds | undefined> {
  return allottedIds((await api.getGlobal<V1Namespace>('Namespace', namespace))?.metadata?.annotations ?? {});
}

export function allottedIds(annotations: Readonly<Record<string, string>>): AllottedIds | undefined {
  const user = firstId(annotations[USERS]);
  return user === undefined ? undefined : { user, group: firstId(annotations[GROUPS]) ?? user };
}

/** Of blocks such as `1000620000/10000` or `5000-5999`, with commas between them. */
function firstId(blocks = ''): number | undefined {
  const [, first] = /^\s*(\d+)[/-]\d/.exec(blocks) ?? [];
  return first === undefined ? undefined : Number(first);
}
