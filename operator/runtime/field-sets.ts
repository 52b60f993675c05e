// Reads `metadata.managedFields`, where the API server records which client has set which field.
import { isDeepStrictEqual } from 'node:util';
import type { V1ManagedFieldsEntry } from '@kubernetes/client-node';
import { FIELD_MANAGER } from '../../kube/api.ts';
import type { KubeObject } from '../../kube/objects.ts';

/** A tree in which `f:name` is a field, `k:{…}` and `v:…` are items of a list, and `.` is the node itself. */
export interface FieldSet {
  readonly [step: string]: FieldSet;
}

export interface OwnedItem {
  /** The fields that identify an object in its list, or a plain item's value. */
  readonly key: unknown;
  readonly fields: FieldSet;
}

export function isOwnApply({ manager, operation, subresource }: V1ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply' && !subresource;
}

export function fieldSetsOf(object: KubeObject, isWanted: (entry: V1ManagedFieldsEntry) => boolean): FieldSet[] {
  const entries = object.metadata?.managedFields ?? [];
  return entries.flatMap((entry) => (isWanted(entry) ? ((entry.fieldsV1 as FieldSet | undefined) ?? []) : []));
}

/** The value is owned as a whole: it is plain, or a list or a map that cannot be merged. */
export function isWhole(set: FieldSet | undefined): boolean {
  return set !== undefined && Object.keys(set).length === 0;
}

export function fieldOf(set: FieldSet | undefined, name: string): FieldSet | undefined {
  return set?.[`f:${name}`];
}

export function itemsOf(set: FieldSet | undefined): OwnedItem[] {
  const steps = Object.entries(set ?? {}).map(([step, fields]) => ({ key: itemKeyOf(step), fields }));
  return steps.filter(({ key }) => key !== undefined);
}

/** Undefined for a step that leads to no item. */
export function itemKeyOf(step: string): unknown {
  return /^[kv]:/.test(step) ? JSON.parse(step.slice(2)) : undefined;
}

/** An item may leave a field of its key to a default, as a port does its protocol. */
export function hasKey(item: unknown, key: unknown): boolean {
  if (typeof key !== 'object' || key === null || typeof item !== 'object' || item === null) return item === key;
  const fields = item as Record<string, unknown>;
  return Object.entries(key).every(([name, value]) => isDeepStrictEqual(fields[name] ?? value, value));
}

export function merged(one: FieldSet, other: FieldSet): FieldSet {
  const both = Object.entries(other).map(([step, fields]) => [step, merged(one[step] ?? {}, fields)]);
  return { ...one, ...Object.fromEntries(both) };
}
