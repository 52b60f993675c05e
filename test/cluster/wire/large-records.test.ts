// Records above the 64 MiB of max.decompressed.batch.bytes, in a topic that would take them uncompressed.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { accept, ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { IncrementalAlterConfigs } from '../../../broker/protocol/messages/incremental-alter-configs.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { recordCountOf } from '../../../broker/protocol/records/batch-header.ts';
import { withRecords } from '../../../broker/protocol/records/compression.ts';
import { RecordCursor } from '../../../broker/protocol/records/record-cursor.ts';
import { splitBatches } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';

const MIB = 1024 * 1024;
const LARGE = Buffer.alloc(65 * MIB, 'x');
const MESSAGE_OVERHEAD_BYTES = 34;
let cluster: DevCluster;

beforeAll(async () => {
  cluster = await DevCluster.start({ brokers: 1, settings: { 'log.cleaner.backoff.ms': 100 } });
});

afterAll(() => cluster?.stop());

test.each(['gzip', 'snappy', 'lz4', 'zstd'] as const)(
  'a large record in %s is stored, found by time, converted and compacted',
  async (compression) => {
    const config = { 'max.message.bytes': 70 * MIB, 'retention.ms': -1 };
    const topic = await WireTopic.create(cluster.ports, compression, { config });
    const records = [
      { key: 'replaced', value: 'old', timestampMs: 1000 },
      { key: 'large', value: LARGE, timestampMs: 2000 },
    ];
    expect(await topic.produce(buildBatch({ records, compression }))).toMatchObject({ errorCode: ErrorCode.NONE });
    await topic.produce(buildBatch({ records: [{ key: 'replaced', value: 'new', timestampMs: 3000 }] }));

    // What is stored stays readable once the topic takes less.
    const changes = { 'max.message.bytes': '1000', 'cleanup.policy': 'compact', 'max.compaction.lag.ms': '1' };
    const configs = Object.entries(changes).map(([name, value]) => ({ name, value }));
    const resources = [{ resourceType: 2, resourceName: topic.name, configs }];
    await ask(topic.port(), IncrementalAlterConfigs, { resources });
    const compacted = await eventually(async () => {
      const [first] = splitBatches((await topic.fetch(0)).records);
      return recordCountOf(first) === 1 && first;
    });
    const isWhole = await withRecords(compacted, 70 * MIB, (_, plain) => {
      const cursor = new RecordCursor(plain);
      return accept(cursor.next() && cursor.value()?.equals(LARGE));
    });
    expect(isWhole).toEqual(accept(true));

    const topics = [{ name: topic.name, partitions: [{ timestamp: 1500 }] }];
    const found = await ask(topic.port(), ListOffsets, { replicaId: -1, topics });
    expect(only(only(found.topics).partitions)).toMatchObject({ offset: 1, timestamp: 2000 });
    const converted = await topic.fetch(1, { version: 3 });
    expect(converted.records.length).toBe(MESSAGE_OVERHEAD_BYTES + 'large'.length + LARGE.length);
  },
);

test('large batches that arrive together are decompressed in the memory of a few', async () => {
  const topic = await WireTopic.create(cluster.ports, 'crowded', { config: { 'max.message.bytes': 70 * MIB } });
  const batch = buildBatch({ records: [{ value: LARGE }], compression: 'lz4' });
  const residentBytes = () =>
    Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${cluster.pid(0)}/status`, 'utf8'))?.[1]) * 1024;
  const before = residentBytes();
  const growths = await Promise.all(
    Array.from({ length: 12 }, async () => {
      expect(await topic.produce(batch)).toMatchObject({ errorCode: ErrorCode.NONE });
      return residentBytes() - before;
    }),
  );
  expect(Math.max(...growths)).toBeLessThan(5 * LARGE.length);
});

test('a batch that no request could hold uncompressed is refused, whatever its topic allows', async () => {
  const topic = await WireTopic.create(cluster.ports, 'boundless', { config: { 'max.message.bytes': 2 ** 31 - 1 } });
  const batch = buildBatch({ records: [{ value: LARGE }, { value: LARGE }], compression: 'zstd' });
  expect(await topic.produce(batch)).toMatchObject({ errorCode: ErrorCode.MESSAGE_TOO_LARGE });
});
