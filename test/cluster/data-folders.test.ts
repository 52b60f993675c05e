// Every release must open the data folders of all releases so far, and find all that is in them.
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ErrorCode } from '../../broker/protocol/error-codes.ts';
import { NEWEST_FORMAT } from '../../broker/protocol/formats.ts';
import { DescribeAcls } from '../../broker/protocol/messages/acls.ts';
import { DescribeClientQuotas } from '../../broker/protocol/messages/client-quotas.ts';
import { ConsumerGroupDescribe } from '../../broker/protocol/messages/consumer-group-describe.ts';
import { DescribeConfigs } from '../../broker/protocol/messages/describe-configs.ts';
import { DescribeGroups } from '../../broker/protocol/messages/describe-groups.ts';
import { DescribeProducers } from '../../broker/protocol/messages/describe-producers.ts';
import { DescribeTransactions } from '../../broker/protocol/messages/describe-transactions.ts';
import { EndTxn } from '../../broker/protocol/messages/end-txn.ts';
import { Fetch } from '../../broker/protocol/messages/fetch.ts';
import { InitProducerId } from '../../broker/protocol/messages/init-producer-id.ts';
import { ListOffsets } from '../../broker/protocol/messages/list-offsets.ts';
import { OffsetFetch } from '../../broker/protocol/messages/offset-fetch.ts';
import { OffsetForLeaderEpoch } from '../../broker/protocol/messages/offset-for-leader-epoch.ts';
import { Produce } from '../../broker/protocol/messages/produce.ts';
import { codecIdOf } from '../../broker/protocol/records/batch-header.ts';
import {
  DATA_FOLDERS,
  EVENTS_CONFIG,
  eventTimeMs,
  LONG_NAMES,
  startOn,
  USER,
  WRITTEN_AT_MS,
} from '../fixtures/data-folder.ts';
import { batchOf, committedRecords, type recordsOf, splitBatches } from '../support/batches.ts';
import { partitionsIn } from '../support/classic-consumer.ts';
import type { DevCluster } from '../support/dev-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { WireClient } from '../support/wire-client.ts';
import { only } from '../support/wire-topic.ts';
import { logIn } from './security/logins.ts';

/** The last versions that name topics. */
const BY_NAME = { fetch: 12, produce: 12, offsetFetch: 9 };
const FOLDERS = readdirSync(DATA_FOLDERS).flatMap((release) => [
  [`${release}/stopped`, 'as it is'],
  [`${release}/crashed`, 'as it is'],
  [`${release}/crashed`, 'upgraded'],
]);

function formatOf(folder: string): number {
  return Number(
    /tidemark\.format=(\d+)/.exec(readFileSync(join(folder, 'broker-0/logs/meta.properties'), 'utf8'))?.[1],
  );
}

describe.each(FOLDERS)('the data folder %s, %s', (name, state) => {
  let folder: string;
  let cluster: DevCluster | undefined;
  let client: WireClient;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'tidemark-fixture-'));
    cpSync(join(DATA_FOLDERS, name), folder, { recursive: true });
    const settings = { 'listener.security.protocol.map': 'CLIENT:SASL_PLAINTEXT' };
    cluster = await startOn(folder, WRITTEN_AT_MS + 300_000, settings);
    if (state === 'upgraded') {
      await cluster.admin().upgradeFormat(NEWEST_FORMAT);
      await eventually(() => formatOf(folder) === NEWEST_FORMAT);
      await cluster.down();
      await cluster.up();
    }
    client = await WireClient.connect(cluster.ports[0]);
    expect(await logIn(client, USER)).toMatchObject({ errorCode: 0 });
    await eventually(async () => (await transactionOf('open')).errorCode === 0);
    await eventually(async () => (await offsetsOf('classic')).length > 0);
  });

  afterAll(async () => {
    client?.close();
    await cluster?.stop();
    rmSync(folder, { recursive: true });
  });

  /** As a consumer with read_committed. A fetch ends with its segment. */
  async function read(topic: string, fetchOffset = 0) {
    const found = { records: [] as ReturnType<typeof recordsOf>, batches: [] as Buffer[] };
    for (;;) {
      const topics = [{ topic, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: 1 << 20 }] }];
      const response = await client.send(Fetch, { isolationLevel: 1, topics }, BY_NAME.fetch);
      const { errorCode, records, abortedTransactions, lastStableOffset } = only(only(response.responses).partitions);
      expect(errorCode).toBe(0);
      if (fetchOffset >= lastStableOffset) return found;
      const step = committedRecords(records as Buffer, abortedTransactions ?? []);
      found.records.push(...step.records.filter(({ offset }) => offset >= fetchOffset));
      found.batches.push(...splitBatches(records as Buffer));
      fetchOffset = step.nextOffset ?? fetchOffset;
    }
  }

  const valuesOf = async (topic: string) => (await read(topic)).records.map(({ value }) => value);

  async function offsetsOf(groupId: string) {
    const { topics } = only(
      (await client.send(OffsetFetch, { groups: [{ groupId, topics: null }] }, BY_NAME.offsetFetch)).groups,
    );
    return topics.flatMap(({ name, partitions }) =>
      partitions.map((each) => [name, each.committedOffset, each.metadata]),
    );
  }

  async function transactionOf(id: string) {
    return only((await client.send(DescribeTransactions, { transactionalIds: [id] })).transactionStates);
  }

  async function settingsOf(resourceType: number, resourceName: string) {
    const resources = [{ resourceType, resourceName, configurationKeys: null }];
    const { configs } = only((await client.send(DescribeConfigs, { resources })).results);
    return Object.fromEntries(configs.map(({ name, value }) => [name, value]));
  }

  test('has its settings, ACLs and quotas', async () => {
    expect(await settingsOf(2, 'events')).toMatchObject(EVENTS_CONFIG);
    expect(await settingsOf(2, 'payments')).toMatchObject({ 'retention.ms': '1000000000' });
    expect(await settingsOf(4, '0')).toMatchObject({ 'leader.replication.throttled.rate': '777' });

    const any = { resourceTypeFilter: 1, patternTypeFilter: 1, operation: 1, permissionType: 1 };
    const unnamed = { resourceNameFilter: null, principalFilter: null, hostFilter: null };
    const { resources } = await client.send(DescribeAcls, { ...any, ...unnamed });
    const acls = Object.fromEntries(
      resources.map(({ resourceName, acls, ...rest }) => [resourceName, { ...rest, ...only(acls) }]),
    );
    expect(Object.keys(acls).sort()).toEqual([...LONG_NAMES, 'billing-', 'events'].sort());
    const principal = 'User:app';
    expect(acls).toMatchObject({
      events: { resourceType: 2, patternType: 3, principal, host: '*', operation: 3, permissionType: 3 },
      'billing-': { resourceType: 3, patternType: 4, principal, host: '192.0.2.1', operation: 4, permissionType: 2 },
    });

    expect((await client.send(DescribeClientQuotas, { components: [] })).entries).toEqual([
      { entity: [{ entityType: 'user', entityName: 'app' }], values: [{ key: 'producer_byte_rate', value: 5e6 }] },
    ]);
  });

  test('has its records, with their codecs, times and leader epochs', async () => {
    const { records, batches } = await read('events', 1);
    const offsets = [1, 2, 3, 4, 5, 6, 7, 8, 9];
    expect(records).toMatchObject(
      offsets.map((offset) => ({ offset, value: `event ${offset}`, timestampMs: eventTimeMs(offset) })),
    );
    expect(batches.map((batch) => codecIdOf(batch))).toEqual([1, 2, 3, 4, 0, 1, 2, 3, 4]);

    const offsetAt = async (timestamp: number) => {
      const topics = [{ name: 'events', partitions: [{ partitionIndex: 0, timestamp }] }];
      return only(
        only((await client.send(ListOffsets, { replicaId: -1, topics, timeoutMs: 30_000 })).topics).partitions,
      ).offset;
    };
    expect([await offsetAt(-2), await offsetAt(eventTimeMs(4)), await offsetAt(-1)]).toEqual([1, 4, 10]);
    const topics = [{ topic: 'events', partitions: [{ partition: 0, leaderEpoch: records[0].leaderEpoch }] }];
    expect(only(only((await client.send(OffsetForLeaderEpoch, { topics })).topics).partitions).endOffset).toBe(5);
  });

  test('has its compacted topic', async () => {
    const { records } = await read('profiles');
    expect(records.map(({ offset, key, value }) => `${offset} ${key}=${value}`)).toEqual([
      '2 c=1',
      '3 a=2',
      '4 b=null',
      '5 d=1',
    ]);
  });

  test("knows its producer's batches again, and gives its id to no other", async () => {
    const described = await client.send(DescribeProducers, { topics: [{ name: 'events', partitionIndexes: [0] }] });
    const { producerId } = only(only(only(described.topics).partitions).activeProducers);
    const send = async (baseSequence: number) => {
      const records = batchOf(['again'], { producerId, producerEpoch: 0, baseSequence, timestampMs: WRITTEN_AT_MS });
      const topicData = [{ name: 'events', partitionData: [{ index: 0, records }] }];
      const { responses } = await client.send(Produce, { acks: -1, timeoutMs: 30_000, topicData }, BY_NAME.produce);
      return only(only(responses).partitionResponses);
    };
    expect(await send(8)).toMatchObject({ errorCode: 0, baseOffset: 8 });
    expect(await send(11)).toMatchObject({ errorCode: ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER });
    expect(await send(10)).toMatchObject({ errorCode: 0, baseOffset: 10 });
    const lastGiven = (await transactionOf('open')).producerId;
    await eventually(async () => (await client.send(InitProducerId, { transactionalId: null })).errorCode === 0);
    expect((await client.send(InitProducerId, { transactionalId: null })).producerId).toBeGreaterThan(lastGiven);
  });

  test('has the groups of both protocols, with their members and offsets', async () => {
    const classic = only((await client.send(DescribeGroups, { groups: ['classic'] })).groups);
    expect(classic).toMatchObject({
      groupState: 'Stable',
      protocolData: 'range',
      members: [{ groupInstanceId: 'instance-1' }],
    });
    expect(partitionsIn(classic.members[0].memberAssignment)).toEqual([0]);
    expect(await offsetsOf('classic')).toEqual([['events', 3, 'noted']]);

    const assignment = { topicPartitions: [{ topicName: 'events', partitions: [0] }] };
    expect(only((await client.send(ConsumerGroupDescribe, { groupIds: ['modern'] })).groups).members).toMatchObject([
      { memberId: 'member-1', subscribedTopicRegex: 'even.*', assignment, targetAssignment: assignment },
    ]);
    expect(await offsetsOf('modern')).toEqual([['events', 5, 'noted']]);
  });

  test('has its ended transactions, and the open one can commit', async () => {
    const ids = ['committed', 'aborted', 'aborted-later', 'open'];
    const states = await Promise.all(ids.map(transactionOf));
    expect(states.map((each) => each.transactionState)).toEqual([
      'CompleteCommit',
      'CompleteAbort',
      'CompleteAbort',
      'Ongoing',
    ]);
    expect(await valuesOf('payments')).toEqual(['committed']);
    const committed = [['events', 7, 'noted']];
    expect(await Promise.all(ids.map((id) => offsetsOf(`${id}-group`)))).toEqual([committed, [], [], []]);

    expect(await client.send(EndTxn, { ...states[3], committed: true })).toMatchObject({ errorCode: 0 });
    await eventually(async () => (await transactionOf('open')).transactionState === 'CompleteCommit');
    expect(await valuesOf('payments')).toEqual(['committed', 'open']);
    expect(await offsetsOf('open-group')).toEqual(committed);
  });

  test('keeps its format until it is upgraded', async () => {
    const format = state === 'upgraded' ? NEWEST_FORMAT : formatOf(join(DATA_FOLDERS, name));
    expect([(await cluster?.admin().cluster())?.format, formatOf(folder)]).toEqual([format, format]);
  });

  test('was read as it is: nothing was rebuilt, repaired or set aside', () => {
    expect(cluster?.output).not.toMatch(/rebuil|cannot read|cannot load|damaged|does not match|torn|failed|unused/);
  });
});
