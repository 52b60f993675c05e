// An apply leaves in place what others have added to a list, such as a variable, a container or a port. It removes only
// what the operator had set. So the operator first puts itself on record for the items that came from kubectl. One apply
// then also undoes an edit of an item's key, as of a port's number, which is a removal and an addition at once.
// What a program has added stays, since it would only add it again.
import type { V1ObjectMeta } from '@kubernetes/client-node';
import type { KubeObject } from '../../kube/objects.ts';
import { APPLIED_HASH, isRestorer } from './drift.ts';
import { type FieldSet, hasKey, isOwnApply, isWhole, itemKeyOf, merged } from './field-sets.ts';

type Parted = { readonly added: FieldSet; readonly rest: FieldSet };

/** A merge patch of the metadata, after which the object is due to be applied. Undefined if nothing was added by hand. */
export function claimHandAdditions(observed: KubeObject, desired: KubeObject): { metadata: object } | undefined {
  const entries = observed.metadata?.managedFields ?? [];
  // Whoever restored an object with kubectl is on record for all of it, until the operator has taken that over.
  if (!entries.some(isOwnApply) || entries.some(isRestorer)) return undefined;
  let claimed: FieldSet = {};
  const others = entries.map((entry) => {
    const { 'f:spec': spec, ...outside } = (entry.fieldsV1 ?? {}) as FieldSet;
    if (spec === undefined || entry.subresource || !entry.manager?.startsWith('kubectl')) return entry;
    const { added, rest } = parted(spec, (desired as { spec?: object }).spec);
    claimed = merged(claimed, added);
    return { ...entry, fieldsV1: isEmpty(rest) ? outside : { ...outside, 'f:spec': rest } };
  });
  if (isEmpty(claimed)) return undefined;
  const managedFields: V1ObjectMeta['managedFields'] = others.map((entry) =>
    isOwnApply(entry) ? { ...entry, fieldsV1: merged(entry.fieldsV1 as FieldSet, { 'f:spec': claimed }) } : entry,
  );
  return { metadata: { managedFields, annotations: { [APPLIED_HASH]: null } } };
}

/** Parts the items that the set's manager has made, and that are not desired, from all else that it has set. */
function parted(set: FieldSet, desired: unknown): Parted {
  const added: Record<string, FieldSet> = {};
  const rest: Record<string, FieldSet> = {};
  for (const [step, fields] of Object.entries(set)) {
    const key = itemKeyOf(step);
    const wanted =
      key === undefined
        ? (desired as Record<string, unknown> | undefined)?.[step.slice('f:'.length)]
        : (desired as unknown[] | undefined)?.find((item) => hasKey(item, key));
    if (key !== undefined && wanted === undefined && (isWhole(fields) || '.' in fields)) added[step] = fields;
    else if (isWhole(fields)) rest[step] = fields;
    else {
      const below = parted(fields, wanted);
      if (!isEmpty(below.added)) added[step] = below.added;
      if (!isEmpty(below.rest)) rest[step] = below.rest;
    }
  }
  return { added, rest };
}

function isEmpty(set: FieldSet): boolean {
  return Object.keys(set).length === 0;
}
