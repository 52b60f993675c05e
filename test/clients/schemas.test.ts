import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { existsIn, type Fields, type WireType, ZERO_UUID } from '../../broker/protocol/codec/schema.ts';
import { DEFINITIONS, versionsOf } from '../support/definitions.ts';
import { kafkaClientsJar } from '../support/kafka-tools.ts';

interface KafkaField {
  name: string;
  type: string;
  versions: string;
  nullableVersions?: string;
  taggedVersions?: string;
  tag?: number | string;
  default?: string | number | boolean;
  fields?: KafkaField[];
}

interface KafkaSchema {
  apiKey: number;
  validVersions: string;
  flexibleVersions: string;
  latestVersionUnstable?: boolean;
  fields: KafkaField[];
  commonStructs?: KafkaField[];
}

/** One field in one version, in terms that both kinds of definition have. */
interface Layout {
  name: string;
  type: string;
  nullable: boolean;
  tag: number | undefined;
  fallback: unknown;
  fields: Layout[] | undefined;
}

/** We keep these older versions for clients of message format v1. */
const FIRST_VERSIONS: Record<string, number> = { Produce: 0, Fetch: 2, ListOffsets: 0 };
const ZERO_VALUES: Record<string, unknown> = { bool: false, string: '', uuid: ZERO_UUID };

const folder = mkdtempSync(join(tmpdir(), 'kafka-schemas-'));
beforeAll(() => void execFileSync('jar', ['xf', kafkaClientsJar(), 'common/message'], { cwd: folder }));
afterAll(() => rmSync(folder, { recursive: true }));

function schemaOf(name: string): KafkaSchema {
  return JSON.parse(readFileSync(join(folder, `common/message/${name}.json`), 'utf8').replaceAll(/^\s*\/\/.*$/gm, ''));
}

function rangeOf(text = 'none'): [first: number, last: number] {
  if (text === 'none') return [Infinity, Infinity];
  const [first = 0, last = text.endsWith('+') ? Infinity : first] = text.replace('+', '').split('-').map(Number);
  return [first, last];
}

function theirLayout(schema: KafkaSchema, fields: KafkaField[], version: number): Layout[] {
  const covers = (text?: string) => version >= rangeOf(text)[0] && version <= rangeOf(text)[1];
  return fields
    .filter((field) => covers(field.versions))
    .map((field) => {
      const element = field.type.replace('[]', '');
      const inner = field.fields ?? schema.commonStructs?.find(({ name }) => name === element)?.fields;
      const type = field.type.replace(element, inner ? 'struct' : element.replace('bytes', 'records'));
      return {
        name: field.name.toLowerCase(),
        type,
        nullable: covers(field.nullableVersions),
        tag: covers(field.taggedVersions) ? Number(field.tag) : undefined,
        fallback: theirDefault(type, field.default?.toString()),
        fields: inner && theirLayout(schema, inner, version),
      };
    });
}

function theirDefault(type: string, text: string | undefined): unknown {
  if (text === 'null' && type !== 'records') return null;
  if (/^u?int/.test(type) || type === 'float64') return Number(text ?? 0);
  return type === 'bool' ? text === 'true' : (text ?? ZERO_VALUES[type]);
}

function ourLayout(fields: Fields, version: number): Layout[] {
  const nameOf = (type: WireType): string => (type.kind === 'array' ? `[]${nameOf(type.element)}` : type.kind);
  return Object.entries(fields)
    .filter(([, { spec }]) => existsIn(spec, version))
    .map(([name, { spec }]) => {
      const element = spec.type.kind === 'array' ? spec.type.element : spec.type;
      return {
        name: name.toLowerCase(),
        type: nameOf(spec.type),
        nullable: version >= spec.nullableFrom,
        tag: spec.tag,
        fallback: typeof spec.defaultValue === 'object' && spec.defaultValue !== null ? undefined : spec.defaultValue,
        fields: element.kind === 'struct' ? ourLayout(element.fields, version) : undefined,
      };
    });
}

test.each(DEFINITIONS)("$name matches the schema in Kafka's jar", (api) => {
  const [request, response] = [schemaOf(`${api.name}Request`), schemaOf(`${api.name}Response`)];
  const [first, last] = rangeOf(request.validVersions);
  expect(api).toMatchObject({
    key: request.apiKey,
    minVersion: FIRST_VERSIONS[api.name] ?? first,
    maxVersion: request.latestVersionUnstable ? last - 1 : last,
    flexibleFrom: rangeOf(request.flexibleVersions)[0],
  });
  for (const version of versionsOf(api)) {
    // Kafka's schemas still describe most of the versions that it dropped, but not the fields that only they had.
    if (api.name === 'ListOffsets' && version === 0) continue;
    expect(ourLayout(api.request, version), `request v${version}`).toEqual(
      theirLayout(request, request.fields, version),
    );
    expect(ourLayout(api.response, version), `response v${version}`).toEqual(
      theirLayout(response, response.fields, version),
    );
  }
});
