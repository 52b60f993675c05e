import { DeleteRecords } from '../../../broker/protocol/messages/delete-records.ts';
import { DescribeProducers } from '../../../broker/protocol/messages/describe-producers.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { OffsetForLeaderEpoch } from '../../../broker/protocol/messages/offset-for-leader-epoch.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { BatchField, codecIdOf } from '../../../broker/protocol/records/batch-header.ts';
import { COMPRESSIONS } from '../../../broker/protocol/records/compression.ts';
import { BAD_BATCHES, tampered } from '../../support/bad-batches.ts';
import { batchOf, recordsOf, splitBatches } from '../../support/batches.ts';
import { versionsOf } from '../../support/definitions.ts';
import { ask } from '../../support/wire-client.ts';
import type { WireTopic } from '../../support/wire-topic.ts';
import type { Scenario, Side } from './scenario.ts';

const KEEP = { 'retention.ms': -1 };

/** Three batches of three records, with these timestamps. */
async function filledTopic(side: Side, name: string, partitions = 1): Promise<WireTopic> {
  const topic = await side.topic(name, KEEP, partitions);
  for (const times of [
    [1000, 3000, 2000],
    [4000, 9000, 9000],
    [5000, 6000, 7000],
  ]) {
    await topic.produce(buildBatch({ records: times.map((timestampMs) => ({ value: 'x'.repeat(20), timestampMs })) }));
  }
  return topic;
}

function listOffsets(side: Side, label: string, name: string, query: object, version?: number): Promise<void> {
  const request = { replicaId: -1, timeoutMs: 10_000, topics: [{ name, partitions: [query] }] };
  return side.ask(label, ListOffsets, request, version);
}

export const DATA_SCENARIOS: Record<string, Scenario> = {
  async produce(side) {
    const topic = await side.topic('produce', KEEP);
    const batch = batchOf(['a', 'b'], { timestampMs: 1000 });
    for (const version of versionsOf(Produce, 3)) {
      await side.ask(`v${version}`, Produce, topic.produceRequest(batch), version);
      await side.ask(`v${version}, no topic`, Produce, side.missingTopic.produceRequest(batch), version);
      await side.ask(`v${version}, no partition`, Produce, topic.produceRequest(batch, { partition: 1 }), version);
    }
    for (const compression of COMPRESSIONS) {
      for (const version of [6, 7]) {
        await side.note(`${compression} in v${version}`, topic.produce(batchOf(['c'], { compression }), { version }));
      }
    }
    for (const acks of [1, 2, -2]) await side.note(`acks ${acks}`, topic.produce(batch, { acks }));
    await side.note('acks 0 to no partition', topic.produce(batch, { acks: 0, partition: 1 }));
    await side.note('partition -1', topic.produce(batch, { partition: -1 }));
    await side.ask('nothing', Produce, { acks: 1 });
    const understated = tampered((each) => each.writeBigInt64BE(5n, BatchField.maxTimestamp));
    await side.note('a wrong greatest timestamp', topic.produce(understated));
    await side.note('a leader epoch', topic.produce(tampered((each) => each.writeInt32BE(9, BatchField.leaderEpoch))));
    await side.note(
      'the append time flag',
      topic.produce(tampered((each) => each.writeInt16BE(8, BatchField.attributes))),
    );
    await side.note('the stored bytes', topic.fetch(0));
  },

  async 'bad batches'(side) {
    const topic = await side.topic('bad-batches', KEEP);
    for (const [name, [records]] of Object.entries(BAD_BATCHES)) {
      // Kafka never answers null records.
      if (records !== null) await side.note(name, topic.produce(records));
    }
    await side.note('the end offset', topic.endOffset());
  },

  async 'topic settings'(side) {
    const stamped = await side.topic('append-time', { 'message.timestamp.type': 'LogAppendTime' });
    await side.note('append time', stamped.produce(batchOf(['a'], { timestampMs: 2 ** 45 })));
    await side.note(
      'the append time flag',
      stamped.produce(tampered((each) => each.writeInt16BE(8, BatchField.attributes))),
    );
    const capped = await side.topic('capped', { 'max.decompressed.message.bytes': 100 });
    for (const compression of ['none', 'lz4'] as const) {
      for (const size of [50, 92, 93, 94, 95, 200])
        await side.note(
          `${size} bytes in ${compression}, capped`,
          (await capped.produce(batchOf(['a'.repeat(size)], { compression }))).errorCode,
        );
    }
    const compacted = await side.topic('compacted', { 'cleanup.policy': 'compact' });
    await side.note('no key', compacted.produce(buildBatch({ records: [{ key: 'a', value: null }, { value: 'b' }] })));
    const trimming = { topics: [{ name: compacted.name, partitions: [{ offset: 0 }] }], timeoutMs: 10_000 };
    await side.ask('deleting compacted records', DeleteRecords, trimming);
    const recent = await side.topic('recent', { 'message.timestamp.before.max.ms': 1000 });
    const times = [-1, 5, -1, 6].map((timestampMs) => ({ value: 'a', timestampMs }));
    await side.note('too old', recent.produce(buildBatch({ records: times })));
    await side.note('no timestamp', recent.produce(batchOf(['a'])));
    for (const target of ['uncompressed', 'gzip', 'snappy', 'lz4', 'zstd']) {
      const topic = await side.topic(`to-${target}`, {
        ...KEEP,
        'compression.type': target,
        'max.message.bytes': 2000,
      });
      for (const compression of COMPRESSIONS) await topic.produce(batchOf(['a', 'b'], { compression, timestampMs: 7 }));
      const { records } = await topic.fetch(0);
      await side.note(`stored as ${target}`, [
        splitBatches(records).map((batch) => codecIdOf(batch)),
        recordsOf(records),
      ]);
      await side.note(`${target} in Fetch v9`, (await topic.fetch(0, { version: 9 })).errorCode);
      await side.note(`large once ${target}`, topic.produce(batchOf(['a'.repeat(5000)], { compression: 'gzip' })));
    }
  },

  async idempotence(side) {
    const topic = await side.topic('idempotence', KEEP, 2);
    const write = (label: string, producerId: number, producerEpoch: number, baseSequence: number, values = ['a']) =>
      side.note(label, topic.produce(batchOf(values, { producerId, producerEpoch, baseSequence, timestampMs: 1000 })));
    await write('unknown producer, sequence 5, empty log', 1, 0, 5);
    await write('unknown producer, epoch 2, sequence 5, empty log', 1, 2, 5);
    await write('first', 2, 0, 0);
    await write('unknown producer, sequence 5, filled log', 3, 0, 5);
    await write('retry', 2, 0, 0);
    await write('retry with another count', 2, 0, 0, ['a', 'b']);
    await write('gap', 2, 0, 2);
    for (let sequence = 1; sequence <= 5; sequence++) await write(`sequence ${sequence}`, 2, 0, sequence);
    await write('oldest remembered retry', 2, 0, 1);
    await write('forgotten retry', 2, 0, 0);
    await write('new epoch, sequence 6', 2, 1, 6);
    await write('new epoch', 2, 1, 0);
    await write('old epoch', 2, 0, 6);
    await write('last sequence', 4, 0, 2 ** 31 - 1);
    await write('wrapped sequence', 4, 0, 0);
    await write('negative epoch', 5, -1, 0);
    const topics = [
      { name: topic.name, partitionIndexes: [0, 1, 2] },
      { name: 'missing', partitionIndexes: [0] },
      { name: 'not legal', partitionIndexes: [0] },
    ];
    await side.ask('producers', DescribeProducers, { topics });
    const all = [{ name: topic.name, partitions: [{ partitionIndex: 0, offset: -1 }] }];
    await side.ask('emptied', DeleteRecords, { topics: all, timeoutMs: 10_000 });
    await write('unknown producer, sequence 5, emptied log', 6, 0, 5);
    await write('known producer, emptied log', 2, 1, 1);
  },

  async 'producer ids'(side) {
    for (const version of versionsOf(InitProducerId)) {
      let response = await ask(side.port, InitProducerId, { transactionalId: null }, version);
      for (let tries = 0; response.errorCode === 14 && tries < 1000; tries++) {
        response = await ask(side.port, InitProducerId, { transactionalId: null }, version);
      }
      await side.note(`v${version}`, { ...response, producerId: response.producerId >= 0 });
    }
    await side.ask('empty transactional id', InitProducerId, { transactionalId: '' });
    await side.ask('id without epoch', InitProducerId, { transactionalId: null, producerId: 3 });
  },

  async fetch(side) {
    const topic = await filledTopic(side, 'fetch', 2);
    for (const version of versionsOf(Fetch, 4)) {
      await side.ask(`v${version}`, Fetch, topic.fetchRequest([{ fetchOffset: 4 }]), version);
      await side.ask(`v${version}, no topic`, Fetch, side.missingTopic.fetchRequest([{}]), version);
      await side.ask(`v${version}, out of range`, Fetch, topic.fetchRequest([{ fetchOffset: 10 }]), version);
    }
    const cases = {
      'at the end': [9, {}],
      'offset -1': [-1, {}],
      'no partition': [0, { partition: 2 }],
      'empty partition': [0, { partition: 1 }],
      'a later epoch': [0, { currentLeaderEpoch: 1 }],
      'the current epoch': [0, { currentLeaderEpoch: 0 }],
      'read committed': [0, { isolationLevel: 1 }],
      'read committed at the end': [9, { isolationLevel: 1 }],
      'one byte for the partition': [0, { partitionMaxBytes: 1 }],
      'no bytes for the partition': [0, { partitionMaxBytes: 0 }],
      'one byte in all': [0, { maxBytes: 1 }],
      'a wait that ends': [9, { minBytes: 1, maxWaitMs: 20 }],
      'the last epoch, diverged': [12, { lastFetchedEpoch: 0 }],
      'the last epoch, in step': [9, { lastFetchedEpoch: 0 }],
      'a last epoch yet to come': [3, { lastFetchedEpoch: 4 }],
      'as a debugger': [6, { replicaState: { replicaId: -2 } }],
      'from a rack': [6, { rackId: 'a' }],
    } as const;
    for (const [label, [offset, options]] of Object.entries(cases))
      await side.note(label, topic.fetch(offset, options));
    await side.note(
      'bytes with room for one batch and a half',
      (await topic.fetch(0, { partitionMaxBytes: 220 })).records.length,
    );
    await side.ask('nothing', Fetch, {});
    await side.ask('a partition twice', Fetch, topic.fetchRequest([{ fetchOffset: 0 }, { fetchOffset: 6 }]));
  },

  async 'fetch sessions'(side) {
    const topic = await filledTopic(side, 'sessions', 2);
    const opened = await ask(
      side.port,
      Fetch,
      topic.fetchRequest([{ fetchOffset: 9 }, { partition: 1 }], { sessionEpoch: 0 }),
    );
    await side.note('opened', opened);
    const { sessionId } = opened;
    await side.ask('no news', Fetch, { sessionId, sessionEpoch: 1 });
    await topic.produce(batchOf(['a']), { partition: 1 });
    await side.ask('news', Fetch, { sessionId, sessionEpoch: 2 });
    await side.ask('a repeated epoch', Fetch, { sessionId, sessionEpoch: 2 });
    await side.ask(
      'moved on',
      Fetch,
      topic.fetchRequest([{ partition: 1, fetchOffset: 1 }], { sessionId, sessionEpoch: 3 }),
    );
    await side.ask('by name', Fetch, { sessionId, sessionEpoch: 4 }, 12);
    const forgottenTopicsData = [{ topicId: topic.id, partitions: [0, 1] }];
    await side.ask('all forgotten', Fetch, { sessionId, sessionEpoch: 4, forgottenTopicsData });
    await side.ask('gone', Fetch, { sessionId, sessionEpoch: 5 });
  },

  async offsets(side) {
    const { name } = await filledTopic(side, 'offsets', 2);
    for (const version of versionsOf(ListOffsets, 1)) {
      for (const timestamp of [-1, -2, -3, -4, -5, -6, -7, 2500]) {
        await listOffsets(side, `v${version}, time ${timestamp}`, name, { timestamp }, version);
      }
    }
    for (const timestamp of [0, 1000, 2000, 5000, 9000, 9001])
      await listOffsets(side, `time ${timestamp}`, name, { timestamp });
    for (const timestamp of [-1, -2, -3, 0])
      await listOffsets(side, `empty, time ${timestamp}`, name, { partitionIndex: 1, timestamp });
    await listOffsets(side, 'no topic', 'missing', { timestamp: -1 });
    await listOffsets(side, 'no partition', name, { partitionIndex: 2, timestamp: -1 });
    await listOffsets(side, 'a later epoch', name, { currentLeaderEpoch: 1, timestamp: -1 });
    const twice = [{ name, partitions: [{ timestamp: -1 }, { timestamp: -2 }] }];
    await side.ask('a partition twice', ListOffsets, { replicaId: -1, topics: twice });

    const queries = [
      { leaderEpoch: 0 },
      { leaderEpoch: 1 },
      { leaderEpoch: -1 },
      { partition: 1 },
      { partition: 2 },
      { currentLeaderEpoch: 1 },
    ];
    for (const query of queries) {
      const topics = [name, 'missing'].map((topic) => ({ topic, partitions: [query] }));
      await side.ask(`end of epoch ${JSON.stringify(query)}`, OffsetForLeaderEpoch, { topics });
    }
  },

  async 'deleting records'(side) {
    const topic = await filledTopic(side, 'deleting');
    const remove = (label: string, offset: number, name = topic.name, partitionIndex = 0, version?: number) =>
      side.ask(
        label,
        DeleteRecords,
        { topics: [{ name, partitions: [{ partitionIndex, offset }] }], timeoutMs: 10_000 },
        version,
      );
    for (const version of versionsOf(DeleteRecords)) await remove(`v${version}`, version + 2, topic.name, 0, version);
    for (const offset of [1, 10, -2]) await remove(`before ${offset}`, offset);
    await remove('no topic', 1, 'missing');
    await remove('no partition', 1, topic.name, 1);
    for (const offset of [3, 4]) await side.note(`fetch at ${offset}`, topic.fetch(offset));
    for (const timestamp of [-2, -3, 0]) await listOffsets(side, `time ${timestamp}`, topic.name, { timestamp });
    await remove('all', -1);
    for (const timestamp of [-1, -2, -3, 0])
      await listOffsets(side, `emptied, time ${timestamp}`, topic.name, { timestamp });
    await side.note('a later write', topic.produce(batchOf(['a'])));
  },
};
