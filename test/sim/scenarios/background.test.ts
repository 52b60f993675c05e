// How work on old data shares a broker with live traffic.
import { expect, test } from 'vitest';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import { recordsOf } from '../../support/batches.ts';
import { SimulatedClient } from '../clients/client.ts';
import { Scene } from './scene.ts';

const VALUE = 'x'.repeat(10_000);
const RECORDS = 200;

/** A follower lacks 2 MB, which its link carries in 2 s. */
async function withBacklog(settings: ConfigValues = {}): Promise<Scene> {
  const scene = await Scene.start({ settings: { 'replica.fetch.max.bytes': '100000', ...settings } });
  scene.replicas[2].crash();
  for (let count = 0; count < RECORDS; count++) await scene.write(VALUE);
  await scene.world.run(3000);
  scene.world.network.bytesPerMs = 1000;
  return scene;
}

function keepWriting(scene: Scene, value: string, everyMs: number): void {
  scene.send(value);
  scene.world.scheduler.after(everyMs, () => keepWriting(scene, value, everyMs));
}

async function catchUpMs(settings: ConfigValues, write?: { value: string; everyMs: number }): Promise<number> {
  const scene = await withBacklog(settings);
  if (write) keepWriting(scene, write.value, write.everyMs);
  scene.replicas[2].start();
  return scene.untilHealthy();
}

const TRICKLE = { value: 'live', everyMs: 100 };

test('a follower catches up at full speed, unless it would be in the way of writes', async () => {
  expect(await catchUpMs({})).toBeLessThan(3000);
  expect(await catchUpMs({ 'background.work.percent': '100' }, TRICKLE)).toBeLessThan(3000);
  const pacedMs = await catchUpMs({}, TRICKLE);
  expect(pacedMs).toBeGreaterThan(6000);
  expect(pacedMs).toBeLessThan(10_000);
});

test('a follower gains on writes that need more than its share of the link', async () => {
  expect(await catchUpMs({}, { value: VALUE, everyMs: 25 })).toBeLessThan(6000);
});

test('a follower is not held back while its partition is below min ISR', async () => {
  const scene = await withBacklog();
  const [a, b, c] = scene.replicas;
  b.crash();
  await scene.untilState({ isr: [a.id] });
  const writeToLeader = () => {
    scene.send('live', 'leader');
    scene.world.scheduler.after(100, writeToLeader);
  };
  writeToLeader();
  c.start();
  expect(await scene.world.until('it does not join', () => scene.state.isr.length === 2)).toBeLessThan(3000);
});

/** How long a consumer takes to read a backlog that needs six loads. */
async function coldFetchMs(isBusy: boolean, maxWaitMs: number): Promise<number> {
  const scene = await Scene.start();
  for (let count = 0; count < RECORDS; count++) await scene.write(VALUE);
  await scene.world.run(3000);
  if (isBusy) keepWriting(scene, 'live', 1000);
  const leader = scene.replicas[0];
  scene.replicaOn(leader)?.log.distrustCache();
  leader.minDiskLatencyMs = leader.maxDiskLatencyMs = 20;
  const client = new SimulatedClient(scene.world, 'reader');
  let tookMs = 0;
  void client.connect(leader).then(async () => {
    const startMs = scene.world.scheduler.nowMs;
    for (let fetchOffset = 0; fetchOffset < RECORDS; ) {
      const partitions = [{ partition: 0, fetchOffset, partitionMaxBytes: 350_000 }];
      const request = { maxWaitMs, minBytes: 1, topics: [{ topic: 'orders', partitions }] };
      const { responses } = await client.send(Fetch, request, 5000, 12);
      fetchOffset += recordsOf(responses[0].partitions[0].records as Buffer).length;
    }
    tookMs = scene.world.scheduler.nowMs - startMs;
  });
  await scene.world.until('there are no records', () => tookMs > 0);
  return tookMs;
}

test('a consumer of cold data rests beside writes, but no longer than it said it would wait', async () => {
  const aloneMs = await coldFetchMs(false, 500);
  expect(await coldFetchMs(true, 500)).toBeGreaterThan(2.5 * aloneMs);
  expect(await coldFetchMs(true, 0)).toBeLessThan(1.5 * aloneMs);
});
