// How far a group is behind, and whether that is trouble.
import { describe, expect, test } from 'vitest';
import { OFFSETS_TOPIC } from '../../../broker/metadata/topic-names.ts';
import { BatchFlag } from '../../../broker/protocol/records/batch-header.ts';
import { batchOf } from '../../support/batches.ts';
import { LagScene, type Protocol, TIMEOUT_MS } from './lag-scene.ts';

const TRANSACTIONAL = { producerId: 7, producerEpoch: 0, flags: BatchFlag.transactional };

async function endTransaction(scene: LagScene, commits: boolean): Promise<void> {
  scene.replica.appendMarker({ producerId: 7, producerEpoch: 0, commits, decidedAt: [0, scene.replica.log.endOffset] });
  await scene.world.run(50);
}

async function expectNoTrouble(scene: LagScene): Promise<void> {
  const { stall, rebalancing, retention } = await scene.describe();
  expect([stall?.partitions ?? 0, rebalancing, retention]).toEqual([0, undefined, undefined]);
  expect(await scene.metrics()).toMatchObject({ stalled_partitions: 0, expired_records: 0 });
}

async function expectStall(scene: LagScene, stalled: object): Promise<void> {
  expect((await scene.describe()).stall).toMatchObject({
    partitions: 1,
    longest: [{ topic: 'orders', partition: 0, ...stalled }],
  });
  expect(await scene.metrics()).toMatchObject({ stalled_partitions: 1, active: 1 });
}

describe('lag in seconds', () => {
  /** Two records with absurd timestamps, ten seconds apart. Gives a check of their ages. */
  async function withTwoRecords(scene: LagScene): Promise<() => Promise<void>> {
    const { world } = scene;
    const times: number[] = [];
    for (const timestampMs of [1, 4e12]) {
      times.push(world.scheduler.wallMs);
      await scene.write('record', { timestampMs });
      await world.run(10_000);
    }
    return async () => {
      for (const [offset, atMs] of times.entries()) {
        await scene.consumer().commit(offset);
        const { lagSeconds, lastCommitMs } = await scene.describe();
        expect(lagSeconds).toBeCloseTo((world.scheduler.wallMs - atMs) / 1000, 0);
        expect(world.scheduler.wallMs - lastCommitMs).toBeLessThan(500);
      }
    };
  }

  test('it holds under a leader that got the records late, and after all brokers have restarted', async () => {
    const scene = await new LagScene(3).start({ 'retention.ms': '-1' });
    const { world } = scene;
    const [first, late, other] = world.machines;
    late.crash();
    await world.run(4000);
    const check = await withTwoRecords(scene);
    await check();
    late.start();
    await world.until('it does not catch up', () => world.isHealthy);
    await world.run(500);
    first.stop();
    await world.until('it does not lead', () => first.isDown && scene.leaderOf() === late);
    await world.run(1000);
    await check();
    for (const machine of [late, other]) machine.stop();
    await world.until('they do not stop', () => late.isDown && other.isDown);
    await world.startAll();
    await world.run(1000);
    await check();
  });

  test('it holds when the only replica moves to another broker', async () => {
    const scene = await new LagScene(2, { 'offsets.topic.replication.factor': '2' }).start(
      { 'retention.ms': '-1' },
      [0],
    );
    const check = await withTwoRecords(scene);
    await scene.world.order('reassignPartitions', { topicId: scene.topicId, partition: 0, replicas: [1] });
    await scene.world.until('it does not move', () => scene.leaderOf().id === 1 && scene.world.isHealthy);
    await scene.world.run(500);
    await check();
  });

  test('a scrape reads no log, even for a stalled group on a cold one', async () => {
    const scene = new LagScene();
    const { disk } = scene.world.machines[0];
    const open = disk.open.bind(disk);
    let uses = 0;
    const counting = {
      get(file, name) {
        uses++;
        return typeof file[name] === 'function' ? file[name].bind(file) : file[name];
      },
    };
    disk.open = (path, ...rest) =>
      path.includes('orders-0') ? new Proxy(open(path, ...rest), counting) : open(path, ...rest);
    await scene.start();
    const app = scene.consumer();
    await app.join();
    await app.commit(0);
    await scene.write();
    await scene.world.run(TIMEOUT_MS + 1000);
    scene.replica.log.distrustCache();
    uses = 0;
    expect(await scene.metrics()).toMatchObject({ lag_seconds: expect.closeTo(9, 0), stalled_partitions: 1 });
    expect(uses).toBe(0);
    // The route does, to name the record.
    await scene.describe();
    expect(uses).toBeGreaterThan(0);
  });

  test('markers are no lag, an open transaction is no stall, and a stall names the record behind them', async () => {
    const scene = await new LagScene().start();
    const app = scene.consumer();
    await app.join();
    await scene.write('read', { ...TRANSACTIONAL, baseSequence: 0 });
    await endTransaction(scene, true);
    await app.commit(1);
    await scene.world.run(2 * TIMEOUT_MS);
    expect(await scene.describe()).toMatchObject({ lagRecords: 1, lagSeconds: 0 });
    await expectNoTrouble(scene);
    await scene.write('aborted', { ...TRANSACTIONAL, baseSequence: 1 });
    await scene.write('poison');
    await scene.world.run(2 * TIMEOUT_MS);
    await expectNoTrouble(scene);
    await endTransaction(scene, false);
    await expectStall(scene, { committedOffset: 1, offset: 3 });
  });
});

describe.each<Protocol>(['classic', 'consumer'])('a group of the %s protocol', (protocol) => {
  async function withBacklog(config = {}) {
    const scene = await new LagScene().start(config);
    for (let count = 0; count < 10; count++) await scene.write();
    await scene.world.run(1000);
    return { scene, world: scene.world, app: scene.consumer('app', protocol) };
  }

  test('is stalled once it has sat before a record, whether it commits or not, until it moves', async () => {
    const { scene, world, app } = await withBacklog();
    await app.join();
    await app.commit(4);
    await world.run(TIMEOUT_MS / 2);
    expect((await scene.describe()).stall).toMatchObject({ partitions: 0, longest: [{ offset: 4 }] });
    await world.run(TIMEOUT_MS / 2);
    await expectStall(scene, { offset: 4, lagRecords: 6, member: { clientId: 'app' }, isRecommitting: false });
    await app.commit(4);
    await expectStall(scene, { offset: 4, isRecommitting: true });
    await app.commit(5);
    await expectNoTrouble(scene);
  });

  test.each([4, null])('is stalled in a crash loop at offset %s, also while it is empty', async (committedOffset) => {
    const { scene, world, app } = await withBacklog();
    if (committedOffset !== null) await app.commit(committedOffset);
    for (let run = 0; run < 3; run++) {
      await app.join();
      await app.fetch(committedOffset ?? 0);
      await app.leave();
      await world.run(TIMEOUT_MS);
    }
    const offset = committedOffset ?? 0;
    await expectStall(scene, { offset, committedOffset, isCrashLooping: true, member: { clientId: 'app' } });
  });

  test('that commits on other partitions is stalled only if it must have come to a record', async () => {
    const { scene, world, app } = await withBacklog();
    await app.join();
    await app.commit(0, 1);
    await scene.consumer('stranger').fetch(0);
    await world.run(2 * TIMEOUT_MS);
    await expectNoTrouble(scene);
    expect((await scene.describe()).stall.longest).toMatchObject([{ mayBeAtEnd: true }]);
    await scene.write();
    await world.run(TIMEOUT_MS);
    await expectStall(scene, { offset: 10, committedOffset: null });
    await app.fetch(0);
    await expectStall(scene, { offset: 0 });
  });

  test('is in no trouble while it moves, rests between runs, or has nothing to read', async () => {
    const { scene, world, app } = await withBacklog();
    for (let offset = 1; offset <= 4; offset++) {
      await app.join();
      if (offset > 1) await expectNoTrouble(scene);
      await app.commit(offset);
      await app.leave();
      await world.run(1.5 * TIMEOUT_MS);
      await expectNoTrouble(scene);
      expect(await scene.metrics()).toMatchObject({ active: 0, topic_lag_records: 10 - offset });
    }
    await app.join();
    for (const offset of [5, 6, 10, 10, 10]) {
      await app.commit(offset);
      await world.run(0.8 * TIMEOUT_MS);
      await expectNoTrouble(scene);
    }
    await scene.write();
    await expectNoTrouble(scene);
  });

  test('rebalances without end if a member holds one up', async () => {
    const { scene, world, app } = await withBacklog();
    await app.join();
    await app.commit(3);
    await scene.consumer('new', protocol).knock();
    await world.run(TIMEOUT_MS / 2);
    await expectNoTrouble(scene);
    // A member of the consumer protocol has the new assignment made by its heartbeat.
    await scene.consumer('newer', protocol).knock();
    await world.run(TIMEOUT_MS + 100);
    const { rebalancing } = await scene.describe();
    expect(rebalancing).toMatchObject({ rebalances: 1, furthestBehind: { offset: 3 } });
    expect(rebalancing.awaited[0].clientId).toBe('app');
    expect((await scene.metrics()).rebalancing_seconds).toBeGreaterThan(TIMEOUT_MS / 1000);
  });

  test('rebalances without end while members keep coming and going', async () => {
    const { scene, world, app } = await withBacklog();
    await app.commit(10);
    await app.join();
    for (let round = 1; round <= 10; round++) {
      if (round === 7) await expectNoTrouble(scene);
      await world.run(1000);
      await app.leave();
      await app.join();
    }
    const churn = { rebalances: 11, lastReason: 'a member joined', lastDeparted: { clientId: 'app' } };
    expect((await scene.describe()).rebalancing).toMatchObject(churn);
    await world.run(TIMEOUT_MS);
    await expectNoTrouble(scene);
  });
});

describe('a group that has no offset in the topic', () => {
  async function withRecords(count: number, protocol: Protocol = 'classic', config = {}) {
    const scene = await new LagScene().start(config);
    scene.replica.append(batchOf(Array(count).fill('record'), { timestampMs: scene.world.scheduler.wallMs }), 'all');
    await scene.world.run(1000);
    return { scene, world: scene.world, app: scene.consumer('app', protocol) };
  }

  test.each([0, 10])('is in no trouble while it follows the log from offset %s', async (start) => {
    const { scene, world, app } = await withRecords(10, 'classic', { 'retention.ms': String(3 * TIMEOUT_MS) });
    await app.join();
    await app.fetch(start);
    for (let offset = 10; offset < 20; offset++, await world.run(TIMEOUT_MS / 2)) {
      await scene.write();
      await app.fetch(offset);
      await app.fetch(offset + 1);
      await expectNoTrouble(scene);
      expect((await scene.describe()).stall).toBeUndefined();
    }
  });

  test('is not blamed for records that no leader saw it fetch', async () => {
    const { scene, world, app } = await withRecords(10);
    await app.join();
    await world.run(TIMEOUT_MS);
    await scene.write();
    await world.run(2 * TIMEOUT_MS);
    await expectNoTrouble(scene);
  });

  test('is stalled once its member has stopped asking, after time for what it was sent', async () => {
    const { scene, world, app } = await withRecords(300);
    await app.join();
    await app.fetch(0);
    await world.run(2 * TIMEOUT_MS);
    expect((await scene.describe()).stall).toMatchObject({ partitions: 0, longest: [{ fetches: 'stopped' }] });
    await world.run(TIMEOUT_MS);
    await expectStall(scene, { offset: 0, fetches: 'stopped' });
    await app.fetch(300);
    await expectNoTrouble(scene);
  });

  test.each([0, 4])('is stalled while its member fetches ahead and goes back to offset %s', async (offset) => {
    const { scene, world, app } = await withRecords(10);
    await app.join();
    await app.fetch(0);
    for (let retry = 0; retry < 4; retry++, await world.run(TIMEOUT_MS / 2)) {
      await app.fetch(10);
      await app.fetch(offset);
    }
    await expectStall(scene, { offset, fetches: 'repeated', isCrashLooping: false });
    for (let poll = 0; poll < 8; poll++, await world.run(TIMEOUT_MS / 2)) await app.fetch(10);
    await expectNoTrouble(scene);
  });

  test('is not blamed for the retries of another consumer with its client id', async () => {
    const { scene, world, app } = await withRecords(10);
    const namesake = scene.consumer('app');
    await app.join();
    await app.fetch(10);
    for (let retry = 0; retry < 6; retry++, await world.run(TIMEOUT_MS / 2)) {
      await namesake.fetch(4);
      await app.fetch(10, true);
      await expectNoTrouble(scene);
    }
  });

  describe.each<Protocol>(['classic', 'consumer'])('and whose members of the %s protocol come and go', (protocol) => {
    async function afterRuns(fetchesOf: (run: number) => number[], nameOf = (_run: number) => 'app') {
      const { scene, world } = await withRecords(10);
      for (let run = 0; run < 3; run++, await world.run(TIMEOUT_MS)) {
        const app = scene.consumer(nameOf(run), protocol);
        await app.join();
        for (const offset of fetchesOf(run)) await app.fetch(offset);
        await app.leave();
      }
      return scene;
    }

    test('is stalled if each begins at one record, and gets no further', async () => {
      await expectStall(await afterRuns(() => [4, 6]), { offset: 4, isCrashLooping: true });
      const renamed = await afterRuns(
        () => [0],
        (run) => `app-${run}`,
      );
      await expectStall(renamed, { offset: 0, isCrashLooping: true });
    });

    test('is in no trouble if each goes on from the last, or reads to the end', async () => {
      await expectNoTrouble(await afterRuns((run) => [3 * run, 3 * run + 3]));
      await expectNoTrouble(await afterRuns(() => [0, 10]));
    });
  });
});

test('a member that works off a backlog on one partition is not stalled on another, until it has caught up', async () => {
  const scene = await new LagScene().start();
  const app = scene.consumer();
  await scene.write();
  scene
    .leaderOf()
    .replicaOf({ topicId: scene.topicId, partition: 1 })
    .append(batchOf(['a', 'b', 'c', 'd']), 'all');
  await app.join();
  await app.commit(0);
  for (let offset = 0; offset < 4; offset++, await scene.world.run(TIMEOUT_MS / 2)) await app.commit(offset, 1);
  await expectNoTrouble(scene);
  expect((await scene.describe()).stall.longest).toMatchObject([{ partition: 0, isMemberBusy: true }]);
  await app.commit(4, 1);
  await expectStall(scene, { offset: 0 });
});

test('a consumer that is no member is stalled while it keeps committing one offset', async () => {
  const scene = await new LagScene().start();
  await scene.write();
  for (let count = 0; count < 4; count++, await scene.world.run(TIMEOUT_MS / 2)) await scene.consumer().commit(0);
  await expectStall(scene, { offset: 0, member: null, isRecommitting: true });
  await scene.world.run(TIMEOUT_MS);
  await expectNoTrouble(scene);
});

test('a new coordinator knows at once of a member that has stopped committing', async () => {
  const scene = await new LagScene(3).start();
  const app = scene.consumer();
  await app.join();
  await app.commit(0);
  await scene.write();
  await scene.world.run(TIMEOUT_MS);
  const first = scene.leaderOf(OFFSETS_TOPIC);
  first.stop();
  await scene.world.until('it does not stop', () => first.isDown);
  await scene.world.run(500);
  await expectStall(scene, { offset: 0, member: { clientId: 'app' } });
});

describe('retention', () => {
  test('by time, a group is warned, and then told what it lost, but not of a lost marker', async () => {
    const scene = await new LagScene().start({ 'retention.ms': '20000' });
    const app = scene.consumer();
    await app.commit(0);
    await scene.write('unread', { ...TRANSACTIONAL, baseSequence: 0 });
    await endTransaction(scene, true);
    await scene.world.run(15_000);
    await expectNoTrouble(scene);
    await scene.world.run(2000);
    const worst = [{ offset: 0, leftSeconds: expect.closeTo(3, 0) }];
    expect((await scene.describe()).retention).toMatchObject({ isActive: false, expiredRecords: 0, worst });
    await app.join();
    expect(await scene.metrics()).toMatchObject({ active: 1, retention_used_ratio: expect.closeTo(0.85, 1) });
    await scene.world.run(6000);
    expect((await scene.describe()).retention).toMatchObject({ isActive: true, expiredRecords: 1 });
    expect(await scene.metrics()).toMatchObject({ expired_records: 1, stalled_partitions: 0 });
    await app.commit(1);
    await expectNoTrouble(scene);
  });

  test('by size, the warning says how much more may be written', async () => {
    const scene = await new LagScene().start({ 'retention.bytes': '3000000', 'segment.bytes': '1048576' });
    const write = async (count: number) => {
      for (let index = 0; index < count; index++) await scene.write('x'.repeat(500_000));
      await scene.world.run(2000);
    };
    await scene.consumer().commit(0);
    await write(6);
    await expectNoTrouble(scene);
    await write(1);
    expect((await scene.describe()).retention.worst).toMatchObject([{ leftBytes: expect.closeTo(500_000, -4) }]);
    await write(1);
    expect((await scene.describe()).retention.expiredRecords).toBe(2);
  });
});
