import { createGunzip, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { decompressByStream } from '../../../broker/protocol/records/bounded-stream.ts';

const MIB = 1 << 20;

test.each([8 * MIB, 8 * MIB + 1, 20 * MIB + 5])(
  '%i bytes come out whole, whether kept at once or not',
  async (size) => {
    const plain = Buffer.alloc(size, 'a pattern of an odd length.');
    expect((await decompressByStream(createGunzip, gzipSync(plain), 64 * MIB))?.equals(plain)).toBe(true);
  },
);

test('output that proves too large is freed without a collection', async () => {
  const chunks: Buffer[] = [];
  const open = (options: object) => createGunzip(options).on('data', (chunk) => chunks.push(chunk));
  expect(await decompressByStream(open, gzipSync(Buffer.alloc(40 * MIB)), 32 * MIB)).toBeUndefined();
  expect(chunks.length).toBeGreaterThan(100);
  expect(chunks.reduce((sum, { length }) => sum + length, 0)).toBeLessThan(MIB);
});
