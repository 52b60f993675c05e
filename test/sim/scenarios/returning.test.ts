// What a replica cannot learn from the batches that its leader still has.
import { expect, test } from 'vitest';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { BatchFlag, baseOffsetOf } from '../../../broker/protocol/records/batch-header.ts';
import { batchOf, splitBatches } from '../../support/batches.ts';
import type { Machine } from '../../world/machine.ts';
import { segmentPaths, storedRecords } from '../stored-files.ts';
import { Scene } from './scene.ts';

const COMPACTED = {
  'cleanup.policy': 'compact',
  'segment.ms': '1000',
  'delete.retention.ms': '2000',
  'min.cleanable.dirty.ratio': '0.01',
};

const compacted = (config = {}, settings = {}) =>
  Scene.start({ config: { ...COMPACTED, ...config }, settings: { 'log.cleaner.backoff.ms': '500', ...settings } });
const keysOn = (machine: Machine) => storedRecords(machine, 'orders-0').map(({ key }) => key);

async function put(scene: Scene, pairs: Record<string, string | null>, more = {}): Promise<void> {
  const timestampMs = scene.world.scheduler.wallMs;
  const records = Object.entries(pairs).map(([key, value]) => ({ key, value, timestampMs }));
  await scene.world.until(
    'no write is taken',
    () => scene.replicaOn(scene.leader)?.append(buildBatch({ records, ...more }), 'all').ok === true,
  );
  await scene.world.run(1200);
}

/** Changes a byte of the batch that holds the offset. */
function rot(machine: Machine, offset: number): void {
  const path = segmentPaths(machine, 'orders-0').findLast((each) => Number(each.slice(-24, -4)) <= offset) as string;
  const bytes = machine.disk.readFile(path) as Buffer;
  const batch = splitBatches(bytes).findLast((each) => baseOffsetOf(each) <= offset) as Buffer;
  machine.disk.corrupt(path, batch.byteOffset - bytes.byteOffset + 30);
}

test.each([
  ['alone in its batch', { gone: null }, ['last']],
  ['beside a record that stays', { gone: null, stays: '1' }, ['stays', 'last']],
])('a tombstone %s expires without an absent replica, which then copies anew', async (_, pairs, keys) => {
  const scene = await compacted();
  const [a, , c] = scene.replicas;
  await put(scene, { gone: 'secret' });
  c.crash();
  await put(scene, pairs);
  await put(scene, { last: '1' });
  await scene.world.run(5000);
  expect(keysOn(a)).toEqual(keys);
  c.start();
  await scene.untilHealthy();
  expect(keysOn(c)).toEqual(keys);
});

test('a leader that has only copied a log knows what expired from it, also after a crash', async () => {
  const scene = await compacted({ 'min.insync.replicas': '1' });
  const [a, b, c, d] = scene.replicas as Machine[];
  await put(scene, { gone: 'secret' });
  c.crash();
  await scene.reassign([a, b]);
  await put(scene, { gone: null });
  await put(scene, { last: '1' });
  await scene.world.run(5000);
  await scene.reassign([d]);
  await scene.untilState({ replicas: [d.id] });
  d.crash();
  d.start();
  await scene.reassign([d, c]);
  c.start();
  await scene.world.until('it does not rejoin', () => scene.state.isr.includes(c.id));
  expect(keysOn(c)).toEqual(['last']);
});

test('a replica that missed an expired marker keeps no aborted record', async () => {
  const scene = await compacted();
  const [a, , c] = scene.replicas;
  const producer = { producerId: 7, producerEpoch: 0 };
  const end = (commits: boolean, offset: number) =>
    scene.replicaOn(a)?.appendMarker({ ...producer, commits, decidedAt: [0, offset] });
  await put(scene, { aborted: '1' }, { ...producer, baseSequence: 0, flags: BatchFlag.transactional });
  c.crash();
  end(false, 1);
  await put(scene, { committed: '1' }, { ...producer, baseSequence: 1, flags: BatchFlag.transactional });
  end(true, 2);
  await scene.world.run(3000);
  await put(scene, { last: '1' });
  await scene.world.run(5000);
  c.start();
  await scene.untilHealthy();
  expect(keysOn(c)).toEqual(keysOn(a));
  expect(keysOn(c)).not.toContain('aborted');
});

test('a replica that missed no expiry keeps its log', async () => {
  const scene = await compacted();
  const c = scene.replicas[2];
  await put(scene, { gone: 'secret' });
  await put(scene, { gone: null });
  await put(scene, { again: '1' });
  await scene.world.run(5000);
  await put(scene, { mine: '1' });
  c.stop();
  for (const value of '234') await put(scene, { again: value, mine: value });
  await scene.world.run(5000);
  c.start();
  await scene.world.until('it does not return', () => scene.replicaOn(c) !== undefined);
  await scene.world.until('it does not catch up', () => {
    expect(scene.replicaOn(c)?.log.endOffset).toBeGreaterThanOrEqual(4);
    return scene.world.isHealthy;
  });
});

test.each([
  ['a record that only the returning replica has sound', 1, undefined],
  ['the place of a deleted record', 0, undefined],
  ['a record, and the returning replica in the tombstone', 1, 2],
])('the leader is damaged in %s: nothing is lost, and nothing returns', async (_, leaderOffset, followerOffset) => {
  const scene = await compacted({ 'min.insync.replicas': '1' });
  const [a, b] = scene.replicas;
  await scene.reassign([a, b]);
  await put(scene, { gone: 'secret' });
  await put(scene, { kept: '1' });
  await put(scene, { gone: null });
  b.stop();
  await put(scene, { last: '1' });
  await put(scene, { last: null, other: '1' });
  await put(scene, { end: '1' });
  await scene.world.run(6000);
  rot(a, leaderOffset);
  if (followerOffset !== undefined) rot(b, followerOffset);
  b.start();
  await scene.world.run(30_000);
  await scene.untilHealthy();
  for (const machine of [a, b]) expect(keysOn(machine)).toEqual(['kept', 'other', 'end']);
});

test('a slow copy ends, although tombstones keep expiring', async () => {
  const throttled = { 'leader.replication.throttled.replicas': '*' };
  const scene = await compacted(throttled, {
    'leader.replication.throttled.rate': '2000',
    'replica.fetch.max.bytes': '1000',
  });
  const [a, , c] = scene.replicas;
  for (let key = 0; key < 30; key++) await put(scene, { [key]: 'x'.repeat(1000) });
  c.wipe();
  c.start();
  await scene.untilState({ isr: [a.id, scene.replicas[1].id].sort() });
  for (let key = 0; !scene.state.isr.includes(c.id); key++) {
    expect(key).toBeLessThan(30);
    await put(scene, { [key]: null });
  }
  await put(scene, { last: '1' });
  await scene.world.run(5000);
  expect(keysOn(c)).toEqual(keysOn(a));
});

test.each(['at once', 'after a crash'])(
  'a new replica knows a retry whose batch retention has removed, %s',
  async (when) => {
    const scene = await Scene.start({
      config: { 'retention.ms': '1000', 'min.insync.replicas': '1' },
      settings: { 'log.retention.check.interval.ms': '500' },
    });
    const [a, , , d] = scene.replicas as Machine[];
    const batch = () =>
      batchOf(['once'], { producerId: 7, baseSequence: 0, timestampMs: scene.world.scheduler.wallMs });
    scene.replicaOn(a)?.append(batch(), 'all');
    await scene.world.until('nothing expires', () => scene.replicaOn(a)?.log.localStartOffset === 1);
    await scene.reassign([d]);
    await scene.untilState({ leader: d.id, replicas: [d.id] });
    if (when === 'after a crash') {
      d.crash();
      d.start();
    }
    await scene.world.until('it does not lead', () => scene.replicaOn(d)?.isLeader === true);
    expect(scene.replicaOn(d)?.append(batch(), 'all')).toMatchObject({ value: { baseOffset: 0 } });
    expect(scene.replicaOn(d)?.log.endOffset).toBe(1);
  },
);

test('a new replica knows a retry of each batch that may be in flight, although compaction has emptied them', async () => {
  const scene = await compacted({ 'min.insync.replicas': '1' });
  const [a, , , d] = scene.replicas as Machine[];
  for (const baseSequence of [0, 1, 2, 3, 4]) await put(scene, { key: 'old' }, { producerId: 7, baseSequence });
  await put(scene, { key: 'new' });
  await put(scene, { last: '1' });
  await scene.world.until('nothing is compacted', () => keysOn(a).length === 2);
  await scene.reassign([d]);
  await scene.world.until('it does not lead', () => scene.replicaOn(d)?.isLeader === true);
  for (const baseSequence of [0, 1, 2, 3, 4]) {
    const retry = buildBatch({ records: [{ key: 'key', value: 'old' }], producerId: 7, baseSequence });
    expect(scene.replicaOn(d)?.append(retry, 'all')).toMatchObject({ value: { baseOffset: baseSequence } });
  }
});
