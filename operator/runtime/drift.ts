// Tells whether an object is still as the operator applied it.
//
// Values alone cannot tell. The API server defaults and respells them, and a webhook may add a sidecar or rewrite an
// image, all of which another apply would only repeat. But the API server records which client set each field, and does
// so before any of that. A field stays the operator's until another client changes or removes it. So a difference is
// drift only in a field that is no longer the operator's. That needs no memory, so it holds over a restart too.
import { createHash } from 'node:crypto';
import type { V1ManagedFieldsEntry } from '@kubernetes/client-node';
import { GROUP } from '../../crds/kind.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { type FieldSet, fieldOf, fieldSetsOf, hasKey, isOwnApply, isWhole, itemsOf } from './field-sets.ts';

export const APPLIED_HASH = `${GROUP}/applied-hash`;

export function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** Marks an object with its own hash, which shows whether it is what was applied last. */
export function stamped<Body extends KubeObject>(object: Body): Body {
  const annotations = { ...object.metadata?.annotations, [APPLIED_HASH]: hashOf(object) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/**
 * Whether this is the record of someone who made the operator's object again, and so also set its mark. The API server
 * makes one up, under this name, for an object that has lost all its records.
 */
export function isRestorer(entry: V1ManagedFieldsEntry): boolean {
  const annotations = fieldOf(fieldOf(entry.fieldsV1 as FieldSet | undefined, 'metadata'), 'annotations');
  const hasMarked = fieldOf(annotations, APPLIED_HASH) !== undefined;
  return !isOwnApply(entry) && (hasMarked || entry.manager === 'before-first-apply');
}

/** Whether `desired`, which is stamped, has been applied and nobody has changed or removed any of it since. */
export function satisfies(observed: KubeObject | undefined, desired: KubeObject): boolean {
  if (observed === undefined) return false;
  if (observed.metadata?.annotations?.[APPLIED_HASH] !== desired.metadata?.annotations?.[APPLIED_HASH]) return false;
  const [own] = fieldSetsOf(observed, isOwnApply);
  const others = fieldSetsOf(observed, (entry) => !isOwnApply(entry));
  return isIntact(observed, desired, own, others);
}

/** Fields that the API server or others added do not count, nor do empty values that it dropped. */
function isIntact(observed: unknown, desired: unknown, own: FieldSet | undefined, others: FieldSet[]): boolean {
  if (desired === undefined || isWhole(own)) return true;
  if (Array.isArray(desired)) return isListIntact(observed ?? [], desired, own, others);
  if (typeof desired !== 'object' || desired === null)
    return observed === desired || (observed === undefined && !desired);
  const fields = (observed ?? {}) as Record<string, unknown>;
  return Object.entries(desired).every(([name, value]) => {
    const theirs = others.flatMap((set) => fieldOf(set, name) ?? []);
    return isIntact(fields[name], value, fieldOf(own, name), theirs);
  });
}

function isListIntact(observed: unknown, desired: unknown[], own: FieldSet | undefined, others: FieldSet[]): boolean {
  if (!Array.isArray(observed)) return false;
  // Nobody owns an empty list whose items have keys, so only one that is set as a whole can have been taken.
  if (desired.length === 0) return observed.length === 0 || !others.some(isWhole);
  const owned = itemsOf(own);
  if (owned.length === 0) {
    const isSame = (item: unknown, index: number): boolean => isIntact(observed[index], item, undefined, []);
    return observed.length === desired.length && desired.every(isSame);
  }
  return desired.every((item) =>
    owned.some(({ key, fields }) => {
      if (!hasKey(item, key)) return false;
      const found = observed.find((each) => hasKey(each, key));
      const theirs = others.flatMap(itemsOf).flatMap((other) => (hasKey(found, other.key) ? [other.fields] : []));
      return isIntact(found, item, fields, theirs);
    }),
  );
}
