// A program written against a release must keep working, so no line of names.txt may be edited or removed.
// At a release, add what is new: RELEASE=1 npx vitest run test/unit/released
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { publicNames } from './public-names.ts';
import { brokenNames, type Direction, schemaNames } from './schema-names.ts';

const LIST = new URL('names.txt', import.meta.url);

test('every released name is still there, and as it was', async () => {
  const released = readFileSync(LIST, 'utf8').match(/.+/g) ?? [];
  const today = await publicNames();
  expect(brokenNames(released, today)).toEqual([]);
  if (process.env.RELEASE === '1') writeFileSync(LIST, `${[...new Set([...released, ...today])].sort().join('\n')}\n`);
  else expect(released.length).toBeGreaterThan(1000);
});

const RELEASED = z.object({ name: z.string(), kind: z.enum(['a', 'b']).optional() });

test.each<[Direction, string, z.ZodType, string[]]>([
  ['input', 'an optional field is added', RELEASED.extend({ size: z.int().optional() }), []],
  ['input', 'a field becomes optional', RELEASED.partial(), []],
  ['input', 'a field accepts null', RELEASED.extend({ name: z.string().nullable() }), []],
  ['input', 'a required field is added', RELEASED.extend({ size: z.int() }), ['x requires (name)']],
  ['input', 'a choice is taken away', RELEASED.extend({ kind: z.enum(['a']).optional() }), ['x.kind = b']],
  ['input', 'a type changes', RELEASED.extend({ name: z.int() }), ['x.name: string']],
  ['output', 'a field is added', RELEASED.extend({ size: z.int() }), []],
  ['output', 'a field goes', RELEASED.omit({ name: true }), ['x.name: string']],
  ['output', 'a field becomes optional', RELEASED.partial(), ['x.name: string']],
  ['output', 'a field may be null', RELEASED.extend({ name: z.string().nullable() }), ['x.name: string']],
])('what breaks in an %s if %s', (io, _, changed, broken) => {
  const namesOf = (schema: z.ZodType) => schemaNames('x', z.toJSONSchema(schema, { io }), io);
  expect(brokenNames(namesOf(RELEASED), namesOf(changed))).toEqual(broken);
});
