// A claim template cannot change, so its StatefulSet is deleted, without its Pods, and made again. The successor is put
// by first, so that it is made whatever comes between: a pause, an invalid spec or the operator's death. It is put into
// a Secret, since whoever can write it decides what the operator runs.
import type { V1Secret, V1StatefulSetSpec } from '@kubernetes/client-node';
import { isRejection, type KubeApi } from '../../../kube/api.ts';
import { names } from '../../../kube/names.ts';
import type { Stored } from '../../../kube/objects.ts';
import { filesOf, writeSecret } from '../../../kube/secret.ts';
import { ownershipOf } from '../../ownership/adoption.ts';
import { type Owner, ownedMetadata } from '../manifests.ts';
import { NameTaken } from '../name-taken.ts';
import { statefulSetManifest } from './stateful-set.ts';

export interface Remake {
  readonly stored: Stored;
  readonly successor: V1StatefulSetSpec;
}

export async function startRemakes(api: KubeApi, owner: Owner, remakes: readonly Remake[]): Promise<void> {
  const name = names.successors(owner.name);
  const secret = await api.get<V1Secret>('Secret', { ...owner, name });
  if (secret !== undefined && !isOwn(secret, owner))
    throw new NameTaken(`The Secret ${name} exists and is not the operator's. Remove it, so that volumes can change.`);
  const added = remakes.map(({ stored, successor }) => [stored.metadata.name, JSON.stringify(successor)]);
  await writeSecret(api, ownedMetadata(owner, name), secret, {
    ...(secret && filesOf(secret)),
    ...Object.fromEntries(added),
  });
  for (const { stored } of remakes) await api.deleteUnchanged('StatefulSet', stored, { propagationPolicy: 'Orphan' });
}

export async function finishRemakes(api: KubeApi, owner: Owner): Promise<void> {
  const secret = await api.get<V1Secret>('Secret', { ...owner, name: names.successors(owner.name) });
  if (secret === undefined || !isOwn(secret, owner)) return;
  let isDone = true;
  for (const [name, text] of Object.entries(filesOf(secret))) {
    const stored = await api.get('StatefulSet', { ...owner, name });
    if (stored?.metadata.deletionTimestamp !== undefined) isDone = false;
    if (stored !== undefined) continue;
    const manifest = statefulSetManifest(owner, name, JSON.parse(text));
    await api.apply('StatefulSet', manifest.name, manifest.object).catch((error: unknown) => {
      // The spec may be the cure, and applying that reports the refusal.
      if (!isRejection(error)) throw error;
      isDone = false;
    });
  }
  if (isDone) await api.deleteUnchanged('Secret', secret);
}

/** A User's Secret has the Cluster's label too. */
function isOwn(secret: Stored, owner: Owner): boolean {
  return ownershipOf(secret, { ...owner, kind: 'Cluster' }) !== 'foreign';
}
