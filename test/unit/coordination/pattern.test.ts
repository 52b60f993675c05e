import { expect, test } from 'vitest';
import { compilePattern } from '../../../broker/coordination/pattern.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';

test.each([
  ['orders-.*', 'orders-eu', 'old-orders-eu'],
  ['(?i)ORDERS', 'orders', 'orders2'],
  ['[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}', '123e4567-e89b-12d3-a456-426614174000', '123e4567'],
  ['\\Qa.b{1000}\\E', 'a.b{1000}', 'axb'],
  [Array.from({ length: 200 }, (_, index) => `topic-${index}`).join('|'), 'topic-199', 'topic-200'],
])('the pattern %# matches whole names', (source, match, other) => {
  const pattern = compilePattern(source);
  expect(pattern.ok && [pattern.value(match), pattern.value(other)]).toEqual([true, false]);
});

test.each([
  ['(', 'missing closing'],
  ['a{1000}'.repeat(585), 'repeats written out'],
  ['((abcde){40}){25}', 'repeats written out'],
  ['[(]{1000}'.repeat(5), 'repeats written out'],
  ['\\pL'.repeat(100), 'repeats written out'],
  ['a'.repeat(5000), 'repeats written out'],
  ['(?i)[\\x{42}-\\x{1E942}]', 'ignore case'],
])('the pattern %# is refused with the cause', (source, cause) => {
  const message = expect.stringContaining(cause);
  expect(compilePattern(source)).toMatchObject({ errorCode: ErrorCode.INVALID_REGULAR_EXPRESSION, message });
});
