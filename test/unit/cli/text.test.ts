import { PassThrough, Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatBytes, parseBytes, parseDurationMs } from '../../../broker/settings/units.ts';
import { commandFirst } from '../../../cli/commands/index.ts';
import { canonicalSettings } from '../../../cli/jobs/alter-topic.ts';
import { MoveProgress } from '../../../cli/moves/follow.ts';
import { formatRecords } from '../../../cli/records/format.ts';
import { linesOf } from '../../../cli/records/lines.ts';
import { bytes, duration, printableData } from '../../../cli/terminal/text.ts';
import { byteCount } from '../../../cli/terminal/unit-arguments.ts';

async function read(chunks: Buffer[], maxBytes?: number): Promise<string[]> {
  const lines = [];
  for await (const each of linesOf(Readable.from(chunks), maxBytes)) lines.push(...each.map(String));
  return lines;
}

test('a size that cannot be read is told how units are written', () => {
  expect(() => canonicalSettings({ 'retention.ms': '7d', 'retention.bytes': '10 MB' })).toThrow('as in 100Mi or 1Gi');
});

test('a size or a time that was measured can be typed as it prints', () => {
  const sizes = [500, 2048, 43_725_000, 5 * 2 ** 40].map(bytes);
  expect(sizes).toEqual(['500B', '2Ki', '41.7Mi', '5Ti']);
  expect(sizes.map(parseBytes).map(bytes)).toEqual(sizes);
  const limits = ['41.7Mi', '1.2Gi', '10Mi', '1048588', '1126'];
  expect(limits.map(parseBytes).map(formatBytes)).toEqual(limits);
  const times = [0, 2.14, 45, 720, 50_000, 7 * 86_400].map(duration);
  expect(times).toEqual(['0s', '2.1s', '45s', '12m', '14h', '7d']);
  expect(times.map((text) => duration(parseDurationMs(text) / 1000))).toEqual(times);
});

test('lines are the same in any encoding, with any line ending, however the input is cut', async () => {
  const encodings = fc.constantFrom<(text: string) => Buffer>(
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\ufeff${text}`),
    (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  );
  const texts = fc.array(fc.string({ unit: fc.constantFrom('a', ' ', 'é', '😀', '\0') }));
  const endings = fc.constantFrom('\n', '\r\n', '\r');
  await fc.assert(
    fc.asyncProperty(
      texts,
      endings,
      fc.boolean(),
      encodings,
      fc.integer({ min: 1, max: 9 }),
      async (lines, end, isCut, encode, size) => {
        const bytes = encode(lines.join(end) + (lines.length === 0 || (isCut && lines.at(-1)) ? '' : end));
        const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        );
        expect(await read(chunks)).toEqual(lines);
      },
    ),
  );
});

test('bytes that are no text pass unchanged, and a short line is not held back', async () => {
  const bytes = Buffer.from('ff00c328fe80efbb', 'hex');
  for (const mark of [[], [Buffer.from('\ufeff')]]) {
    const lines = await Array.fromAsync(linesOf(Readable.from([...mark, bytes.subarray(0, 1), bytes.subarray(1)])));
    expect(lines).toEqual([[bytes]]);
  }
  const typed = new PassThrough();
  typed.write('a\n');
  expect((await linesOf(typed).next()).value).toEqual([Buffer.from('a')]);
  typed.destroy();
});

test('an endless line and broken UTF-16 are errors', async () => {
  await expect(read([Buffer.from('a\nbbb'), Buffer.from('bbb')], 5)).rejects.toThrow('Line 2 is longer than 5 bytes');
  await expect(read([Buffer.from('fffe610062', 'hex')])).rejects.toThrow('UTF-16LE');
});

test('no record or name puts a control character on a terminal, and a pipe gets the exact bytes', () => {
  const value = Buffer.from('\x1b]0;x\x07\x9b\r\u202e\x7f');
  const escaped = '\\u001b]0;x\\u0007\\u009b\\r\\u202e\\u007f';
  const records = [{ partition: 0, offset: 0n, timestampMs: 0n, key: Buffer.of(0x9b), value, headers: [] }];
  expect(String(formatRecords(records, { output: 'text', keySeparator: '=', isTerminal: true }))).toBe(
    `\ufffd=${escaped}\n`,
  );
  expect(String(formatRecords(records, { output: 'text', isTerminal: false }))).toBe(`${value}\n`);
  const json = String(formatRecords(records, { output: 'json', isTerminal: true }));
  expect(json).toContain(escaped);
  expect(JSON.parse(json)).toMatchObject({ keyBase64: 'mw==', value: String(value) });
  expect(printableData({ [`${value}`]: [{ id: `${value}` }] })).toEqual({ [escaped]: [{ id: escaped }] });
});

test('flags may come before the command, and rates take units', () => {
  expect(commandFirst('-n shop --cluster=a topics describe -- -x'.split(' ')).join(' ')).toBe(
    'topics describe -n shop --cluster=a -- -x',
  );
  expect(['7', '50MB', '1.5KiB', '2g', '50 mb/s'].map(byteCount)).toEqual([7, 50e6, 1536, 2e9, 50e6]);
  for (const text of ['0', '-1', 'fast', '1TBx']) expect(() => byteCount(text)).toThrow('number of bytes');
});

test('progress counts bytes, and a move that has ended as whole', () => {
  const moving = (partition: number, sizeBytes: number) => ({
    ...{ topic: 'orders', partition, adding: [1] },
    replicaStates: [
      { broker: 0, role: 'leader', sizeBytes: 400 },
      { broker: 1, role: 'follower', sizeBytes },
    ],
  });
  const progress = new MoveProgress();
  progress.note([moving(0, 200), moving(1, 0)]);
  expect(progress.summary()).toEqual({ fraction: 0.25, text: '0 of 2 partitions, 200B of 800B' });
  progress.note([moving(1, 200)]);
  expect(progress.summary()).toEqual({ fraction: 0.75, text: '1 of 2 partitions, 600B of 800B' });
});
