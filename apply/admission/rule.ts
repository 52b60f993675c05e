// A rule about the values at one path of a spec.
import { fieldPath, type Problem } from '../../crds/problems.ts';
import { celText } from './cel.ts';
import type { NameForm } from './names.ts';

/** Steps of a rule's path: to each item of a list, to each key of a map, and to each of its values. */
export const [ITEMS, KEYS, VALUES] = ['[]', '{}', '*'];

export interface Rule {
  /** Below `spec`, with dots between the steps. The rule holds where there is nothing. */
  readonly at: string;
  readonly remedy: string;
  holds(it: never, spec: never): boolean;
  /** The same, about `it` and `spec`. Absent if the resource's definition says so already. */
  readonly cel?: string;
  /** What it judges has a `name`, which a refusal gives. */
  readonly isNamed?: boolean;
}

export function matching(at: string, { pattern, remedy }: NameForm): Rule {
  return { at, remedy, holds: (it: string) => pattern.test(it), cel: `it.matches(${celText(pattern.source)})` };
}

export function problemsBy(rules: readonly Rule[], spec: object): Problem[] {
  return rules.flatMap(({ at, holds, remedy }) =>
    found(spec, at.split('.'), ['spec'])
      .filter(({ it }) => !holds(it as never, spec as never))
      .map(({ path, value }) => ({ field: fieldPath(path), value, remedy })),
  );
}

interface Found {
  readonly path: readonly PropertyKey[];
  readonly value: unknown;
  /** What the rule judges: the value, or its key. */
  readonly it: unknown;
}

function found(value: unknown, [step, ...rest]: readonly string[], path: readonly PropertyKey[]): Found[] {
  if (value === undefined) return [];
  if (step === undefined) return [{ path, value, it: value }];
  const fields = value as Record<string, unknown>;
  if (step === KEYS) return Object.keys(fields).map((key) => ({ path: [...path, key], value: fields[key], it: key }));
  const keys = step === ITEMS ? [...(value as unknown[]).keys()] : step === VALUES ? Object.keys(fields) : [step];
  return keys.flatMap((key) => found(fields[key], rest, [...path, key]));
}
