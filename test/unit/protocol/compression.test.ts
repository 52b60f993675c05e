import { randomBytes } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { compressFrameSync, decompressFrameSync } from 'lz4-napi';
import { describe, expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { MAX_DECOMPRESSED_BYTES } from '../../../broker/protocol/records/compression.ts';
import { gzip } from '../../../broker/protocol/records/gzip.ts';
import { lz4 } from '../../../broker/protocol/records/lz4.ts';
import { inTurn, MAX_RUNNING_JOBS } from '../../../broker/protocol/records/off-loop.ts';
import { snappy } from '../../../broker/protocol/records/snappy.ts';
import { convertMessageSet } from '../../../broker/protocol/records/up-convert.ts';
import { validateBatch } from '../../../broker/protocol/records/validate-batch.ts';
import { zstd } from '../../../broker/protocol/records/zstd/codec.ts';
import { loadWasm } from '../../../broker/protocol/records/zstd/wasm.ts';
import { bytes, damage } from '../../support/arbitrary-messages.ts';
import { messageSet } from '../../support/message-sets.ts';

const MIB = 1024 * 1024;
const TOO_LARGE = { ok: false, errorCode: ErrorCode.MESSAGE_TOO_LARGE };
const repetitive = fc
  .tuple(bytes(2, 500), fc.integer({ min: 1, max: 300 }))
  .map(([part, times]) => Buffer.alloc(part.length * times, part));

const wasm = await loadWasm();
const wasmZstd = {
  ...wasm,
  compressOffLoop: async (plain: Buffer) => wasm.compress(plain),
  decompressOffLoop: async (packed: Buffer, maxBytes: number) => wasm.decompressLarge(packed, maxBytes),
};

describe.each([
  ['gzip', gzip],
  ['snappy', snappy],
  ['lz4', lz4],
  ['zstd', zstd],
  ['zstd', wasmZstd],
] as const)('%s', (compression, codec) => {
  test('gives back its input if that fits the bound to the byte, on and off the loop', () =>
    fc.assert(
      fc.asyncProperty(repetitive, async (plain) => {
        for (const packed of [codec.compress(plain), await codec.compressOffLoop(plain)]) {
          expect(codec.decompress(packed, plain.length)?.equals(plain)).toBe(true);
          expect((await codec.decompressOffLoop(packed, plain.length))?.equals(plain)).toBe(true);
          expect(codec.decompress(packed, plain.length - 1)).toBeUndefined();
          expect(await codec.decompressOffLoop(packed, plain.length - 1)).toBeUndefined();
        }
      }),
      { numRuns: 30 },
    ));

  test('refuses input that is cut off anywhere', async () => {
    const packed = codec.compress(Buffer.alloc(1000, 'some text'));
    for (let length = 1; length < packed.length; length++) {
      expect(() => codec.decompress(packed.subarray(0, length), 2000)).toThrow();
      await expect(codec.decompressOffLoop(packed.subarray(0, length), 2000)).rejects.toThrow();
    }
  });

  test('keeps to its bound on damaged input', () =>
    fc.assert(
      fc.asyncProperty(repetitive, damage, async (plain, spoil) => {
        const output = await codec.decompressOffLoop(spoil(codec.compress(plain)), plain.length).catch(() => undefined);
        expect(output?.length ?? 0).toBeLessThanOrEqual(plain.length);
      }),
      { numRuns: 300 },
    ));

  test('reads a stored batch with no more memory than it needs, on and off the loop', async () => {
    const plain = Buffer.alloc(3 * MIB, 'some text');
    const packed = codec.compress(plain);
    for (const read of [
      codec.decompress(packed, MAX_DECOMPRESSED_BYTES),
      await codec.decompressOffLoop(packed, MAX_DECOMPRESSED_BYTES),
    ]) {
      expect(read?.equals(plain)).toBe(true);
      expect(read?.buffer.byteLength).toBeLessThanOrEqual(2 * plain.length);
    }
  });

  test('what a topic takes uncompressed it takes compressed, and no more than a request can hold', async () => {
    const records = [{ value: Buffer.alloc(50_000) }];
    const rules = { nowMs: 0, maxDecompressedBytes: 1024, maxBatchBytes: buildBatch({ records }).length };
    const batch = buildBatch({ records, compression });
    for (const target of [undefined, 'none', 'gzip'] as const) {
      expect((await validateBatch(batch, { ...rules, compression: target })).ok).toBe(true);
    }
    expect(await validateBatch(batch, { ...rules, maxBatchBytes: 40_000 })).toMatchObject(TOO_LARGE);
    expect(await validateBatch(batch, { ...rules, maxRequestBytes: 40_000 })).toMatchObject(TOO_LARGE);
  });

  test('a bomb is refused, and a large batch is checked off the loop', async () => {
    const bomb = buildBatch({ records: [{ value: Buffer.alloc(64 * MIB) }], compression });
    expect(await validateBatch(bomb, { nowMs: 0 })).toMatchObject(TOO_LARGE);
    expect(await validateBatch(bomb, { nowMs: 0, compression: 'none' })).toMatchObject(TOO_LARGE);
    const large = validateBatch(buildBatch({ records: [{ value: randomBytes(600_000) }], compression }), { nowMs: 0 });
    expect(large).toBeInstanceOf(Promise);
    expect((await large).ok).toBe(true);
  });
});

describe.each([
  ['native', zstd],
  ['WebAssembly', wasmZstd],
])('%s zstd', (_, codec) => {
  test('reads frames in a row, and bounds their sum', async () => {
    const packed = Buffer.concat(['one ', 'two'].map((text) => codec.compress(Buffer.from(text))));
    expect(String(codec.decompress(packed, 7))).toBe('one two');
    expect(String(await codec.decompressOffLoop(packed, 7))).toBe('one two');
    expect(await codec.decompressOffLoop(packed, 6)).toBeUndefined();
  });

  test('refuses a very large frame that is cut off, and goes on working', async () => {
    const plain = Buffer.alloc(20 * MIB, 'some text');
    const packed = codec.compress(plain);
    await expect(codec.decompressOffLoop(packed.subarray(0, -1), plain.length)).rejects.toThrow();
    expect(await codec.decompressOffLoop(packed, plain.length - 1)).toBeUndefined();
    expect((await codec.decompressOffLoop(packed, plain.length))?.equals(plain)).toBe(true);
  });
});

test("snappy reads the blocks of Java's framing, and bounds their sum", () => {
  const framed = (text: string) => {
    const block = snappy.compress(Buffer.from(text));
    return Buffer.concat([Buffer.of(0, 0, 0, block.length), block]);
  };
  const packed = Buffer.concat([Buffer.from('82534e41505059000000000100000001', 'hex'), framed('one '), framed('two')]);
  expect(String(snappy.decompress(packed, 7))).toBe('one two');
  expect(snappy.decompress(packed, 6)).toBeUndefined();
});

describe('a large LZ4 frame, which is worked on in turns,', () => {
  const plain = Buffer.concat([Buffer.alloc(8 * MIB, 'some text'), randomBytes(MIB)]);

  test.each([{}, { contentChecksum: true }, { blockChecksums: true }])('comes out whole with %j', async (options) => {
    expect((await lz4.decompressOffLoop(compressFrameSync(plain, options), plain.length))?.equals(plain)).toBe(true);
  });

  test('is written as one frame', async () => {
    expect(decompressFrameSync(await lz4.compressOffLoop(plain)).equals(plain)).toBe(true);
  });

  test('may have blocks that refer to the ones before', async () => {
    // Each block repeats the last three bytes for 65,530 more, and ends in six literals.
    const block = Buffer.concat([
      Buffer.of(0x0f, 3, 0),
      Buffer.alloc(256, 255),
      Buffer.from('\xe7\x60abcabc', 'latin1'),
    ]);
    const sized = Buffer.concat([Buffer.of(block.length & 255, block.length >> 8, 0, 0), block]);
    const first = Buffer.from('\x04\x22\x4d\x18\x40\x40\xc0\x03\0\0\x80xyz', 'latin1');
    const frame = Buffer.concat([first, ...Array(140).fill(sized), Buffer.alloc(4)]);
    expect((await lz4.decompressOffLoop(frame, 10 * MIB))?.equals(decompressFrameSync(frame))).toBe(true);
  });

  test.each([
    ['header', 6],
    ['last block', -5],
  ])('is refused if the checksum of its %s is wrong', async (_, at) => {
    const frame = compressFrameSync(plain, { blockChecksums: true });
    frame[(at + frame.length) % frame.length] ^= 1;
    await expect(lz4.decompressOffLoop(frame, plain.length)).rejects.toThrow(/checksum/i);
  });
});

test('the wrappers of a message set share one bound', async () => {
  const wrapper = messageSet([{ value: Buffer.alloc(600) }], 'gzip');
  const rules = { nowMs: 0, maxDecompressedBytes: 1500 };
  expect((await convertMessageSet(Buffer.concat([wrapper, wrapper]), rules)).ok).toBe(true);
  expect(await convertMessageSet(Buffer.concat([wrapper, wrapper, wrapper]), rules)).toMatchObject(TOO_LARGE);
});

test('a message set that a topic takes uncompressed it takes compressed, though its framing is larger', async () => {
  const messages = Array.from({ length: 1000 }, () => ({ value: 'x' }));
  const rules = { nowMs: 0, maxDecompressedBytes: 1024, maxBatchBytes: 10_000 };
  for (const codec of ['none', 'gzip', 'snappy', 'lz4'] as const) {
    expect((await convertMessageSet(messageSet(messages, codec), rules)).ok).toBe(true);
  }
});

test('few jobs run at a time, in order, and a failed one frees its place', async () => {
  const started: number[] = [];
  let [running, most] = [0, 0];
  const jobs = Array.from({ length: 20 }, (_, index) =>
    inTurn(async () => {
      started.push(index);
      most = Math.max(most, ++running);
      await setImmediate();
      running--;
      if (index % 2 === 0) throw new Error('failed');
    }),
  );
  await Promise.allSettled(jobs);
  expect([most, started]).toEqual([MAX_RUNNING_JOBS, [...jobs.keys()]]);
});
