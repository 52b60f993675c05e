// A restore from a backup, and `--cascade=orphan`, strip owner references and leave labels. So an object is a resource's
// if it names that resource as its owner, or if nothing else controls it and it is marked as made for that resource.
import { isDeepStrictEqual } from 'node:util';
import type { V1ObjectMeta, V1OwnerReference, V1Secret } from '@kubernetes/client-node';
import { API_VERSION, CLUSTER_LABEL } from '../../crds/kind.ts';
import { type KubeApi, KubeError } from '../../kube/api.ts';
import { MANAGED_BY_LABEL, MANAGER } from '../../kube/names.ts';
import type { ObjectName, Stored } from '../../kube/objects.ts';
import { filesOf } from '../../kube/secret.ts';
import { AUTHENTICATIONS } from '../authentications.ts';
import { isKeeper } from './kept.ts';

export interface Claimant {
  readonly kind: 'Cluster' | 'User';
  readonly name: string;
  readonly uid: string;
}

/** `earlier`: it still names a resource of the same kind and name that is gone, so Kubernetes may be about to delete it. */
export type Ownership = 'own' | 'orphaned' | 'earlier' | 'foreign';

export function ownershipOf(object: Stored, claimant: Claimant): Ownership {
  const owners = object.metadata.ownerReferences ?? [];
  if (owners.some(({ uid }) => uid === claimant.uid)) return 'own';
  const controller = owners.find((owner) => owner.controller);
  if (controller !== undefined) return isNamesake(controller, claimant) ? 'earlier' : 'foreign';
  return isMadeFor(object, claimant) ? 'orphaned' : 'foreign';
}

function isNamesake({ apiVersion, kind, name }: V1OwnerReference, claimant: Claimant): boolean {
  return apiVersion === API_VERSION && kind === claimant.kind && name === claimant.name;
}

/** A User's Secret has no label that names the User, but its content does. */
function isMadeFor(object: Stored, { kind, name }: Claimant): boolean {
  const { labels = {} } = object.metadata;
  if (labels[MANAGED_BY_LABEL] !== MANAGER) return false;
  const { username } = object.kind === 'Secret' ? filesOf(object) : { username: undefined };
  if (kind === 'Cluster') return labels[CLUSTER_LABEL] === name && username === undefined;
  return Object.values(AUTHENTICATIONS).some(({ usernameOf }) => usernameOf(name) === username);
}

/**
 * Call it after reading an object and before writing its owners. `--cascade=orphan` may have removed them since this
 * reconciliation began, and Kubernetes would delete an object that got its owner back. Fails with 409.
 */
export async function confirmOwner(
  api: KubeApi,
  kind: Claimant['kind'],
  { namespace, name, uid }: ObjectName & { readonly uid: string },
): Promise<void> {
  const latest = await api.get(kind, { namespace, name });
  if (latest?.metadata.uid !== uid || latest.metadata.deletionTimestamp !== undefined)
    throw new KubeError(409, `the ${kind} ${name} has been deleted`);
}

/** Gives a Secret that is not foreign the labels and owners that a new one would get, and leaves its content. */
export async function adoptSecret(
  api: KubeApi,
  claimant: Claimant,
  secret: Stored<V1Secret>,
  { labels, ownerReferences: wanted = [] }: V1ObjectMeta,
): Promise<Stored<V1Secret>> {
  const present = secret.metadata.ownerReferences ?? [];
  const isReplaced = (owner: V1OwnerReference): boolean =>
    owner.controller === true || (isKeeper(owner) && wanted.some(isKeeper));
  const hasOwners = wanted.every(({ uid }) => present.some((owner) => owner.uid === uid));
  const ownerReferences = hasOwners ? present : [...wanted, ...present.filter((owner) => !isReplaced(owner))];
  const metadata = { ...secret.metadata, labels: { ...secret.metadata.labels, ...labels }, ownerReferences };
  if (isDeepStrictEqual(metadata, secret.metadata)) return secret;
  await confirmOwner(api, claimant.kind, { ...claimant, namespace: metadata.namespace });
  return api.replace<V1Secret>('Secret', { ...secret, metadata });
}
