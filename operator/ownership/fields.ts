import { FIELD_MANAGER, type KubeApi } from '../../kube/api.ts';
import type { Kind, Stored } from '../../kube/objects.ts';
import { isRestorer } from '../runtime/drift.ts';
import { type FieldSet, fieldSetsOf, isOwnApply, merged } from '../runtime/field-sets.ts';

export function wasAppliedByOperator({ metadata }: Stored): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER) ?? false;
}

/**
 * Whoever made an object again from a backup counts as the author of all its fields, and a field that has another author
 * stays when the operator stops applying it. So the operator takes that author's place, before it applies.
 * A backup may have kept the operator's own record too, of which only the stripped owner references are then left.
 */
export async function takeOverFields(api: KubeApi, kind: Kind, object: Stored): Promise<Stored | undefined> {
  const entries = object.metadata.managedFields ?? [];
  const restorer = entries.find(isRestorer);
  if (restorer === undefined) return object;
  const fieldsV1 = fieldSetsOf(object, isOwnApply).reduce(merged, (restorer.fieldsV1 ?? {}) as FieldSet);
  const others = entries.filter((entry) => entry !== restorer && !isOwnApply(entry));
  const managedFields = [{ ...restorer, manager: FIELD_MANAGER, operation: 'Apply', fieldsV1 }, ...others];
  return api.patch(kind, object, { metadata: { managedFields } });
}
