// A restore brings objects back in any order, and skips those that exist. So what the operator made in the place of a
// Secret or a claim that is still to come would replace it for good. An annotation, which a backup keeps, says that a
// resource has had such objects. One that has it and no status yet is being restored, and waits a while for them.
import { GROUP } from '../../crds/kind.ts';
import type { KubeApi } from '../../kube/api.ts';
import type { KubeObject, Stored } from '../../kube/objects.ts';
import { listed } from '../cluster/pod-state.ts';
import type { Informer } from '../runtime/informer.ts';
import { underway, type Verdict } from '../runtime/status.ts';

/** Its value is the resource's name, so that a copy under another name waits for nothing. */
export const PROVISIONED = `${GROUP}/provisioned`;
/** From a resource's creation. Then what has not come is taken to be missing from the backup. */
const RESTORE_WAIT_MINUTES = 10;
export const AWAITING_RESTORE = 'AwaitingRestore';

export function isProvisioned({ metadata }: Stored): boolean {
  return metadata.annotations?.[PROVISIONED] === metadata.name;
}

/** Whether the restore that may have made this resource may still be under way. */
export function isRecent({ metadata }: Stored): boolean {
  return Date.now() - new Date(metadata.creationTimestamp ?? 0).getTime() < RESTORE_WAIT_MINUTES * 60_000;
}

/** Resolves with the resource as it is afterwards. */
export async function markProvisioned<Body extends KubeObject & { spec: { paused?: boolean } }>(
  api: KubeApi,
  cache: Informer<Body>,
  resource: Stored<Body>,
): Promise<Stored<Body>> {
  // Another value is left alone, or the operator would fight whoever applies it.
  if (resource.spec.paused || resource.metadata.annotations?.[PROVISIONED] !== undefined) return resource;
  const annotations = { [PROVISIONED]: resource.metadata.name };
  const written = await api.patch<Body>(cache.kind, resource, { metadata: { annotations } });
  if (written !== undefined) cache.wrote(resource, written);
  return written ?? resource;
}

export function awaitingRestore(missing: readonly string[]): Verdict {
  const wait = `It comes from a backup, so it waits up to ${RESTORE_WAIT_MINUTES} minutes for ${listed(missing)}.`;
  return underway(AWAITING_RESTORE, `${wait} To have new ones made now, remove the annotation ${PROVISIONED}.`);
}
