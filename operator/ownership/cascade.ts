// How a resource was deleted. Kubernetes tells that by a finalizer, which it removes again within moments.
import type { Stored } from '../../kube/objects.ts';
import type { ClusterObject, TopicObject, UserObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { hasFinalizer } from '../runtime/finalizer.ts';

const FORGET_AFTER_MS = 3_600_000;

export interface Deletion {
  /** Undefined for a deletion in the background, and for one that this operator did not see begin. */
  readonly cascade: 'orphan' | 'foregroundDeletion' | undefined;
  /** When this operator first saw it. */
  readonly seenMs: number;
}

/** By uid, the oldest first. */
const deletions = new Map<string, Deletion>();

/** Call it with every version of a resource that the watch brings. */
export function noteDeletion(resource: Stored): void {
  if (resource.metadata.deletionTimestamp !== undefined && hasFinalizer(resource)) deletionOf(resource);
}

export function deletionOf({ metadata: { uid, finalizers = [] } }: Stored): Deletion {
  const nowMs = performance.now();
  for (const [other, { seenMs }] of deletions) {
    if (nowMs - seenMs < FORGET_AFTER_MS) break;
    if (other !== uid) deletions.delete(other);
  }
  const known = deletions.get(uid);
  const cascade = (['orphan', 'foregroundDeletion'] as const).find((name) => finalizers.includes(name));
  const deletion = { cascade: cascade ?? known?.cascade, seenMs: known?.seenMs ?? nowMs };
  deletions.set(uid, deletion);
  return deletion;
}

/** The Cluster of a Topic or a User, read afresh: the cache may not show yet that it was deleted just before. */
export async function readLiveCluster(
  { api }: Context,
  { metadata, spec }: TopicObject | UserObject,
): Promise<ClusterObject | undefined> {
  const cluster = await api.get<ClusterObject>('Cluster', { namespace: metadata.namespace, name: spec.cluster });
  return cluster?.metadata.deletionTimestamp === undefined ? cluster : undefined;
}
