// One partition's file is slow, stalled or unreadable, and the other partitions of the same request are not.
import { describe, expect, test } from 'vitest';
import { topicNamed } from '../../../broker/metadata/image.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { batchOf } from '../../support/batches.ts';
import { slowReadsOf } from '../../support/slow-reads.ts';
import { LOG_DIRECTORY } from '../../world/machine.ts';
import { World } from '../../world/world.ts';
import { SimulatedClient } from '../clients/client.ts';

const RECORDS = 100;
const VALUE = 'x'.repeat(100);
const [SLOW, WELL] = [0, 1];

/** Broker 0 leads two partitions whose records are cold. The reads of the first take `delayMs`. */
async function start(delayMs: number, brokers = 1) {
  const world = new World({ seed: 1, brokers, settings: { 'log.scrub.bytes.per.second': '0' } });
  const { scheduler, machines } = world;
  const slow = slowReadsOf(machines[0].disk, scheduler, `${LOG_DIRECTORY}/orders-0/`);
  await world.startAll();
  const replicas = machines.slice(0, 2).map(({ id }) => id);
  await world.request('createTopics', { name: 'orders', assignment: [replicas, replicas], config: {} });
  await world.run(1000);
  const topicId = topicNamed(world.image, 'orders')?.id as string;
  const replica = (partition: number, id = 0) => machines[id].broker?.partitions.find(topicId, partition);
  const write = (partition: number, timestampMs = scheduler.wallMs) =>
    expect(replica(partition)?.append(batchOf([VALUE], { timestampMs }), 'leader').ok).toBe(true);
  const chill = (partition: number) => replica(partition)?.log.distrustCache();
  const done = async <Value>(work: Promise<Value>) => {
    const startMs = scheduler.nowMs;
    let isDone = false;
    void work.finally(() => (isDone = true));
    await world.until('there is no answer', () => isDone);
    return { ...(await work), tookMs: scheduler.nowMs - startMs };
  };

  if (brokers > 1) machines[1].crash();
  const firstMs = scheduler.wallMs;
  for (const partition of [SLOW, WELL]) {
    for (let index = 0; index < RECORDS; index++) write(partition, firstMs + index);
    chill(partition);
  }
  slow.delayMs = delayMs;
  const client = new SimulatedClient(world, 'reader');
  await done(client.connect(machines[0]).then(() => ({})));

  /** The offsets are by partition. */
  const fetch = async (offsets: number[], { version = 12, maxBytes = 1 << 20, ...wait } = {}) => {
    const partitions = offsets.map((fetchOffset, partition) => ({
      partition,
      fetchOffset,
      partitionMaxBytes: maxBytes,
    }));
    const request = { maxWaitMs: 500, minBytes: 1, maxBytes, ...wait, topics: [{ topic: 'orders', partitions }] };
    const { responses, tookMs } = await done(client.send(Fetch, request, 30_000, version));
    const answers = responses[0].partitions;
    const got = answers.map(({ records }) => (records?.length ?? 0) > 0);
    return { got, errors: answers.map(({ errorCode }) => errorCode), tookMs };
  };
  const lookUp = async (timestamps: number[], timeoutMs = 0) => {
    const partitions = timestamps.map((timestamp, partitionIndex) => ({ partitionIndex, timestamp }));
    const request = { replicaId: -1, timeoutMs, topics: [{ name: 'orders', partitions }] };
    const { topics, tookMs } = await done(client.send(ListOffsets, request, 30_000));
    return {
      got: topics[0].partitions.map(({ errorCode, offset }) => (errorCode === 0 ? offset : { errorCode })),
      tookMs,
    };
  };
  return { world, slow, replica, write, chill, fetch, lookUp, firstMs };
}

describe.each([
  { version: 12, maxWaitMs: 0 },
  { version: 12, maxWaitMs: 2000 },
  { version: 3, maxWaitMs: 0 },
])('a fetch of version $version that waits $maxWaitMs ms', (options) => {
  test('gets the other partition beside a stalled one, be it cold or warm', async () => {
    const { fetch } = await start(Infinity);
    // The stalled partition comes first, and could take all of the response.
    const small = { ...options, maxBytes: 1000 };
    for (const maxMs of [30, 5, 5]) {
      const { got, errors, tookMs } = await fetch([0, 0], small);
      expect([got, errors]).toEqual([
        [false, true],
        [0, 0],
      ]);
      expect(tookMs).toBeLessThan(maxMs);
    }
  });

  test('waits for a stalled partition, and is woken by a write to the other', async () => {
    const { world, fetch, write } = await start(Infinity);
    for (let round = 0; round < 3; round++) {
      const { got, tookMs } = await fetch([0, RECORDS], options);
      expect([got, Math.round(tookMs / 100) * 100]).toEqual([[false, false], Math.max(500, options.maxWaitMs)]);
    }
    world.scheduler.after(100, () => write(WELL));
    const { got, tookMs } = await fetch([0, RECORDS], options);
    expect(got).toEqual([false, true]);
    expect(tookMs).toBeLessThan(110);
  });

  test('gets a partition whose load takes longer than it waits', async () => {
    const { fetch, slow } = await start(5000);
    let fetches = 1;
    while (!(await fetch([0], options)).got[SLOW] && fetches < 100) fetches++;
    expect(fetches).toBeLessThanOrEqual(11);
    expect(slow.reads).toBe(1);
  });

  test('gets a slow partition although the other always has records', async () => {
    const { world, fetch } = await start(5000);
    expect((await fetch([0, 0], options)).got).toEqual([false, true]);
    await world.run(5000);
    expect((await fetch([0, 0], options)).got).toEqual([true, true]);
  });
});

test('the cold partitions of a healthy disk share one response', async () => {
  const { fetch } = await start(5);
  expect((await fetch([0, 0], { maxWaitMs: 0 })).got).toEqual([true, true]);
});

test('a consumer that returns only once its records are cold again is waited for the second time', async () => {
  const { world, fetch, chill } = await start(1000);
  expect((await fetch([0, 0])).got).toEqual([false, true]);
  await world.run(2000);
  chill(SLOW);
  expect((await fetch([0, 0])).got).toEqual([true, true]);
});

test('the bytes of a stalled partition do not count towards min_bytes', async () => {
  const { fetch } = await start(Infinity);
  const { got, tookMs } = await fetch([0, RECORDS - 1], { minBytes: 5000, maxWaitMs: 200 });
  expect([got, Math.round(tookMs / 100) * 100]).toEqual([[false, true], 200]);
});

test('a consumer that seeks about in a stalled file takes one read, and other files are still loaded', async () => {
  const { world, slow, fetch, chill } = await start(Infinity);
  for (let offset = 0; offset < RECORDS; offset++) {
    chill(WELL);
    expect((await fetch([offset, 0])).got).toEqual([false, true]);
  }
  expect(slow.reads).toBe(1);
  slow.resume();
  await world.run(1000);
  expect(slow.reads).toBe(16);
});

test('a partition whose load fails gets an error of its own', async () => {
  const { slow, fetch } = await start(1);
  slow.fails = true;
  const { got, errors } = await fetch([0, 0]);
  expect([got, errors[WELL]]).toEqual([[false, true], ErrorCode.NONE]);
  expect([ErrorCode.KAFKA_STORAGE_ERROR, ErrorCode.NOT_LEADER_OR_FOLLOWER]).toContain(errors[SLOW]);
});

test('a follower copies the other partition beside a stalled one, and that one once it reads again', async () => {
  const { world, slow, replica } = await start(Infinity, 3);
  world.machines[1].start();
  await world.until('it copies nothing', () => replica(WELL, 1)?.log.endOffset === RECORDS);
  await world.run(10_000);
  expect([replica(SLOW, 1)?.log.endOffset, slow.reads]).toEqual([0, 1]);
  slow.resume();
  await world.until('it does not catch up', () => world.isHealthy);
});

test('a follower does not wait for a stalled file that has been deleted', async () => {
  const { world, slow, replica, write } = await start(Infinity, 3);
  world.machines[1].start();
  await world.until('it asks for nothing', () => slow.reads === 1 && replica(SLOW)?.highWatermark === RECORDS);
  await world.run(100);
  slow.delayMs = 0;
  void replica(SLOW)?.deleteRecordsBefore(RECORDS);
  await world.run(100);
  write(SLOW);
  await world.until('it does not catch up', () => replica(SLOW, 1)?.log.endOffset === RECORDS + 1);
});

describe('a lookup by time', () => {
  const TIMED_OUT = { errorCode: ErrorCode.REQUEST_TIMED_OUT };
  const MAX_TIMESTAMP = -3;

  test('times out for a stalled partition alone, and piles up no reads', async () => {
    const { world, slow, lookUp, firstMs } = await start(Infinity);
    for (let index = 0; index < 30; index++) {
      const { got, tookMs } = await lookUp([firstMs + index, firstMs + index]);
      expect([got, Math.round(tookMs / 100) * 100]).toEqual([[TIMED_OUT, index], 1000]);
    }
    slow.resume();
    await world.run(1000);
    expect(slow.reads).toBe(16);
  });

  test("keeps to the request's own timeout", async () => {
    const { lookUp, firstMs } = await start(Infinity);
    const { got, tookMs } = await lookUp([firstMs], 200);
    expect([got, Math.round(tookMs / 100) * 100]).toEqual([[TIMED_OUT], 200]);
  });

  test('that timed out gives its answer to the retry, while the partition is written to', async () => {
    const { world, slow, lookUp, write, firstMs } = await start(3000);
    expect((await lookUp([firstMs + 7, firstMs])).got).toEqual([TIMED_OUT, 0]);
    await world.run(5000);
    write(SLOW);
    expect((await lookUp([firstMs + 7, firstMs])).got).toEqual([7, 0]);
    expect(slow.reads).toBe(1);
  });

  test('that timed out gives no answer which a write or a deletion has outdated', async () => {
    const { world, slow, replica, lookUp, write, firstMs } = await start(300);
    for (const target of [MAX_TIMESTAMP, firstMs + 7]) expect((await lookUp([target], 100)).got).toEqual([TIMED_OUT]);
    await world.run(1000);
    slow.delayMs = 0;
    write(SLOW);
    expect((await lookUp([MAX_TIMESTAMP])).got).toEqual([RECORDS]);
    void replica(SLOW)?.deleteRecordsBefore(20);
    expect((await lookUp([firstMs + 7])).got).toEqual([20]);
  });
});
