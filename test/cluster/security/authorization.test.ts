import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ApiVersions } from '../../../broker/protocol/messages/api-versions.ts';
import { DescribeTopicPartitions } from '../../../broker/protocol/messages/describe-topic-partitions.ts';
import { Fetch } from '../../../broker/protocol/messages/fetch.ts';
import { ListGroups } from '../../../broker/protocol/messages/list-groups.ts';
import { Metadata } from '../../../broker/protocol/messages/metadata.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { Produce } from '../../../broker/protocol/messages/produce.ts';
import { batchOf } from '../../support/batches.ts';
import { DEFINITIONS, versionsOf } from '../../support/definitions.ts';
import { eventually } from '../../support/eventually.ts';
import { ask } from '../../support/wire-client.ts';
import { only, WireTopic } from '../../support/wire-topic.ts';
import { DENIALS, errorsIn, GUARDED, TOPIC, TRIALS, UNGUARDED } from './guarded-apis.ts';
import { aclOf, connectAs, createAcls, PASSWORD } from './logins.ts';
import { SecuredBroker } from './secured-broker.ts';
import { setStage } from './stage.ts';

let broker: SecuredBroker;
let topic: WireTopic;

beforeAll(async () => {
  broker = await SecuredBroker.start();
  topic = await setStage(broker.ports.PLAINTEXT, broker.ports.SASL_PLAINTEXT);
});

afterAll(() => broker?.stop());

async function as(name: string) {
  const client = await connectAs(broker.ports.SASL_PLAINTEXT, name);
  onTestFinished(() => client.close());
  return client;
}

const namesIn = (topics: readonly { name: string | null }[]) => topics.map(({ name }) => name);
const allOffsets = { groups: [{ groupId: 'g', topics: null }] };

test('every advertised API refuses a user with no rights, in every version, and changes nothing', async () => {
  const nobody = await as('nobody');
  const { apiKeys } = await nobody.send(ApiVersions, {}, 0);
  const advertised = apiKeys.map(({ apiKey }) => DEFINITIONS.find(({ key }) => key === apiKey)?.name);
  expect(new Set([...GUARDED.map(({ api }) => api.name), ...UNGUARDED])).toEqual(new Set(advertised));

  const state = async () => ({
    metadata: broker.storedMetadata,
    log: await topic.fetch(0),
    groups: await ask(broker.ports.PLAINTEXT, ListGroups, {}),
    offsets: await ask(broker.ports.PLAINTEXT, OffsetFetch, allOffsets),
  });
  const before = await state();
  for (const { label, api, denial, request, firstVersion, lastVersion } of GUARDED) {
    for (const version of versionsOf(api, firstVersion).filter((each) => each <= lastVersion)) {
      const response = await nobody.send(api, request(topic, version), version);
      // These versions have no field for the error, and list nothing.
      if (api.name === 'DescribeLogDirs' && version < 3) expect(response.results).toEqual([]);
      else expect(errorsIn(response), `${label} v${version}`).toEqual([denial]);
    }
  }
  expect(await state()).toEqual(before);
  await eventually(() => /"principal":"User:nobody".*"operation":"Write".*access denied/.test(broker.output));
});

test('a user with no rights cannot tell whether a topic exists', async () => {
  const nobody = await as('nobody');
  const [present, absent] = ['hidden', 'absent'].map((name) => new WireTopic([], name, topic.id)) as [
    WireTopic,
    WireTopic,
  ];
  for (const { label, api, request, firstVersion } of GUARDED) {
    const answer = async (about: WireTopic) =>
      JSON.stringify(await nobody.send(api, request(about, firstVersion), firstVersion)).replaceAll(about.name, '');
    expect(await answer(absent), label).toEqual(await answer(present));
  }
});

test('lists show only what the user may describe', async () => {
  const [reader, nobody] = [await as('reader'), await as('nobody')];
  for (const [client, topics, groups] of [
    [reader, ['t'], ['g']],
    [nobody, [], []],
  ] as const) {
    expect(namesIn((await client.send(Metadata, { topics: null })).topics)).toEqual(topics);
    expect(namesIn((await client.send(Metadata, { topics: [] }, 0)).topics)).toEqual(topics);
    const page = await client.send(DescribeTopicPartitions, { responsePartitionLimit: 1 });
    expect([namesIn(page.topics), page.nextCursor]).toEqual([topics, null]);
    expect((await client.send(ListGroups, {})).groups.map(({ groupId }) => groupId)).toEqual(groups);
  }
  expect(namesIn((await reader.send(Metadata, { topics: [{ name: 'hidden' }] }, 0)).topics)).toEqual(['hidden']);
  expect(namesIn(only((await reader.send(OffsetFetch, allOffsets, 9)).groups).topics)).toEqual(['t']);
  const topics = [{ name: 'hidden', partitionIndexes: [0, 0] }];
  const blank = { committedOffset: -1, errorCode: TOPIC };
  expect(only((await reader.send(OffsetFetch, { groupId: 'g', topics }, 7)).topics).partitions).toMatchObject([
    blank,
    blank,
  ]);
});

test('one request writes to the topics that are allowed, and not to the others', async () => {
  const [open, closed] = [
    await WireTopic.create([broker.ports.PLAINTEXT], 'w-open'),
    await WireTopic.create([broker.ports.PLAINTEXT], 'w-closed'),
  ];
  await broker.access.putUser('writer', { password: PASSWORD });
  await createAcls(broker.ports.PLAINTEXT, [aclOf('writer', 'Write Topic w-*'), aclOf('*', 'Deny All Topic w-closed')]);
  const writer = await as('writer');
  const topicData = [open, closed].flatMap((each) => each.produceRequest(batchOf(['v'])).topicData ?? []);
  const { responses } = await writer.send(Produce, { acks: -1, timeoutMs: 9000, topicData }, 12);
  expect(responses.map((each) => [each.name, errorsIn(each)])).toEqual([
    ['w-open', []],
    ['w-closed', [TOPIC]],
  ]);
  writer.sendOneWay(Produce, { acks: 0, topicData });
  await writer.closed;
  await eventually(async () => (await open.endOffset()) === 2);
  expect(await closed.endOffset()).toBe(0);
});

test('a right that is withdrawn holds neither for a parked fetch nor for a session', async () => {
  const feed = await WireTopic.create([broker.ports.PLAINTEXT], 'feed');
  const acls = [{ resourceType: 'Topic', resourceName: 'feed', operation: 'Read' } as const];
  await broker.access.putUser('follower', { password: PASSWORD, acls });
  const client = await as('follower');
  const { sessionId } = await client.send(Fetch, feed.fetchRequest([{}], { sessionEpoch: 0 }));
  const parked = client.send(Fetch, { sessionId, sessionEpoch: 1, minBytes: 1, maxWaitMs: 60_000 });
  await broker.access.putUser('follower', { acls: [] });
  await feed.produce(batchOf(['secret']));
  for (const response of [await parked, await client.send(Fetch, { sessionId, sessionEpoch: 2 })]) {
    expect(only(only(response.responses).partitions)).toMatchObject({ errorCode: TOPIC, records: Buffer.alloc(0) });
  }
});

test('each API needs the rights that Kafka asks for, and no more', async () => {
  for (const { call, user, lacks } of TRIALS) {
    const client = await as(user);
    const errors = errorsIn(await client.send(call.api, call.request(topic, call.lastVersion), call.lastVersion));
    const isDenied = errors.some((code) => DENIALS.includes(code));
    expect(isDenied, `${call.label}, lacking ${lacks ?? 'nothing'}: ${errors}`).toBe(lacks !== undefined);
  }
});
