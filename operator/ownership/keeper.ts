// What `deletionPolicy: Retain` keeps beside the volumes: the authority, the admin token and Users' credentials.
//
// Kubernetes deletes an object only when all its owners are gone, in the foreground too. So each such Secret has a second
// owner, the *keeper*: a ConfigMap that nothing owns. It takes no finalizer and no running operator to keep them, and
// deleting the keeper lets them go. Each still names its Cluster or User, which the operator of release 0.1.0 demands.
import type { V1ConfigMap } from '@kubernetes/client-node';
import { CLUSTER_LABEL } from '../../crds/kind.ts';
import { labelsOf, names } from '../../kube/names.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { Owner } from '../cluster/manifests.ts';
import { NameTaken } from '../cluster/name-taken.ts';
import type { Context } from '../context.ts';
import type { Keeper } from './kept.ts';

const NOTE =
  'This keeps the authority, the admin token and the credentials of Users when their Cluster is deleted. If it is deleted while the Cluster is gone, so are they, and the ServiceAccount of any brokers that still run.';

function nameOf({ namespace, name }: ObjectName): ObjectName {
  return { namespace, name: names.keeper(name) };
}

export function cachedKeeper({ caches }: Context, cluster: ObjectName): Keeper | undefined {
  return caches.managed.ConfigMap.get(nameOf(cluster));
}

export async function ensureKeeper(context: Context, owner: Owner): Promise<Keeper> {
  const { api, caches } = context;
  const name = nameOf(owner);
  const found = cachedKeeper(context, owner) ?? (await api.get<V1ConfigMap>('ConfigMap', name));
  if (found === undefined) {
    const data = { note: NOTE, ...(caches.claimsOf(owner).length === 0 && { founder: owner.uid }) };
    const metadata = { ...name, labels: labelsOf(owner.name) };
    return api.create<V1ConfigMap>('ConfigMap', owner.namespace, { metadata, data });
  }
  if (found.metadata.labels?.[CLUSTER_LABEL] === owner.name) return found;
  throw new NameTaken(
    `The ConfigMap ${name.name} exists and is not the operator's. Remove it, or give the Cluster another name.`,
  );
}

/** Whether this very resource began the cluster, and took up nothing from an earlier one. */
export function isFounder(context: Context, owner: Owner): boolean {
  return cachedKeeper(context, owner)?.data?.founder === owner.uid;
}

export async function deleteKeeper({ api }: Context, cluster: ObjectName): Promise<void> {
  const keeper = await api.get('ConfigMap', nameOf(cluster));
  if (keeper?.metadata.labels?.[CLUSTER_LABEL] === cluster.name) await api.deleteUnchanged('ConfigMap', keeper);
}
