// What becomes of a deleted User's login and of its Secret.
//
// The login ends whenever the Cluster lives on. The Secret goes too, unless the User is deleted along with its Cluster,
// as when an application is pruned: then the keeper holds it, so that applying it all again changes no password.
import type { V1Secret } from '@kubernetes/client-node';
import type { UserSpec } from '../../crds/user.ts';
import type { ClusterObject, UserObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { type Ownership, ownershipOf } from '../ownership/adoption.ts';
import { type Deletion, deletionOf, readLiveCluster } from '../ownership/cascade.ts';
import { hasFinalizer, setFinalizer } from '../runtime/finalizer.ts';

/** Tools delete an application's resources in any order, so the Cluster may follow a moment later. */
const CLUSTER_MAY_FOLLOW_MS = 5000;

export interface Departure {
  readonly policy: UserSpec['deletionPolicy'];
  readonly cascade: Deletion['cascade'];
  readonly secret: Ownership | 'missing';
  readonly hasCluster: boolean;
  readonly ageMs: number;
}

export function judgeSecret({ policy, cascade, secret, hasCluster, ageMs }: Departure): 'keep' | 'delete' | 'wait' {
  if (secret === 'missing' || secret === 'foreign' || policy === 'Retain') return 'keep';
  // Both kinds of cascade remove the owner reference. If this operator saw neither begin, the Secret stays.
  const isOrphaned = cascade === 'orphan' || (cascade === undefined && secret !== 'own');
  if (policy === 'Delete') return isOrphaned ? 'keep' : 'delete';
  if (!hasCluster) return 'keep';
  if (ageMs < CLUSTER_MAY_FOLLOW_MS) return 'wait';
  return isOrphaned ? 'keep' : 'delete';
}

/**
 * Without its Cluster, waiting would only hold up the namespace. One that takes up the metadata deletes the user.
 */
export async function finalizeUser(context: Context, user: UserObject): Promise<'done' | 'waiting'> {
  if (!hasFinalizer(user)) return 'done';
  const { api, caches } = context;
  const { metadata, spec } = user;
  const { cascade, seenMs } = deletionOf(user);
  const ageMs = performance.now() - seenMs;
  const cluster = await readLiveCluster(context, user);
  // Brokers that are orphaned too go on serving its clients.
  if (cluster !== undefined && cascade === 'orphan' && ageMs < CLUSTER_MAY_FOLLOW_MS) return 'waiting';
  if (cluster !== undefined) await removeFromBrokers(context, cluster, user);

  const name = { namespace: metadata.namespace, name: spec.secretName ?? metadata.name };
  const stored = await api.get<V1Secret>('Secret', name);
  const secret = stored === undefined ? 'missing' : ownershipOf(stored, { ...metadata, kind: 'User' });
  const verdict = judgeSecret({
    policy: spec.deletionPolicy,
    cascade,
    secret,
    hasCluster: cluster !== undefined,
    ageMs,
  });
  if (verdict === 'wait') return 'waiting';
  if (stored !== undefined && verdict === 'delete') await api.deleteUnchanged('Secret', stored);
  await setFinalizer(api, caches.users, user, false);
  return 'done';
}

export async function removeFromBrokers(
  { admins }: Context,
  cluster: ClusterObject,
  { status }: UserObject,
): Promise<void> {
  const username = status?.username;
  if (username !== undefined) await admins.call(cluster.metadata, (admin) => admin.deleteUser(username));
}
