import { randomBytes } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import type { KubeApi } from '../../kube/api.ts';
import { SECRETS } from '../../kube/names.ts';
import { hashOf } from '../runtime/drift.ts';
import { type Owner, owned } from './manifests.ts';
import { NameTaken } from './name-taken.ts';

/**
 * Creates the Secrets that are missing and never changes one, so a user may supply their own.
 * Resolves with a hash that changes when a Secret is replaced.
 */
export async function ensureSecrets(api: KubeApi, owner: Owner): Promise<string> {
  const uids: string[] = [];
  for (const { name: nameFor, key } of Object.values(SECRETS)) {
    const stringData = { [key]: randomBytes(32).toString('base64url') };
    const { name, object } = owned(owner, 'Secret', nameFor(owner.name), { immutable: true });
    const secret =
      (await api.get<V1Secret>('Secret', name)) ??
      (await api.create<V1Secret>('Secret', owner.namespace, { ...object, stringData }));
    if (secret.metadata.ownerReferences?.some(({ kind, uid }) => kind === 'Cluster' && uid !== owner.uid)) {
      throw new NameTaken(`Waiting for the Secret ${name.name} of an earlier Cluster to be deleted.`);
    }
    if (!secret.data?.[key]) {
      throw new NameTaken(`The Secret ${name.name} has no key "${key}". Add it, or delete the Secret.`);
    }
    uids.push(secret.metadata.uid);
  }
  return hashOf(uids);
}
