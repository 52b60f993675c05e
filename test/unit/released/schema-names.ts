import type { JsonSchema } from '../../../crds/definitions.ts';

/** Programs write an input and read an output, so an input may come to accept more, and an output may not. */
export type Direction = 'input' | 'output';

/** A line for each field, for each value of a choice, and for what each object of an input requires. */
export function schemaNames(path: string, schema: JsonSchema, direction: Direction, mayBeAbsent = false): string[] {
  const shapes = (schema.anyOf ?? schema.oneOf ?? [schema]) as JsonSchema[];
  const declared = [...new Set(shapes.flatMap(({ type = 'any' }) => type))].sort();
  const types = schema['x-kubernetes-int-or-string'] ? [...declared, 'integer', 'string'] : declared;
  const ownTypes = direction === 'input' ? types : [[...types, ...(mayBeAbsent ? ['absent'] : [])].join(' or ')];
  return [
    ...ownTypes.map((type) => `${path}: ${type}`),
    ...shapes.flatMap((shape) => innerNames(path, shape, direction)),
  ];
}

function innerNames(path: string, shape: JsonSchema, direction: Direction): string[] {
  const { properties, required = [], items, additionalProperties: values } = shape;
  return [
    ...(shape.enum ?? wordsOf(shape.pattern)).map((value) => `${path} = ${value}`),
    ...(properties && direction === 'input' ? [requirement(path, required)] : []),
    ...Object.entries(properties ?? {}).flatMap(([name, field]) =>
      schemaNames(`${path}.${name}`, field as JsonSchema, direction, !required.includes(name)),
    ),
    ...(items ? schemaNames(`${path}[]`, items as JsonSchema, direction) : []),
    ...(typeof values === 'object' ? schemaNames(`${path}.*`, values, direction) : []),
  ];
}

/** A choice that has been opened to other values names its own first, as in `^(One|Other|[a-z]+)$`. */
function wordsOf(pattern = ''): string[] {
  return /^\^\(((?:[A-Z][a-z]+\|)+)/.exec(pattern)?.[1].match(/\w+/g) ?? [];
}

export function requirement(subject: string, required: readonly string[]): string {
  return `${subject} requires (${required.toSorted().join(', ')})`;
}

/** The released lines that today's do not keep. To require less than before keeps a line. */
export function brokenNames(released: readonly string[], today: readonly string[]): string[] {
  const kept = new Set(today);
  const requirements = new Map(today.map(parseRequirement));
  return released.filter((line) => {
    const [subject, before] = parseRequirement(line);
    return !kept.has(line) && !(subject && requirements.get(subject)?.every((name) => before.includes(name)));
  });
}

function parseRequirement(line: string): [subject: string | undefined, required: string[]] {
  const [, subject, list] = /^(.*) requires \((.*)\)$/.exec(line) ?? [];
  return [subject, list ? list.split(', ') : []];
}
