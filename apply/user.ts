import { randomBytes } from 'node:crypto';
import { type AdminClient, AdminError } from '../admin-api/client.ts';
import type { PutUser } from '../admin-api/contract.ts';
import { CLUSTER } from '../broker/metadata/acls.ts';
import type { UserSpec } from '../crds/user.ts';

/** What needs no quoting in any of a client's files. */
const USABLE_PASSWORD = /^[\w-]{16,256}$/;

/** The password that the user has, or a new one if that is missing or unusable. */
export function passwordFrom(present = ''): string {
  return USABLE_PASSWORD.test(present) ? present : randomBytes(32).toString('base64url');
}

export function rightsOf({ acls, quotas = {} }: UserSpec): Pick<PutUser, 'acls' | 'quotas'> {
  return {
    acls: acls.flatMap(({ operations, resourceName = CLUSTER, ...rule }) =>
      operations.map((operation) => ({ ...rule, resourceName, operation })),
    ),
    quotas,
  };
}

/** Gives the brokers all that a user is to have, as far as their release can hold it. */
export async function declareUser(admin: AdminClient, name: string, declaration: PutUser): Promise<void> {
  const { managed, certificateSeries, ...common } = declaration;
  const stored = await admin.putUser(name, declaration).catch((error) => {
    // A broker of release 0.1.0 refuses the fields that it does not know.
    if (error instanceof AdminError && error.message.includes('Unrecognized key')) return admin.putUser(name, common);
    throw error;
  });
  // A controller of that release cannot change them either, and what is stored would shut the user out of newer brokers.
  if (stored.suspended || (stored.certificateSeries ?? certificateSeries) !== certificateSeries) {
    await admin.deleteUser(name);
    await admin.putUser(name, declaration);
  }
}
