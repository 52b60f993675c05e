import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../kube/objects.ts';
import { type FieldSet, fieldOf, fieldSetsOf, hasKey, itemsOf } from './field-sets.ts';

type WithSpec = KubeObject & { spec?: object };

/**
 * The object's spec without the items that were added to its lists with kubectl, such as a variable, a container or a
 * port, which an apply leaves in place. Undefined if there are none. What a program added stays, since it would add it again.
 */
export function withoutHandAdditions(observed: WithSpec, desired: WithSpec): object | undefined {
  const byHand = fieldSetsOf(observed, ({ manager }) => manager?.startsWith('kubectl') ?? false);
  const sets = byHand.flatMap((set) => fieldOf(set, 'spec') ?? []);
  const spec = pruned(observed.spec, desired.spec, sets);
  return isDeepStrictEqual(spec, observed.spec) ? undefined : (spec as object);
}

function pruned(observed: unknown, desired: unknown, byHand: readonly FieldSet[]): unknown {
  if (byHand.length === 0 || typeof observed !== 'object' || observed === null) return observed;
  if (Array.isArray(observed)) return prunedList(observed, Array.isArray(desired) ? desired : [], byHand);
  const entries = Object.entries(observed).map(([name, value]) => {
    const sets = byHand.flatMap((set) => fieldOf(set, name) ?? []);
    return [name, pruned(value, (desired as Record<string, unknown> | undefined)?.[name], sets)];
  });
  return Object.fromEntries(entries);
}

function prunedList(observed: unknown[], desired: unknown[], byHand: readonly FieldSet[]): unknown[] {
  const touched = byHand.flatMap(itemsOf);
  return observed.flatMap((item) => {
    const edits = touched.filter(({ key }) => hasKey(item, key));
    if (edits[0] === undefined) return [item];
    const { key } = edits[0];
    const wanted = desired.find((each) => hasKey(each, key));
    const sets = edits.map(({ fields }) => fields);
    return wanted === undefined ? [] : [pruned(item, wanted, sets)];
  });
}
