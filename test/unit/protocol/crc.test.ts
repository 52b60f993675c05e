import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { crcOfRange, portableCrcOfRange } from '../../../broker/protocol/records/crc.ts';

test('the CRC is the one that the standard gives for its check string', () => {
  expect(crcOfRange(Buffer.from('..123456789.'), 2, 11)).toBe(0xe3069283);
});

test('the addon agrees with the library at every length and alignment', () => {
  expect(crcOfRange !== portableCrcOfRange).toBe(process.arch === 'x64');
  const bytes = randomBytes(1 << 20).subarray(3);
  const lengths = [...Array(10_000).keys(), bytes.length - 16];
  const differs = (length: number) => {
    const start = length % 11;
    return crcOfRange(bytes, start, start + length) !== portableCrcOfRange(bytes, start, start + length);
  };
  expect(lengths.filter(differs)).toEqual([]);
});
