import { type NamedField, Program } from './program.ts';
import type { Reader } from './reader.ts';
import { existsIn, type FieldSpec, type Fields, type WireType } from './schema.ts';

export type Decoder = (reader: Reader) => unknown;

const FIXED_BYTES: Partial<Record<WireType['kind'], number>> = { int16: 2, int32: 4, int64: 8, uuid: 16 };

export function compileDecoder(fields: Fields, version: number, flexible: boolean): Decoder {
  const program = new Program(version, flexible);
  return program.build(structFunction(program, fields));
}

function structFunction(program: Program, fields: Fields): string {
  const properties = Object.entries(fields).map(([name, { spec }]) => {
    const inPlace = existsIn(spec, program.version) && spec.tag === undefined;
    return `${name}: ${inPlace ? fieldExpression(program, spec) : program.constant(spec.defaultValue)},`;
  });
  const tags = program.flexible ? tagStatements(program, program.layout(fields).tagged) : [];
  return program.addFunction('reader', ['const value = {', ...properties, '};', ...tags, 'return value;']);
}

function tagStatements(program: Program, tagged: readonly NamedField[]): string[] {
  if (tagged.length === 0) return ['reader.skipTaggedFields();'];
  return [
    'for (let left = reader.varint(); left > 0; left--) {',
    'const tag = reader.varint();',
    'const end = reader.varint() + reader.position;',
    ...tagged.map(([name, spec]) => `if (tag === ${spec.tag}) value.${name} = ${fieldExpression(program, spec)};`),
    'reader.endTaggedField(end);',
    '}',
  ];
}

function fieldExpression(program: Program, spec: FieldSpec): string {
  return expression(program, spec.type, program.version >= spec.nullableFrom);
}

function expression(program: Program, type: WireType, nullable: boolean): string {
  const length = (fixed: string): string => (program.flexible ? 'reader.varint() - 1' : `reader.${fixed}()`);
  switch (type.kind) {
    case 'string':
      return `reader.string(${length('int16')}, ${nullable})`;
    case 'records':
      return `reader.records(${length('int32')}, ${nullable})`;
    case 'array':
      return `${arrayFunction(program, type.element, nullable)}(reader, ${length('int32')})`;
    case 'struct':
      return `${nullable ? 'reader.int8() < 0 ? null : ' : ''}${structFunction(program, type.fields)}(reader)`;
    default:
      return `reader.${type.kind}()`;
  }
}

function arrayFunction(program: Program, element: WireType, nullable: boolean): string {
  const areObjects = element.kind === 'struct' || element.kind === 'string';
  return program.addFunction('reader, count', [
    `if (count < 0) return reader.null(${nullable});`,
    `reader.expectElements(count, ${FIXED_BYTES[element.kind] ?? 1}, ${areObjects});`,
    'const elements = new Array(count);',
    `for (let i = 0; i < count; i++) elements[i] = ${expression(program, element, false)};`,
    'return elements;',
  ]);
}
