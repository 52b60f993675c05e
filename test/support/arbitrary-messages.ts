import fc from 'fast-check';
import { existsIn, type Fields, type WireType } from '../../broker/protocol/codec/schema.ts';

const anyText = fc.string({ unit: 'grapheme', maxLength: 20 });

/** Any value that this version of a message can carry. Fields that the version lacks hold their defaults. */
export function arbitraryMessage(
  fields: Fields,
  version: number,
  text = anyText,
): fc.Arbitrary<Record<string, unknown>> {
  const signed = (bits: number) => fc.integer({ min: -(2 ** (bits - 1)), max: 2 ** (bits - 1) - 1 });
  const small = fc.integer({ min: -2, max: 3 });
  const of = (type: WireType): fc.Arbitrary<unknown> => {
    switch (type.kind) {
      case 'bool':
        return fc.boolean();
      case 'int64':
        return fc.oneof(small, fc.maxSafeInteger());
      case 'float64':
        return fc.oneof(small, fc.double());
      case 'uint16':
        return fc.nat(65_535);
      case 'uuid':
        return bytes(16, 16).map((id) => id.toString('base64url'));
      case 'string':
        return text;
      case 'records':
        return bytes(0, 300);
      case 'array':
        return fc.array(of(type.element), { maxLength: 3 });
      case 'struct':
        return arbitraryMessage(type.fields, version, text);
      default:
        return fc.oneof(small, signed(Number(type.kind.slice(3))));
    }
  };
  const entries = Object.entries(fields).map(([name, { spec }]) => {
    if (!existsIn(spec, version)) return [name, fc.constant(spec.defaultValue)];
    return [name, version >= spec.nullableFrom ? fc.option(of(spec.type)) : of(spec.type)];
  });
  return fc.record(Object.fromEntries(entries), { noNullPrototype: true });
}

export function bytes(minLength: number, maxLength: number): fc.Arbitrary<Buffer> {
  return fc.uint8Array({ minLength, maxLength, size: 'max' }).map((array) => Buffer.from(array));
}

/** Overwrites a few bytes from `first` on, and perhaps cuts the end off. */
export const damage = fc
  .tuple(
    fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(0, 0x7f, 0x80, 0xff))), { maxLength: 4 }),
    fc.option(fc.nat(), { freq: 2 }),
  )
  .map(([writes, cut]) => (original: Buffer, first = 0) => {
    const copy = Buffer.from(original);
    const span = Math.max(1, copy.length - first);
    for (const [at, byte] of writes) copy[first + (at % span)] = byte;
    return cut === null ? copy : copy.subarray(0, first + (cut % span));
  });
