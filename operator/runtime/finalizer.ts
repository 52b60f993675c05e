import { GROUP } from '../../crds/kind.ts';
import type { KubeApi } from '../../kube/api.ts';
import type { KubeObject, Stored } from '../../kube/objects.ts';
import type { Informer } from './informer.ts';

/** Only a User, or a resource with `deletionPolicy: Delete`, has it. The others can be deleted with no operator running. */
const FINALIZER = `${GROUP}/delete-data`;

export function hasFinalizer({ metadata }: Stored): boolean {
  return metadata.finalizers?.includes(FINALIZER) ?? false;
}

/** Resolves with the object as it is afterwards. */
export async function setFinalizer<Body extends KubeObject>(
  api: KubeApi,
  cache: Informer<Body>,
  object: Stored<Body>,
  wanted: boolean,
): Promise<Stored<Body>> {
  if (hasFinalizer(object) === wanted) return object;
  const others = (object.metadata.finalizers ?? []).filter((name) => name !== FINALIZER);
  const finalizers = wanted ? [...others, FINALIZER] : others;
  const written = await api.patch<Body>(cache.kind, object, { metadata: { finalizers } });
  if (written !== undefined) cache.wrote(object, written);
  return written ?? object;
}
