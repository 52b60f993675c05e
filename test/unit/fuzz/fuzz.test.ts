import { expect, test } from 'vitest';
import { readSealed, writeSealed } from '../../../broker/files/sealed-file.ts';
import type { Checkpoint } from '../../../broker/log/recovery/checkpoint.ts';
import { EMPTY_IMAGE } from '../../../broker/metadata/image.ts';
import { ImageBuilder } from '../../../broker/metadata/image-builder.ts';
import { fuzz } from '../../fuzz/fuzz.ts';
import { Bench, FOLDER } from '../log/bench.ts';

test('no parser crashes, hangs or allocates too much, and the inputs reach both of its answers', async () => {
  const tally = await fuzz({ seed: 1, first: 0, cases: 5000 });
  expect(Object.keys(tally)).toHaveLength(11);
  expect(Object.entries(tally).filter(([, { accepted, refused }]) => accepted === 0 || refused === 0)).toEqual([]);
});

const reader = new URL('../../../broker/protocol/codec/reader.ts', import.meta.url);

test.each([
  ['an array that is allocated unchecked', 'expectElements = (count) => Buffer.allocUnsafe(count)', /allocated/],
  ['a loop that does not end', 'skipTaggedFields = () => { for (;;); }', /hangs/],
  ['an error of the wrong kind', 'null = () => null.length', /of null/],
])('it finds %s', async (_, fault, message) => {
  const plant = `data:text/javascript,${encodeURIComponent(`import { Reader } from '${reader}'; Reader.prototype.${fault}`)}`;
  const hangMs = message.source === 'hangs' ? 200 : undefined;
  await expect(fuzz({ seed: 1, first: 0, cases: 5000, plant, hangMs })).rejects.toThrow(message);
});

test('a partition index in the metadata does not decide how much is allocated', () => {
  const imageBuilder = new ImageBuilder(EMPTY_IMAGE);
  imageBuilder.add({ type: 'topic', id: 't', name: 'orders', config: {} });
  expect(() => imageBuilder.add({ type: 'partitions', topicId: 't', rows: [[2 ** 28, [0, 0, 0, [0], [0]]]] })).toThrow(
    'names partition',
  );
});

test('a checkpoint that gives a segment offsets and no bytes is not believed', async () => {
  const bench = await new Bench().open();
  bench.fill(30);
  await bench.restart('clean', () => {
    const path = `${FOLDER}/log.checkpoint`;
    const { segments, ...rest } = readSealed(bench.disk, path) as Checkpoint;
    const forged = { ...rest, segments: segments.with(0, { ...segments[0], sizeBytes: 0 }) };
    return bench.done(writeSealed(bench.disk, () => path, 1, forged));
  });
  expect(bench.messages).toContain('a log does not match its checkpoint, and is read in full');
  expect(await bench.records()).toHaveLength(30);
});
