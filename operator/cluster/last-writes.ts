// A broker that stops still writes: it hands over its partitions and releases the Lease. So its account and its rights
// are owned by the brokers' Pods too, and Kubernetes deletes them only after the last of those, whichever way the Cluster
// is deleted and whether the operator runs or not. The StatefulSets keep them for brokers that were orphaned.
import type { V1OwnerReference } from '@kubernetes/client-node';
import { type ObjectName, RESOURCES, type Stored } from '../../kube/objects.ts';
import type { Caches } from '../caches.ts';
import type { Manifest } from './manifests.ts';

const RIGHTS: readonly string[] = ['ServiceAccount', 'Role', 'RoleBinding'];

/** Sorted, so that the same objects give the same list. */
export function holdersOfRights(caches: Caches, cluster: ObjectName): V1OwnerReference[] {
  const references = (kind: 'StatefulSet' | 'Pod', objects: readonly Stored[]): V1OwnerReference[] =>
    objects
      // Kubernetes would remove a reference to one that it is deleting in the foreground, or without its dependents.
      .filter(({ metadata }) => !metadata.finalizers?.some((name) => ['orphan', 'foregroundDeletion'].includes(name)))
      .map(({ metadata: { name, uid } }) => ({ apiVersion: RESOURCES[kind].apiVersion, kind, name, uid }))
      .sort((a, b) => a.name.localeCompare(b.name));
  return [
    ...references('StatefulSet', caches.managedOf(cluster, 'StatefulSet')),
    ...references('Pod', caches.podsOf(cluster)),
  ];
}

export function keptForLastWrites(manifest: Manifest, holders: readonly V1OwnerReference[]): Manifest {
  if (!RIGHTS.includes(manifest.kind)) return manifest;
  const { metadata } = manifest.object;
  const ownerReferences = [...(metadata?.ownerReferences ?? []), ...holders];
  return { ...manifest, object: { ...manifest.object, metadata: { ...metadata, ownerReferences } } };
}
