// The owner references by which an object outlasts its Cluster. keeper.ts says how that works.
import type { V1ConfigMap, V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';
import { names } from '../../kube/names.ts';
import type { Stored } from '../../kube/objects.ts';
import type { ManagedKind, Manifest } from '../cluster/manifests.ts';

export type Keeper = Stored<V1ConfigMap>;

/** What brokers need until they have stopped. */
export const RIGHTS: readonly ManagedKind[] = ['RoleBinding', 'Role', 'ServiceAccount'];

export function keptBy(keeper: Keeper | undefined, metadata: V1ObjectMeta): V1ObjectMeta {
  if (keeper === undefined) return metadata;
  const { name, uid } = keeper.metadata;
  const owner = { apiVersion: 'v1', kind: 'ConfigMap', name, uid };
  return { ...metadata, ownerReferences: [...(metadata.ownerReferences ?? []), owner] };
}

export function isKeeper({ kind, name }: V1OwnerReference): boolean {
  return kind === 'ConfigMap' && name.endsWith(names.keeper(''));
}

export function keptForLastWrites(manifest: Manifest, keeper: Keeper | undefined): Manifest {
  if (!RIGHTS.includes(manifest.kind)) return manifest;
  return { ...manifest, object: { ...manifest.object, metadata: keptBy(keeper, manifest.object.metadata ?? {}) } };
}
