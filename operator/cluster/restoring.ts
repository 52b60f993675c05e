import { brokerCountOf } from '../../crds/cluster-pools.ts';
import { usesTls } from '../../crds/listeners.ts';
import { names, SECRETS } from '../../kube/names.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { AWAITING_RESTORE, awaitingRestore, isProvisioned, isRecent } from '../ownership/restore.ts';
import { conditionOf, type Verdict } from '../runtime/status.ts';

/** The operator has applied this very resource, and so made or found all its objects. */
export function wasApplied(cluster: ClusterObject): boolean {
  return conditionOf(cluster, 'UpToDate') !== undefined;
}

/** Undefined unless the Cluster is being restored, and its Secrets or claims are still to come. */
export async function restoreVerdict({ api, caches }: Context, cluster: ClusterObject): Promise<Verdict | undefined> {
  // Any other reason shows that the wait is over, or that there was none.
  const isNew = [undefined, AWAITING_RESTORE].includes(conditionOf(cluster, 'Ready')?.reason);
  if (!isProvisioned(cluster) || !isNew || !isRecent(cluster)) return undefined;
  const { metadata, spec } = cluster;
  const secrets = [
    SECRETS.cluster.name,
    SECRETS.admin.name,
    names.keyring,
    ...(usesTls(spec) ? [names.authority] : []),
  ];
  const missing: string[] = [];
  for (const name of secrets.map((nameFor) => nameFor(metadata.name))) {
    if (!(await api.get('Secret', { namespace: metadata.namespace, name }))) missing.push(`the Secret ${name}`);
  }
  const lacking = brokerCountOf(spec) - caches.claimsOf(metadata).length;
  if (lacking > 0) missing.push(`${lacking} of its volume claims`);
  return missing.length === 0 ? undefined : awaitingRestore(missing);
}
