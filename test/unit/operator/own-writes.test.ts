import { expect, test } from 'vitest';
import { OwnWrites } from '../../../operator/runtime/own-writes.ts';

const version = (resourceVersion: string) => ({ metadata: { namespace: 'a', name: 'b', uid: 'c', resourceVersion } });

test('writes are seen until the watch has passed them', () => {
  const writes = new OwnWrites();
  writes.add(version('1'), version('1'), version('2'));
  writes.add(version('1'), version('2'), version('3'));
  const seen = ['1', '2', '3', '4'].map((each) => {
    writes.seen(version(each));
    return writes.latest(version(each)).metadata.resourceVersion;
  });
  expect(seen).toEqual(['3', '3', '3', '4']);
});

test("an answer that arrives after the watch's newer version hides nothing", () => {
  const writes = new OwnWrites();
  writes.add(version('3'), version('1'), version('2'));
  expect(writes.latest(version('3'))).toEqual(version('3'));
});
