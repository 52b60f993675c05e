import { expect, test } from 'vitest';
import { formatRecords } from '../../../cli/records/format.ts';

test('JSON has every digit of an offset or a timestamp past 2^53', () => {
  const numbers = { partition: 3, offset: 2n ** 53n + 1n, timestampMs: 2n ** 63n - 1n };
  const record = { ...numbers, key: null, value: Buffer.from('a'), headers: [] };
  expect(formatRecords([record], { output: 'json', isTerminal: false }).toString()).toBe(
    '{"partition":3,"offset":9007199254740993,"timestampMs":9223372036854775807,"key":null,"value":"a","headers":[]}\n',
  );
});
