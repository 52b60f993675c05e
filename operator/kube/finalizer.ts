import { GROUP } from '../../crds/kind.ts';
import type { KubeApi } from './api.ts';
import type { Kind, Stored } from './objects.ts';

/** Only a resource with `deletionPolicy: Delete` has it. The others can be deleted with no operator running. */
const FINALIZER = `${GROUP}/delete-data`;

export function hasFinalizer({ metadata }: Stored): boolean {
  return metadata.finalizers?.includes(FINALIZER) ?? false;
}

export async function setFinalizer(api: KubeApi, kind: Kind, object: Stored, wanted: boolean): Promise<void> {
  if (hasFinalizer(object) === wanted) return;
  const others = (object.metadata.finalizers ?? []).filter((name) => name !== FINALIZER);
  await api.setFinalizers(kind, object, wanted ? [...others, FINALIZER] : others);
}
