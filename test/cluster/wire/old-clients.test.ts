import { afterAll, beforeAll, expect, test } from 'vitest';
import { MAX_CONVERTED_BYTES } from '../../../broker/api/fetch/down-convert.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { codecIdOf } from '../../../broker/protocol/records/batch-header.ts';
import { COMPRESSIONS } from '../../../broker/protocol/records/compression.ts';
import { batchOf, recordsOf, splitBatches } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { messageSet, readMessageSet } from '../../support/message-sets.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';

let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1 });
});

afterAll(() => cluster?.stop());

const converted = () =>
  Promise.all(['Produce', 'Fetch'].map((api) => cluster.metric(`tidemark_converted_records_total{api="${api}"}`)));

test('old and new clients read what the other wrote, and only the old ones are counted', async () => {
  const topic = await WireTopic.create(cluster.ports, 'mixed');
  const [producedBefore = 0, fetchedBefore = 0] = await converted();
  const codecs = ['none', 'gzip', 'snappy', 'lz4'] as const;
  const timestampMs = Date.now();
  for (const [index, codec] of codecs.entries()) {
    const set = messageSet(
      [
        { key: codec, value: 'old', timestampMs },
        { value: null, timestampMs },
      ],
      codec,
    );
    expect(await topic.produce(set, { version: 2 })).toMatchObject({ errorCode: 0, baseOffset: 2 * index });
  }
  await topic.produce(batchOf(['new'], { compression: 'zstd', timestampMs }));
  const expected = [
    ...codecs.flatMap((key) => [
      { key, value: 'old' },
      { key: null, value: null },
    ]),
    { key: null, value: 'new' },
  ].map((record, offset) => ({ ...record, offset, timestampMs }));

  const { records } = await topic.fetch(0);
  expect(splitBatches(records).map((batch) => COMPRESSIONS[codecIdOf(batch)])).toEqual([...codecs, 'zstd']);
  expect(recordsOf(records)).toMatchObject(expected);
  for (const version of [2, 3])
    expect(readMessageSet((await topic.fetch(1, { version })).records)).toMatchObject(expected.slice(1));
  expect(await converted()).toEqual([producedBefore + 8, fetchedBefore + 16]);
});

test("a message set obeys the topic's settings", async () => {
  const config = { 'compression.type': 'zstd', 'message.timestamp.type': 'LogAppendTime', 'max.message.bytes': 200 };
  const topic = await WireTopic.create(cluster.ports, 'settings', { config });
  const { logAppendTimeMs } = await topic.produce(messageSet([{ value: 'a', timestampMs: 5 }]), { version: 2 });
  expect(COMPRESSIONS[codecIdOf((await topic.fetch(0)).records)]).toBe('zstd');
  expect(readMessageSet((await topic.fetch(0, { version: 2 })).records)).toMatchObject([
    { timestampMs: logAppendTimeMs, attributes: 8 },
  ]);
  const large = messageSet([{ value: Buffer.from(crypto.getRandomValues(new Uint8Array(300))) }]);
  expect((await topic.produce(large, { version: 2 })).errorCode).toBe(ErrorCode.MESSAGE_TOO_LARGE);
  const formatZero = messageSet([{ value: 'a', magic: 0 }]);
  expect((await topic.produce(formatZero, { version: 0 })).errorCode).toBe(ErrorCode.UNSUPPORTED_FOR_MESSAGE_FORMAT);
  expect(await topic.endOffset()).toBe(1);
});

test('batches that expand enormously arrive whole, in bounded responses', async () => {
  const topic = await WireTopic.create(cluster.ports, 'expanding', { replicas: [[0], [0]] });
  const values = [...Array.from({ length: 50 }, () => 'x'.repeat(100_000)), 'y'.repeat(2 * MAX_CONVERTED_BYTES)];
  for (const partition of [0, 1]) await topic.produce(batchOf(values, { compression: 'zstd' }), { partition });
  const read: unknown[][] = [[], []];
  for (let fetches = 0; fetches < 200 && read.some(({ length }) => length < values.length); fetches++) {
    const wanted = read.map(({ length }, partition) => ({
      partition,
      fetchOffset: length,
      partitionMaxBytes: 2 ** 30,
    }));
    const { partitions } = only((await ask(topic.port(), Fetch, topic.fetchRequest(wanted), 2)).responses);
    const sets = partitions.map(({ records }) => readMessageSet(records as Buffer));
    const bytes = partitions.reduce((sum, { records }) => sum + (records?.length ?? 0), 0);
    if (sets.flat().length > 1) expect(bytes).toBeLessThanOrEqual(MAX_CONVERTED_BYTES);
    for (const [partition, set] of sets.entries()) read[partition]?.push(...set.map(({ value }) => value));
  }
  expect(read).toEqual([values, values]);
});
