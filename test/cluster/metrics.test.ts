import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ErrorCode } from '../../broker/protocol/error-codes.ts';
import { batchOf } from '../support/batches.ts';
import { eventually } from '../support/eventually.ts';
import { BACKLOG_BATCHES, BATCH, TroubledCluster } from '../support/troubled-cluster.ts';
import { WireClient } from '../support/wire-client.ts';

let troubled: TroubledCluster;
let leader: number;
let follower: number;
let controller: number;

beforeAll(async () => {
  troubled = await TroubledCluster.start();
  ({ leader, follower, controller } = troubled);
});
afterAll(() => troubled?.stop());

afterEach(async () => {
  const admin = troubled.cluster.admin(controller);
  for (const { name } of await admin.topics()) if (!name.startsWith('__')) await admin.deleteTopic(name);
  // Series end with their partitions.
  await eventually(async () =>
    expect(Object.keys(await scrape()).filter((key) => /topic="[^_]/.test(key))).toEqual([]),
  );
});

/** Each series, summed over the brokers, and without its prefix. */
async function scrape(ids = troubled.cluster.ids): Promise<Record<string, number>> {
  const sums: Record<string, number> = {};
  for (const id of ids) {
    const page = await (await fetch(`${troubled.cluster.adminUrl(id)}/metrics`)).text();
    for (const [, series, value] of page.matchAll(/^tidemark_(.*) (\S+)$/gm))
      sums[series] = (sums[series] ?? 0) + Number(value);
  }
  return sums;
}

/** The counters of churn and elections that have moved, and by how much. */
async function churnSince(before: Record<string, number>, ids?: number[]) {
  const rises = Object.entries(await scrape(ids)).map(([series, value]) => [series, value - before[series]] as const);
  return Object.fromEntries(rises.filter(([series, rise]) => /^(isr_|leader_elections)/.test(series) && rise !== 0));
}

const replica = (topic: string, partition: number, id: number) =>
  `{topic="${topic}",partition="${partition}",follower="${id}"}`;

test('a frozen follower is counted once for each partition, and its lag is what it has missed', async () => {
  const topic = await troubled.topic(
    'frozen',
    [
      [leader, follower, controller],
      [controller, follower, leader],
    ],
    2,
  );
  const pairs = await troubled.topic(
    'pairs',
    [
      [leader, follower],
      [leader, controller],
    ],
    2,
  );
  for (const each of [topic, pairs]) for (const partition of [0, 1]) await troubled.write(each, 2, { partition });
  const awake = [leader, controller];
  const before = await scrape();

  await troubled.whileFrozen(async () => {
    await eventually(async () => expect(await scrape(awake)).toMatchObject({ under_replicated_partitions: 3 }));
    const firstMs = performance.now();
    await troubled.write(topic, 1);
    const writtenMs = performance.now();
    await troubled.write(topic, 4);
    await troubled.write(topic, 1, { partition: 1 });
    expect((await pairs.produce(BATCH)).errorCode).toBe(ErrorCode.NOT_ENOUGH_REPLICAS);

    const scrapedMs = performance.now();
    const during = await scrape(awake);
    expect(during).toMatchObject({
      under_replicated_partitions: 3,
      at_min_isr_partitions: 3,
      under_min_isr_partitions: 1,
      offline_partitions: 0,
      leader_partitions: 4,
      active_controller: 1,
      [`out_of_sync_replicas{follower="${follower}"}`]: 3,
      [`out_of_sync_replicas{follower="${leader}"}`]: 0,
      [`replica_lag_records${replica('frozen', 0, follower)}`]: 10,
      [`replica_lag_bytes${replica('frozen', 0, follower)}`]: 5 * BATCH.length,
      [`replica_lag_records${replica('frozen', 0, controller)}`]: 0,
      [`replica_lag_records${replica('frozen', 1, follower)}`]: 2,
      [`replica_lag_records${replica('pairs', 0, follower)}`]: 0,
      [`replica_lag_seconds${replica('pairs', 0, follower)}`]: 0,
      [`follower_lag_records{follower="${follower}"}`]: 12,
      [`follower_lag_bytes{follower="${follower}"}`]: 6 * BATCH.length,
      'request_errors_total{api="Produce",error="NOT_ENOUGH_REPLICAS"}': 1,
    });
    const behindMs = 1000 * during[`replica_lag_seconds${replica('frozen', 0, follower)}`];
    expect(behindMs).toBeGreaterThanOrEqual(scrapedMs - writtenMs);
    expect(behindMs).toBeLessThanOrEqual(performance.now() - firstMs);
  });

  const churn = await churnSince(before);
  // Its leaders and the controller notice the silence at about the same time.
  const shrinks = ['silent', 'fenced'].map((reason) => `isr_shrinks_total{follower="${follower}",reason="${reason}"}`);
  expect((churn[shrinks[0]] ?? 0) + (churn[shrinks[1]] ?? 0)).toBe(3);
  expect(Object.entries(churn).filter(([series]) => !shrinks.includes(series))).toEqual([
    [`isr_expands_total{follower="${follower}"}`, 3],
  ]);
  expect(await scrape()).toMatchObject({
    under_replicated_partitions: 0,
    [`follower_lag_records{follower="${follower}"}`]: 0,
  });
});

test('a slow follower leaves only the ISR that it cannot keep up with, and its lag is what its log lacks', async () => {
  const topic = await troubled.topic(
    'slow',
    [
      [leader, follower],
      [controller, follower],
    ],
    1,
  );
  const before = await scrape();
  await troubled.whileSlow(topic, async () => {
    const shrink = { [`isr_shrinks_total{follower="${follower}",reason="lagging"}`]: 1 };
    await eventually(async () => expect(await churnSince(before)).toEqual(shrink));
    // The follower moves on between the two scrapes now and then.
    await eventually(async () => {
      const copiedBatches = (await scrape([follower]))['log_size_bytes{topic="slow"}'] / BATCH.length;
      expect(copiedBatches).toBeGreaterThan(1);
      const [page, lacking] = [await scrape([leader]), BACKLOG_BATCHES - copiedBatches];
      expect(page[`replica_lag_records${replica('slow', 0, follower)}`]).toBe(2 * lacking);
      // Far from the end of the log, the index tells a position only to within a batch.
      expect(page[`replica_lag_bytes${replica('slow', 0, follower)}`] / BATCH.length).toBeOneOf([lacking, lacking + 1]);
    });
    const during = await scrape();
    expect(during.under_replicated_partitions).toBe(1);
    expect(during[`follower_max_lag_seconds{follower="${follower}"}`]).toBeGreaterThan(1.5);
  });
});

test('a flapping follower is counted each time that it leaves and returns', async () => {
  const topic = await troubled.topic('flapping', [[leader, follower]], 1);
  const before = await scrape();
  for (const times of [1, 2]) {
    await troubled.whileSlow(topic, async () => expect((await scrape()).under_replicated_partitions).toBe(1));
    expect(await churnSince(before)).toEqual({
      [`isr_shrinks_total{follower="${follower}",reason="lagging"}`]: times,
      [`isr_expands_total{follower="${follower}"}`]: times,
    });
    expect(await scrape()).toMatchObject({
      under_replicated_partitions: 0,
      [`replica_lag_records${replica('flapping', 0, follower)}`]: 0,
    });
  }
});

test('traffic is counted once, and without replication', async () => {
  const topic = await troubled.topic('busy', [[leader, follower, controller]], 3);
  const before = await scrape();
  await troubled.write(topic, 3);
  await topic.fetch(2);
  const answered = 'request_duration_seconds_count{api="Produce"}';
  expect(await scrape()).toMatchObject({
    'produced_records_total{topic="busy"}': 6,
    'produced_bytes_total{topic="busy"}': 3 * BATCH.length,
    'fetched_bytes_total{topic="busy"}': 2 * BATCH.length,
    'log_size_bytes{topic="busy"}': 9 * BATCH.length,
    hosted_replicas: 3,
    [answered]: before[answered] + 3,
  });
});

test("clients' connections are counted, and a certificate's expiry is its own", async () => {
  const { cluster } = troubled;
  const client = await WireClient.connect(cluster.ports[leader]);
  const { validTo } = new X509Certificate(readFileSync(join(cluster.directory, 'certificate.pem')));
  const expected = {
    client_connections: 1,
    'certificate_expiry_timestamp_seconds{listener="SSL"}': Date.parse(validTo) / 1000,
  };
  await eventually(async () => expect(await scrape()).toMatchObject(expected));
  client.close();
});

test('a reassignment shows what is left, is no fault, and takes the series along', async () => {
  const admin = troubled.cluster.admin(controller);
  const topic = await troubled.topic('moved', [[leader]], 1);
  const batch = batchOf(['x'.repeat(100_000)]);
  for (let count = 0; count < 5; count++) await topic.produce(batch);
  await admin.reassign({
    reassignments: [{ topic: 'moved', partition: 0, replicas: [follower] }],
    throttleBytesPerSecond: 1024,
  });
  await eventually(async () => {
    const copiedBytes = (await scrape([follower]))['log_size_bytes{topic="moved"}'];
    expect(await scrape()).toMatchObject({
      reassigning_partitions: 1,
      reassignment_remaining_bytes: 5 * batch.length - copiedBytes,
      under_replicated_partitions: 0,
      [`out_of_sync_replicas{follower="${follower}"}`]: 0,
    });
  });
  expect(await scrape()).not.toHaveProperty([`follower_lag_bytes{follower="${follower}"}`]);

  await admin.liftThrottle();
  await eventually(async () => expect(Object.keys(await scrape([leader])).join()).not.toContain('"moved"'));
  await eventually(async () =>
    expect(await scrape()).toMatchObject({ reassigning_partitions: 0, leader_partitions: 1 }),
  );
});

test('series follow the leadership, and a demotion is no skew', async () => {
  const admin = troubled.cluster.admin(controller);
  await troubled.topic('led', [[leader, follower]], 1);
  const lagSeries = async (id: number) =>
    Object.keys(await scrape([id])).filter((series) => series.startsWith('replica_lag_records'));
  expect(await lagSeries(leader)).toEqual([`replica_lag_records${replica('led', 0, follower)}`]);

  await admin.changeLayout({ demoted: [leader] });
  await eventually(async () => {
    expect([await lagSeries(leader), await lagSeries(follower)]).toEqual([
      [],
      [`replica_lag_records${replica('led', 0, leader)}`],
    ]);
    expect(await scrape()).toMatchObject({ leader_partitions: 1, non_preferred_leader_partitions: 0 });
  });
  await admin.changeLayout({ demoted: [] });
});

test('an offline partition is reported once, by the controller', async () => {
  await troubled.topic('lone', [[follower]], 1);
  await troubled.cluster.kill(follower, 'SIGTERM');
  const counts = {
    offline_partitions: 1,
    under_min_isr_partitions: 1,
    [`out_of_sync_replicas{follower="${follower}"}`]: 1,
  };
  await eventually(async () => expect(await scrape([leader, controller])).toMatchObject(counts));
  expect(await scrape([controller])).toMatchObject(counts);
  await troubled.cluster.restart(follower);
  await troubled.cluster.untilHealthy();
});

test("a group's lag is reported once, and under any name", async () => {
  const topic = await troubled.topic(
    'read',
    [
      [leader, follower],
      [controller, follower],
    ],
    1,
  );
  for (const partition of [0, 1]) await troubled.write(topic, 4, { partition });
  await troubled.commit('a "b"\\\nc', topic, [3, 8]);
  const labels = String.raw`group="a \"b\"\\\nc",topic="read"`;
  const lags = async () =>
    Object.fromEntries(Object.entries(await scrape()).filter(([series]) => /lag_records.*"read"/.test(series)));
  const all = {
    [`consumer_group_topic_lag_records{${labels}}`]: 5,
    [`consumer_group_lag_records{${labels},partition="0"}`]: 5,
    [`consumer_group_lag_records{${labels},partition="1"}`]: 0,
    [`replica_lag_records${replica('read', 0, follower)}`]: 0,
    [`replica_lag_records${replica('read', 1, follower)}`]: 0,
  };
  await eventually(async () => expect(await lags()).toEqual(all));
});
