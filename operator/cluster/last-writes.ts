// A broker that stops still writes: it hands over its partitions and releases the Lease. Kubernetes would delete its account
// and its rights along with the Cluster, before that. So the keeper owns them too, and the operator deletes them afterwards.
// The Pods cannot be those owners: in a foreground deletion, what they own goes first.
import { names } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { Context } from '../context.ts';
import { isKeeper, RIGHTS } from '../ownership/kept.ts';
import { listParts } from './pools/numbering.ts';

/** For a Cluster that is gone. Orphaned brokers keep theirs, and what a restore has brought has no owner yet. */
export async function deleteUnusedRights({ api, caches }: Context, cluster: ObjectName): Promise<void> {
  const name = { namespace: cluster.namespace, name: names.broker(cluster.name) };
  const kinds = RIGHTS.filter((kind) => caches.managed[kind].get(name)?.metadata.ownerReferences?.some(isKeeper));
  if (kinds.length === 0 || caches.podsOf(cluster).length > 0) return;
  const users = await Promise.all([listParts(api, 'StatefulSet', cluster), listParts(api, 'Pod', cluster)]);
  if (users.flat().length > 0 || (await api.get('Cluster', cluster)) !== undefined) return;
  for (const kind of kinds) await api.delete(kind, name);
}
