// What to say of a field that does not fit its schema.
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { nearestName } from '../broker/settings/nearest-name.ts';

export const SETTING_TYPE_REMEDY =
  'use text, a number or a boolean. A key is written with its dots, and a list as text with commas';

const QUOTE_IT = 'expected text; put it in quotes';
const NOUNS: Readonly<Record<string, string>> = {
  int: 'a whole number',
  number: 'a number',
  string: 'text',
  boolean: 'true or false',
  array: 'a list, as in [a, b]',
  object: 'fields, each as "name: value" and indented below it',
  record: 'entries, each as "name: value" and indented below it',
};

/** The names that Strimzi, Kafka's tools and other resources have, with ours. The first that is valid there applies. */
const OTHER_NAMES = new Map(
  Object.entries({
    replicas: ['brokers'],
    replicationfactor: ['replicas'],
    numpartitions: ['partitions'],
    settings: ['config'],
    name: ['topicName', 'resourceName'],
    topic: ['topicName', 'resourceName'],
    type: ['permission'],
    class: ['className'],
    storageclass: ['className'],
    storageclassname: ['className'],
    version: ['image'],
    template: ['pod'],
    mounts: ['volumeMounts'],
    extravolumemounts: ['volumeMounts'],
    extravolumes: ['volumes'],
    extraenv: ['env'],
    containers: ['sidecars'],
    extracontainers: ['sidecars'],
    podsecuritycontext: ['securityContext'],
    serviceaccount: ['serviceAccountAnnotations'],
    clusterref: ['cluster'],
  }),
);

/** Fields of Strimzi's that have no twin, each with a field of ours that shows where they were written. */
const EXPLAINED: readonly (readonly [written: string, beside: string, remedy: string])[] = [
  ['authentication', 'acls', "the Cluster's authentication decides how a User logs in; remove it"],
  ['authorization', 'acls', 'write the rules as spec.acls'],
  ['resource', 'resourceType', 'write resourceType, resourceName and patternType in the rule itself'],
  ['kafka', 'brokers', 'write brokers, storage and config directly in spec'],
  [
    'type',
    'expose',
    'write expose: {type: NodePort}, LoadBalancer or Gateway, or nothing for a listener inside Kubernetes',
  ],
  ['configuration', 'expose', 'write hosts, ports and annotations below expose'],
  ['zookeeper', 'brokers', 'Tidemark needs no ZooKeeper; remove it'],
  ['entityOperator', 'brokers', 'the one operator also manages Topics and Users; remove it'],
  ['deleteClaim', 'size', 'spec.deletionPolicy decides that'],
];

/** For an issue that has no message of its own. */
export function remedyFor(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  switch (issue.code) {
    case 'invalid_type':
      return input === undefined ? 'this field is required' : typeRemedy(issue.expected, input);
    case 'invalid_value':
      return `use ${issue.values.length > 2 ? 'one of ' : ''}${issue.values.join(issue.values.length > 2 ? ', ' : ' or ')}`;
    case 'invalid_union':
      return typeof input === 'number' ? 'put a fraction in quotes, or use a unit' : 'expected a whole number or text';
    case 'too_small':
      return issue.minimum === 1 && issue.origin !== 'number'
        ? 'it must not be empty'
        : `the least is ${issue.minimum}`;
    case 'too_big':
      return `the most is ${issue.maximum}${{ string: ' characters', array: ' items' }[issue.origin as string] ?? ''}`;
    default:
      return undefined;
  }
}

function typeRemedy(expected: string, input: unknown): string {
  if (expected === 'string' && typeof input === 'number') return QUOTE_IT;
  if (expected === 'string' && typeof input === 'boolean') {
    return `${QUOTE_IT}, since Kubernetes also reads y, n, yes, no, on and off as true or false`;
  }
  const isQuoted = typeof input === 'string' && (expected === 'boolean' ? /^(true|false)$/i : /^\d+$/).test(input);
  const noun = NOUNS[expected] ?? expected;
  return `expected ${noun}${isQuoted && ['int', 'number', 'boolean'].includes(expected) ? ', without quotes' : ''}`;
}

/** `path` leads from `root` to the object that has the unknown field. */
export function unknownFieldRemedy(root: z.ZodType, path: readonly PropertyKey[], name: string): string {
  const fields = fieldsOf(path.reduce(childOf, root));
  const known = Object.keys(fields);
  const explained = EXPLAINED.find(([written, beside]) => written === name && known.includes(beside));
  if (explained !== undefined) return `there is no such field: ${explained[2]}`;
  const other = OTHER_NAMES.get(name.toLowerCase().replace(/[._-]/g, ''))?.find((each) => known.includes(each));
  if (other !== undefined) return `there is no such field; write ${other}`;
  const below = known.find((each) => Object.hasOwn(fieldsOf(fields[each]), name));
  const parent = below ?? (name.includes('.') && known.includes('config') ? 'config' : undefined);
  if (parent !== undefined) return `there is no such field here; indent it below ${parent}`;
  const isAbove = path.length > 0 && Object.hasOwn(fieldsOf(path.slice(0, -1).reduce(childOf, root)), name);
  if (isAbove) return `there is no such field here; it belongs beside ${String(path.at(-1))}`;
  const nearest = nearestName(name, known);
  return distance(name.slice(0, 80).toLowerCase(), nearest.toLowerCase()) <= nearest.length / 2
    ? `there is no such field; did you mean ${nearest}?`
    : `there is no such field; remove it, or use one of ${known.join(', ')}`;
}

function unwrapped(schema: unknown): unknown {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? unwrapped(schema.unwrap()) : schema;
}

function fieldsOf(schema: unknown): Readonly<Record<string, unknown>> {
  const inner = unwrapped(schema);
  return inner instanceof z.ZodObject ? inner.shape : {};
}

function childOf(schema: unknown, step: PropertyKey): unknown {
  const inner = unwrapped(schema);
  return inner instanceof z.ZodArray ? inner.element : fieldsOf(inner)[String(step)];
}
