import { usesTls } from '../../crds/listeners.ts';
import { BrokerMap } from '../../kube/broker-map.ts';
import { names, SECRETS } from '../../kube/names.ts';
import { declaredIds } from '../../kube/pool-ids.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { AWAITING_RESTORE, awaitingRestore, isProvisioned, isRecent } from '../ownership/restore.ts';
import { conditionOf, type Verdict } from '../runtime/status.ts';
import { withLowerIds } from './pools/running.ts';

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
  // By name, since a backup also has the claims of brokers that were removed, or are being emptied. Those start too.
  const claims = caches.claimsOf(metadata);
  const map = BrokerMap.of(cluster, { claims });
  const restored = claims.flatMap((claim) => map.placeOf(claim)?.id ?? []);
  for (const { id, claim } of withLowerIds(map, [...declaredIds(map, spec), ...restored])) {
    if (!restored.includes(id)) missing.push(`the claim ${claim}`);
  }
  return missing.length === 0 ? undefined : awaitingRestore(missing);
}
