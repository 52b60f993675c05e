import { type AdminClient, AdminError } from '../../admin-api/client.ts';
import type { UserInfo } from '../../admin-api/contract.ts';
import { keyOf } from '../../kube/objects.ts';
import { AUTHENTICATIONS } from '../authentications.ts';
import type { ClusterObject, UserObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { isFounder } from '../ownership/keeper.ts';
import { isRecent } from '../ownership/restore.ts';
import { recordEvent } from '../runtime/events.ts';
import { hasFinalizer } from '../runtime/finalizer.ts';

/** A longer list of users is fetched less often than the Cluster is polled, unless the Cluster has changed. */
const USERS_A_SECOND = 200;
const restsUntilMs = new WeakMap<ClusterObject, number>();

/**
 * Deletes the users that were made for a User which is gone: one that was deleted while its Cluster was, or whose
 * finalizer was removed. Users that were made in any other way are not `managed`, and stay.
 */
export async function removeLeftoverUsers(context: Context, cluster: ClusterObject): Promise<void> {
  if (performance.now() < (restsUntilMs.get(cluster) ?? 0)) return;
  try {
    await context.admins.call(cluster.metadata, (admin) => reviewUsers(context, cluster, admin));
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    // It is tried again at the next poll, and must not hold up a change that would mend the brokers.
    context.log.warn({ key: keyOf(cluster.metadata), error: error.message }, 'could not look for leftover users');
  }
}

async function reviewUsers(context: Context, cluster: ClusterObject, admin: AdminClient): Promise<void> {
  const before = context.caches.usersOf(cluster.metadata);
  const users = await admin.users();
  const restMs = 1000 * Math.floor(users.length / USERS_A_SECOND);
  restsUntilMs.set(cluster, performance.now() + restMs);
  const byUsername = new Map(
    context.caches
      .usersOf(cluster.metadata)
      .toReversed()
      .map((each) => [each.status?.username, [each]]),
  );
  let stored: UserObject[] | undefined;
  for (const user of users) {
    // Nearly all are settled by their own User, without a look at the others.
    if (!user.managed || judgeManagedUser(user, byUsername.get(user.name) ?? []) === 'keep') continue;
    // Looked up after the brokers have answered, who hear of a user only once its User is known.
    const verdict = judgeManagedUser(user, context.caches.usersOf(cluster.metadata));
    if (verdict === 'admit') await admin.putUser(user.name, { managed: true });
    // A User that has gone since the brokers were asked may have taken its user along. If not, the next poll finds that.
    if (verdict !== 'delete' || judgeManagedUser(user, before) !== 'delete') continue;
    // A restore may bring its User yet. It costs nothing to delete one that cannot log in meanwhile anyway.
    if (!user.suspended && isRecent(cluster) && !isFounder(context, cluster.metadata)) continue;
    // A cache can lack a User without knowing that it is stale, as just after a restore of etcd.
    stored ??= await storedUsers(context, cluster);
    if (judgeManagedUser(user, stored) !== 'delete') continue;
    await admin.deleteUser(user.name);
    const message = `Deleted the user ${user.name} with its ACLs and quotas, because its User is gone.`;
    await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'UserDeleted', message });
  }
}

async function storedUsers({ api }: Context, { metadata }: ClusterObject): Promise<UserObject[]> {
  const { items } = await api.list<UserObject>('User', metadata.namespace);
  return items.filter(({ spec }) => spec.cluster === metadata.name);
}

/** `admit` ends a suspension. `resources` are the Users of its Cluster. */
export function judgeManagedUser(
  { name, suspended }: Pick<UserInfo, 'name' | 'suspended'>,
  resources: readonly UserObject[],
): 'keep' | 'admit' | 'delete' {
  const own = resources.find(({ status }) => status?.username === name);
  if (own === undefined) {
    // A User that is restored from a backup has no status, and its clients still hold the credentials.
    const isRestored = resources.some(
      ({ metadata, status }) =>
        status?.username === undefined &&
        Object.values(AUTHENTICATIONS).some((kind) => kind.usernameOf(metadata.name) === name),
    );
    return isRestored ? 'keep' : 'delete';
  }
  // Another program's finalizer may hold a User whose deletion the brokers have missed.
  if (own.metadata.deletionTimestamp !== undefined) return hasFinalizer(own) ? 'keep' : 'delete';
  // Any other is let in again when it is declared, and so only with the credentials that it has by then.
  return suspended && own.spec.paused ? 'admit' : 'keep';
}
