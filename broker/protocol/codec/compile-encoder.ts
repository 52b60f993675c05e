import { type NamedField, Program } from './program.ts';
import type { Fields, WireType } from './schema.ts';
import type { Writer } from './writer.ts';

export type Encoder = (writer: Writer, value: unknown) => void;

/** The encoder drops fields that the version lacks, and writes the default of those that the value lacks. */
export function compileEncoder(fields: Fields, version: number, flexible: boolean): Encoder {
  const program = new Program(version, flexible);
  return program.build(structFunction(program, fields));
}

function structFunction(program: Program, fields: Fields): string {
  const { fixed, tagged } = program.layout(fields);
  return program.addFunction('writer, value', [
    ...[...fixed, ...tagged].map(
      ([name, spec]) => `const { ${name}: $${name} = ${program.constant(spec.defaultValue)} } = value;`,
    ),
    ...fixed.map((field) => fieldStatement(program, field)),
    ...(program.flexible ? tagStatements(program, tagged) : []),
  ]);
}

/** A tagged field that holds its default is left out. */
function tagStatements(program: Program, tagged: readonly NamedField[]): string[] {
  const isSet = ([name, spec]: NamedField): string =>
    spec.type.kind === 'array' ? `$${name}?.length !== 0` : `$${name} !== ${program.constant(spec.defaultValue)}`;
  return [
    `writer.varint(0${tagged.map((field) => ` + (${isSet(field)} ? 1 : 0)`).join('')});`,
    ...tagged.map(
      (field) =>
        `if (${isSet(field)}) writer.taggedField(${field[1].tag}, (writer) => { ${fieldStatement(program, field)} });`,
    ),
  ];
}

function fieldStatement(program: Program, [name, spec]: NamedField): string {
  const nullable = program.version >= spec.nullableFrom;
  const nullableLater = !nullable && spec.nullableFrom !== Infinity;
  return statement(program, spec.type, nullableLater ? `writer.required($${name}, '${name}')` : `$${name}`, nullable);
}

function statement(program: Program, type: WireType, value: string, nullable: boolean): string {
  switch (type.kind) {
    case 'string':
    case 'records':
      return `writer.${type.kind}(${value}, ${program.flexible});`;
    case 'array':
      return `${arrayFunction(program, type.element)}(writer, ${value});`;
    case 'struct': {
      const write = `${structFunction(program, type.fields)}(writer, ${value});`;
      return nullable ? `writer.int8(${value} === null ? -1 : 1); if (${value} !== null) ${write}` : write;
    }
    default:
      return `writer.${type.kind}(${value});`;
  }
}

function arrayFunction(program: Program, element: WireType): string {
  return program.addFunction('writer, elements', [
    `writer.length(elements === null ? -1 : elements.length, ${program.flexible});`,
    'if (elements === null) return;',
    `for (let i = 0; i < elements.length; i++) ${statement(program, element, 'elements[i]', false)}`,
  ]);
}
