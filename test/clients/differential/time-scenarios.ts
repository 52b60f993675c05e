import { DeleteRecords } from '../../../broker/protocol/messages/delete-records.ts';
import { ListOffsets } from '../../../broker/protocol/messages/list-offsets.ts';
import { buildBatch } from '../../../broker/protocol/records/batch-builder.ts';
import { BatchField, maxTimestampOf, updateCrc } from '../../../broker/protocol/records/batch-header.ts';
import { COMPRESSIONS, type Compression } from '../../../broker/protocol/records/compression.ts';
import { recordsOf, splitBatches } from '../../support/batches.ts';
import { ask } from '../../support/wire-client.ts';
import { only, type WireTopic } from '../../support/wire-topic.ts';
import type { Scenario, Side } from './scenario.ts';

const KEEP = { 'retention.ms': -1 };
const ANY_TIME = { ...KEEP, 'message.timestamp.after.max.ms': '9223372036854775807' };
const [EARLIEST, GREATEST] = [-2, -3];
const HOUR_MS = 3_600_000;

function batchAt(times: readonly number[], compression: Compression = 'none', value = 'v'): Buffer {
  return buildBatch({ records: times.map((timestampMs) => ({ key: 'k', value, timestampMs })), compression });
}

async function lookUp({ name }: WireTopic, side: Side, timestamp: number, isolationLevel = 0) {
  const topics = [{ name, partitions: [{ timestamp }] }];
  const response = await ask(side.port, ListOffsets, { replicaId: -1, isolationLevel, timeoutMs: 10_000, topics });
  return only(only(response.topics).partitions);
}

async function noteLookups(side: Side, topic: WireTopic, times: readonly number[], when = ''): Promise<void> {
  for (const time of [GREATEST, ...times])
    await side.note(`${topic.name}${when}, time ${time}`, lookUp(topic, side, time));
}

function deleteBefore(side: Side, { name }: WireTopic, offset: number): Promise<void> {
  const topics = [{ name, partitions: [{ offset }] }];
  return side.ask(`${name}, deleting before ${offset}`, DeleteRecords, { topics, timeoutMs: 10_000 });
}

/** The timestamps of each batch of a log. */
const LOGS: Record<string, number[][]> = {
  'no-times': [[-1, -1], [-1]],
  'some-times': [[-1, 5], [-1], [7, -1], [-1]],
  zero: [[-1], [0, 0], [0]],
  'before-1970': [[-5, -2], [-1000]],
  'around-1970': [[-5, 3], [-2], [1]],
  falling: [[9, 8], [7, 6], [5]],
  ties: [[1, 9, 9], [9], [2, 9]],
  far: [[1], [2 ** 53 - 1], [5]],
};

export const TIME_SCENARIOS: Record<string, Scenario> = {
  async 'lookups by time'(side) {
    for (const [name, batches] of Object.entries(LOGS)) {
      for (const compression of ['none', 'gzip'] as const) {
        const topic = await side.topic(`${name}-${compression}`, { ...ANY_TIME, 'index.interval.bytes': 0 });
        const codes = [];
        for (const times of batches) codes.push((await topic.produce(batchAt(times, compression))).errorCode);
        const { records } = await topic.fetch(0);
        await side.note(topic.name, {
          codes,
          times: recordsOf(records).map(({ timestampMs }) => timestampMs),
          greatest: splitBatches(records).map((batch) => maxTimestampOf(batch)),
        });
        await noteLookups(side, topic, [0, 1, 4, 6, 9, 10, 2 ** 53 - 1, 2 ** 63]);
      }
    }
  },

  async 'lookups across segments'(side) {
    const topic = await side.topic('segments', { ...KEEP, 'segment.bytes': 2 ** 20 });
    for (const time of [30, 5, 10, 50, 50, 20]) await topic.produce(batchAt([time, time], 'none', 'v'.repeat(300_000)));
    const times = [EARLIEST, 0, 10, 11, 30, 31, 50, 51];
    await noteLookups(side, topic, times);
    await deleteBefore(side, topic, 1);
    await noteLookups(side, topic, times, ' from 1');
    await deleteBefore(side, topic, 10);
    await noteLookups(side, topic, [EARLIEST, 0, 21], ' from 10');
  },

  async 'a lookup past a segment without timestamps'(side) {
    const topic = await side.topic('timeless-segment', { ...KEEP, 'segment.bytes': 2 ** 20 });
    for (const time of [-1, 50]) await topic.produce(batchAt([time], 'none', 'v'.repeat(600_000)));
    await side.note('time 50', lookUp(topic, side, 50));
  },

  async 'lookups after deleting records'(side) {
    for (const policy of ['delete', '', 'compact,delete']) {
      const topic = await side.topic(`trimmed-${policy.length}`, { ...KEEP, 'cleanup.policy': policy });
      await deleteBefore(side, topic, 0);
    }
    const topic = await side.topic('trimmed', { ...KEEP, 'cleanup.policy': '' });
    for (const times of [[90, 10, 40, 30], [20], [35]]) await topic.produce(batchAt(times, 'lz4'));
    for (const offset of [1, 3, 5]) {
      await deleteBefore(side, topic, offset);
      await noteLookups(side, topic, [EARLIEST, 0, 31, 41], ` from ${offset}`);
    }
  },

  async 'append times'(side) {
    const topic = await side.topic('appended', { ...KEEP, 'message.timestamp.type': 'LogAppendTime' });
    const appendedAtMs = [];
    for (const compression of COMPRESSIONS) {
      appendedAtMs.push((await topic.produce(batchAt([-1, 2 ** 50, 5], compression))).logAppendTimeMs);
    }
    const [firstMs, lastMs] = [appendedAtMs[0], Math.max(...appendedAtMs)];
    const times = recordsOf((await topic.fetch(0)).records).map(({ timestampMs }) => timestampMs);
    await side.note('stored as answered', times.join() === appendedAtMs.flatMap((ms) => [ms, ms, ms]).join());
    for (const [label, time] of Object.entries({ zero: 0, first: firstMs, later: lastMs + 1, claimed: 2 ** 50 })) {
      const { offset, timestamp } = await lookUp(topic, side, time);
      await side.note(label, { offset, isFirst: timestamp === firstMs });
    }
    const { offset, timestamp } = await lookUp(topic, side, GREATEST);
    await side.note('greatest', { inBatch: offset - 3 * appendedAtMs.indexOf(lastMs), isLast: timestamp === lastMs });
  },

  async 'bounds on timestamps'(side) {
    const topics = [
      await side.topic('default-bounds', KEEP),
      await side.topic('no-bounds', ANY_TIME),
      await side.topic('one-day', { ...KEEP, 'message.timestamp.before.max.ms': 24 * HOUR_MS }),
    ];
    const hours = (count: number) => BigInt(Date.now() + count * HOUR_MS);
    const times = {
      'in half an hour': hours(0.5),
      'in two hours': hours(2),
      'two days ago': hours(-48),
      none: -1n,
      '-2': -2n,
      '0': 0n,
      '-2^53': -(2n ** 53n),
      '-2^63': -(2n ** 63n),
      'in nanoseconds': 1_800_000_000_123_456_789n,
      '2^63 - 1': 2n ** 63n - 1n,
    };
    for (const topic of topics) {
      for (const [label, time] of Object.entries(times)) {
        const batch = batchAt([0]);
        for (const field of [BatchField.baseTimestamp, BatchField.maxTimestamp]) batch.writeBigInt64BE(time, field);
        updateCrc(batch);
        const { errorCode, recordErrors } = await topic.produce(batch);
        await side.note(`${topic.name}, ${label}`, `${errorCode} for ${recordErrors.length}`);
      }
    }
    const strict = await side.topic('keyed-and-recent', { 'cleanup.policy': 'compact' });
    const [keyless, late] = [{ value: 'v' }, { key: 'k', value: 'v', timestampMs: 2 ** 45 }];
    for (const compression of ['none', 'gzip'] as const) {
      for (const [label, records] of Object.entries({ 'key first': [keyless, late], 'time first': [late, keyless] })) {
        await side.note(`two faults in ${compression}, ${label}`, strict.produce(buildBatch({ records, compression })));
      }
    }
  },
};
