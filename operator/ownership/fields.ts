import { FIELD_MANAGER, type KubeApi } from '../../kube/api.ts';
import type { Kind, Stored } from '../../kube/objects.ts';
import { APPLIED_HASH } from '../runtime/drift.ts';

export function wasAppliedByOperator({ metadata }: Stored): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER) ?? false;
}

/**
 * Whoever made an object again from a backup counts as the author of all its fields, and a field that has another author
 * stays when the operator stops applying it. So the operator takes that author's place, before it first applies.
 */
export async function takeOverFields(api: KubeApi, kind: Kind, object: Stored): Promise<Stored | undefined> {
  if (wasAppliedByOperator(object)) return object;
  const entries = object.metadata.managedFields ?? [];
  const restorer = entries.find(({ fieldsV1 }) => JSON.stringify(fieldsV1 ?? {}).includes(`"f:${APPLIED_HASH}"`));
  if (restorer === undefined) return object;
  const managedFields = entries.map((entry) =>
    entry === restorer ? { ...entry, manager: FIELD_MANAGER, operation: 'Apply' } : entry,
  );
  return api.patch(kind, object, { metadata: { managedFields } });
}
