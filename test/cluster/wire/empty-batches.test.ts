import { expect, onTestFinished, test } from 'vitest';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { nextOffsetOf, recordCountOf } from '../../../broker/protocol/records/batch-header.ts';
import { recordsOf, splitBatches } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';

/** Longer than a test may take, so only a wake-up ends the wait. */
const PARKED = { minBytes: 1, maxWaitMs: 600_000 };
const KEYS = 200;

test('a fetch shows no empty batch but the last, and waits as at the end if there is only that one', async () => {
  const cluster = await DevCluster.start({ brokers: 1, settings: { 'log.cleaner.backoff.ms': 100 } });
  onTestFinished(() => cluster.stop());
  const config = { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': 500, 'delete.retention.ms': 0 };
  const topic = await WireTopic.create(cluster.ports, 'sparse', { config, replicas: [[0], [0]] });
  const write = (key: string, value: string | null, partition = 0) =>
    topic.produce(buildBatch({ records: [{ key, value, timestampMs: Date.now() }] }), { partition });
  // Together they take several writes to the socket.
  const values = Array.from({ length: KEYS }, (_, index) => `${index}`.padEnd(2000));
  for (const [index, value] of values.entries()) for (const each of ['old', value]) await write(`${index}`, each);
  for (const value of ['old', null]) await write('deleted', value);
  const [tailOffset, endOffset] = [2 * KEYS, 2 * KEYS + 2];
  const shapeOf = (records: Buffer) =>
    splitBatches(records).map((batch) => [recordCountOf(batch), nextOffsetOf(batch)]);

  await eventually(async () => expect(shapeOf((await topic.fetch(tailOffset)).records)).toEqual([[0, endOffset]]));
  const { records } = await topic.fetch(0, PARKED);
  expect(shapeOf(records)).toEqual([...values.map((_, index) => [1, 2 * index + 2]), [0, endOffset]]);
  expect(recordsOf(records).map(({ value }) => value)).toEqual(values);

  // Version 3 has no batches, and so nothing to step over.
  for (const [version, bytes] of [
    [3, 0],
    [10, 61],
    [Fetch.maxVersion, 61],
  ]) {
    const startMs = performance.now();
    expect((await topic.fetch(tailOffset, { version, minBytes: 1, maxWaitMs: 200 })).records).toHaveLength(bytes);
    expect(performance.now() - startMs).toBeGreaterThan(200);
  }

  // The empty batch neither holds up another partition, nor takes the place of the one batch that may exceed a limit.
  await write('other', 'x'.repeat(500), 1);
  const both = topic.fetchRequest([{ fetchOffset: tailOffset }, { partition: 1, partitionMaxBytes: 100 }], PARKED);
  const { partitions } = only((await ask(topic.port(), Fetch, both)).responses);
  expect(partitions.map((each) => shapeOf(each.records as Buffer))).toEqual([[[0, endOffset]], [[1, 1]]]);

  const parked = topic.fetch(tailOffset, PARKED);
  await topic.fetch(tailOffset, { minBytes: 1, maxWaitMs: 50 });
  await write('new', 'value');
  expect(shapeOf((await parked).records)).toEqual([[1, endOffset + 1]]);
});
