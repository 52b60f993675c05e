import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { AlterPartitionReassignments } from '../../../broker/protocol/messages/alter-partition-reassignments.ts';
import { DeleteRecords } from '../../../broker/protocol/messages/delete-records.ts';
import { DeleteTopics } from '../../../broker/protocol/messages/delete-topics.ts';
import { ElectLeaders } from '../../../broker/protocol/messages/elect-leaders.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { InitProducerId } from '../../../broker/protocol/messages/init-producer-id.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { batchOf, recordsOf } from '../../support/batches.ts';
import { DevCluster } from '../../support/dev-cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { ask, WireClient } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';

/** Longer than a test may take, so only a wake-up ends the wait. */
const PARKED = { minBytes: 1, maxWaitMs: 600_000 };

let cluster: DevCluster;

beforeAll(async () => {
  const settings = {
    'replica.selector.class': 'org.apache.kafka.common.replica.RackAwareReplicaSelector',
    // A broker that a test freezes stays in sync.
    'broker.session.timeout.ms': 60_000,
  };
  cluster = await DevCluster.start({ settings });
});

afterAll(() => cluster?.stop());

const create = (name: string, config = {}, replicas = [[0, 1, 2]]) =>
  WireTopic.create(cluster.ports, name, { replicas, config });
const valuesOf = ({ records }: { records: Buffer }) => recordsOf(records).map(({ value }) => value);

/** Makes broker 1 the leader, and waits until brokers 0 and 1 know. */
async function moveLeader(topic: WireTopic): Promise<void> {
  await ask(topic.port(), AlterPartitionReassignments, {
    topics: [{ name: topic.name, partitions: [{ replicas: [1, 0, 2] }] }],
  });
  await ask(topic.port(), ElectLeaders, { topicPartitions: [{ topic: topic.name, partitions: [0] }] });
  await eventually(async () => (await topic.endOffset({ broker: 1 })) >= 0);
}

async function whileFrozen(id: number, action: () => Promise<void>): Promise<void> {
  process.kill(cluster.pid(id), 'SIGSTOP');
  try {
    await action();
  } finally {
    process.kill(cluster.pid(id), 'SIGCONT');
  }
}

describe('acks', () => {
  test('0 gets no answer, and closes the connection on an error', async () => {
    const topic = await create('acks-0');
    const client = await WireClient.connect(topic.port());
    client.sendOneWay(Produce, topic.produceRequest(batchOf(['quiet']), { acks: 0 }));
    await client.send(Metadata, {});
    expect(valuesOf(await topic.fetch(0, PARKED))).toEqual(['quiet']);
    client.sendOneWay(Produce, topic.produceRequest(batchOf(['lost']), { acks: 0, partition: 9 }));
    await client.closed;
  });

  test('1 needs the leader alone; all, consumers and DeleteRecords wait for a frozen follower', async () => {
    const topic = await create('acks');
    await topic.produce(batchOf(['shared']));
    const deletion = { topics: [{ name: topic.name, partitions: [{ offset: 1 }] }] };
    const deleteRecords = async (timeoutMs: number) =>
      only(only((await ask(topic.port(), DeleteRecords, { ...deletion, timeoutMs })).topics).partitions);
    await whileFrozen(2, async () => {
      expect(await topic.produce(batchOf(['one']), { acks: 1 })).toMatchObject({ errorCode: 0, baseOffset: 1 });
      expect((await topic.produce(batchOf(['all']), { timeoutMs: 100 })).errorCode).toBe(ErrorCode.REQUEST_TIMED_OUT);
      expect(valuesOf(await topic.fetch(0))).toEqual(['shared']);
      expect(await topic.fetch(2)).toMatchObject({ errorCode: 0, highWatermark: 1, records: Buffer.alloc(0) });
      expect((await deleteRecords(100)).errorCode).toBe(ErrorCode.REQUEST_TIMED_OUT);
    });
    expect(await topic.produce(batchOf(['thawed']))).toMatchObject({ errorCode: 0, baseOffset: 3 });
    expect(await deleteRecords(30_000)).toMatchObject({ errorCode: 0, lowWatermark: 1 });
    expect((await topic.fetch(0, { broker: 2 })).errorCode).toBe(ErrorCode.OFFSET_OUT_OF_RANGE);
    expect(valuesOf(await topic.fetch(1))).toEqual(['one', 'all', 'thawed']);
  });
});

test('producer ids are unique over the brokers, and a retry is recognised by a new leader', async () => {
  const given = await Promise.all(
    [...cluster.ports, ...cluster.ports].map((port) => ask(port, InitProducerId, { transactionalId: null })),
  );
  expect(new Set(given.map(({ producerId }) => producerId).filter((id) => id >= 0)).size).toBe(6);
  const topic = await create('idempotent');
  const write = (baseSequence: number, broker: number) =>
    topic.produce(batchOf([`sequence ${baseSequence}`], { producerId: given[0]?.producerId, baseSequence }), {
      broker,
    });
  for (const sequence of [0, 1, 1])
    expect(await write(sequence, 0)).toMatchObject({ errorCode: 0, baseOffset: sequence });
  await moveLeader(topic);
  expect((await write(3, 1)).errorCode).toBe(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
  for (const sequence of [0, 1, 2])
    expect(await write(sequence, 1)).toMatchObject({ errorCode: 0, baseOffset: sequence });
  expect(valuesOf(await topic.fetch(0, { broker: 1 }))).toEqual(['sequence 0', 'sequence 1', 'sequence 2']);
});

test('a former leader names its successor, also to a fetch that it had parked', async () => {
  const topic = await create('hints');
  const parked = ask(topic.port(), Fetch, topic.fetchRequest([{ currentLeaderEpoch: 0 }], PARKED));
  await moveLeader(topic);
  const currentLeader = { leaderId: 1, leaderEpoch: 1 };
  const nodeEndpoints = [{ nodeId: 1, host: '127.0.0.1', port: cluster.ports[1] }];
  expect(await parked).toMatchObject({
    nodeEndpoints,
    responses: [{ partitions: [{ errorCode: ErrorCode.FENCED_LEADER_EPOCH, currentLeader }] }],
  });
  expect(await ask(topic.port(), Produce, topic.produceRequest(batchOf(['a'])))).toMatchObject({
    nodeEndpoints,
    responses: [{ partitionResponses: [{ errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER, currentLeader }] }],
  });
});

describe('a parked fetch', () => {
  test('ends once its partitions together hold min bytes', async () => {
    const topic = await create('parked', {}, [
      [0, 1, 2],
      [0, 2, 1],
    ]);
    const batch = batchOf(['x'.repeat(100)]);
    const parked = ask(
      topic.port(),
      Fetch,
      topic.fetchRequest([{}, { partition: 1 }], { ...PARKED, minBytes: 3 * batch.length }),
    );
    for (const partition of [0, 1, 0]) await topic.produce(batch, { partition });
    expect(only((await parked).responses).partitions.map(({ records }) => records?.length)).toEqual([
      2 * batch.length,
      batch.length,
    ]);
  });

  test('ends when its topic is deleted', async () => {
    const topic = await create('deleted');
    const parked = topic.fetch(0, PARKED);
    await ask(topic.port(), DeleteTopics, { topics: [{ topicId: topic.id }], timeoutMs: 30_000 });
    expect((await parked).errorCode).toBe(ErrorCode.UNKNOWN_TOPIC_ID);
  });
});

test('a session reports only news, and lets no partition starve the others', async () => {
  const topic = await create('session', {}, [[0], [0], [0]]);
  const client = await WireClient.connect(topic.port());
  const opened = await client.send(
    Fetch,
    topic.fetchRequest(
      [0, 1, 2].map((partition) => ({ partition })),
      { sessionEpoch: 0 },
    ),
  );
  expect(only(opened.responses).partitions).toHaveLength(3);
  const { sessionId } = opened;
  expect(await client.send(Fetch, { sessionId, sessionEpoch: 1 })).toMatchObject({
    errorCode: 0,
    sessionId,
    responses: [],
  });
  for (const partition of [0, 2]) await topic.produce(batchOf([`in ${partition}`]), { partition });
  const served: unknown[] = [];
  for (const sessionEpoch of [2, 3, 4]) {
    const { responses } = await client.send(Fetch, { sessionId, sessionEpoch, maxBytes: 1 });
    served.push(...only(responses).partitions.flatMap(({ records }) => valuesOf({ records: records as Buffer })));
  }
  expect(served).toEqual(['in 0', 'in 2', 'in 0']);
  expect((await client.send(Fetch, { sessionId, sessionEpoch: 4 })).errorCode).toBe(
    ErrorCode.INVALID_FETCH_SESSION_EPOCH,
  );
  await client.send(Fetch, { sessionId, sessionEpoch: -1 });
  expect((await client.send(Fetch, { sessionId, sessionEpoch: 5 })).errorCode).toBe(
    ErrorCode.FETCH_SESSION_ID_NOT_FOUND,
  );
  client.close();
});

test('a consumer is sent to the follower in its zone only while that is in sync', async () => {
  const topic = await create('zones', { 'min.insync.replicas': 3 });
  await topic.produce(batchOf(['first']));
  await cluster.kill(2, 'SIGTERM');
  await eventually(async () => (await cluster.metric('tidemark_under_min_isr_partitions', [0])) > 0);
  expect((await topic.produce(batchOf(['refused']))).errorCode).toBe(ErrorCode.NOT_ENOUGH_REPLICAS);

  await cluster.restart(2, ['--set', 'broker.rack=east']);
  await cluster.untilHealthy();
  expect(await topic.fetch(0, { rackId: 'east', ...PARKED })).toMatchObject({
    preferredReadReplica: 2,
    records: Buffer.alloc(0),
  });
  expect(valuesOf(await topic.fetch(0, { rackId: 'west' }))).toEqual(['first']);
  const parked = topic.fetch(1, { broker: 2, rackId: 'east', ...PARKED });
  await topic.produce(batchOf(['second']));
  expect(valuesOf(await parked)).toEqual(['second']);
  expect((await topic.fetch(0, { broker: 2, version: 10 })).errorCode).toBe(ErrorCode.NOT_LEADER_OR_FOLLOWER);

  await cluster.kill(2, 'SIGTERM');
  await eventually(async () => expect(valuesOf(await topic.fetch(0, { rackId: 'east' }))).toEqual(['first', 'second']));
});
