import { type AdminClient, AdminError } from '../../broker/admin/client.ts';
import type { ClusterObject } from '../caches.ts';
import type { Context } from '../context.ts';
import { recordEvent } from '../kube/events.ts';
import { keyOf } from '../kube/objects.ts';

/**
 * Deletes the users that were made for a User which is gone: one that was deleted while its Cluster was, or whose
 * finalizer was removed. Users that were made in any other way are not `managed`, and stay.
 */
export async function removeLeftoverUsers(context: Context, cluster: ClusterObject): Promise<void> {
  try {
    await context.admins.call(cluster.metadata, (admin) => reviewUsers(context, cluster, admin));
  } catch (error) {
    if (!(error instanceof AdminError)) throw error;
    // It is tried again at the next poll, and must not hold up a change that would mend the brokers.
    context.log.warn({ key: keyOf(cluster.metadata), error: error.message }, 'could not look for leftover users');
  }
}

async function reviewUsers(context: Context, cluster: ClusterObject, admin: AdminClient): Promise<void> {
  for (const { name, managed, suspended } of await admin.users()) {
    if (!managed) continue;
    // Looked up after the brokers have answered. A User's status has the name before they hear of it.
    const user = context.caches.usersOf(cluster.metadata).find(({ status }) => status?.username === name);
    if (user === undefined) {
      await admin.deleteUser(name);
      const message = `Deleted the user ${name} with its ACLs and quotas, because its User is gone.`;
      await recordEvent(context, 'Cluster', cluster, { type: 'Normal', reason: 'UserDeleted', message });
    } else if (suspended && user.spec.paused) {
      // Any other is let in again when it is declared, and so only with the credentials that it has by then.
      await admin.putUser(name, { managed: true });
    }
  }
}
