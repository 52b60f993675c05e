import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { answerRequest } from '../../../broker/controller/decisions/answer-request.ts';
import { judgeProposal } from '../../../broker/controller/decisions/replica-reports.ts';
import { decodeLogEnd, encodeLogEnd } from '../../../broker/controller-api/session-messages.ts';
import { finish } from '../../../broker/host/scheduler.ts';
import { topicNamed } from '../../../broker/metadata/image.ts';
import { ErrorCode } from '../../../broker/protocol/error-codes.ts';
import { decodeSnapshot, encodeSnapshot } from '../../support/metadata-text.ts';
import { Dice } from '../../world/dice.ts';
import { CONFIG, Decisions } from './harness.ts';

describe('the ISR', () => {
  test('a leader that loses its only follower, a demoted one, still gets an answer', () => {
    const cluster = Decisions.withTopic();
    cluster.change('fence', 2);
    cluster.ask('changeLayout', { demoted: [1] });
    const { partitionEpoch } = cluster.state;
    const proposal = { ...cluster.id, partitionEpoch, add: [], remove: [{ id: 1, reason: 'silent' as const }] };
    cluster.commit((commit) => judgeProposal(commit, 0, proposal, { hears: () => true, moved: new Set() }));
    expect(cluster.state.partitionEpoch).toBe(partitionEpoch + 1);
  });

  test('takes no run of a broker but the one that fetched, and says so by a new partition epoch', () => {
    const cluster = Decisions.withTopic();
    cluster.change('fence', 2);
    const incarnation = cluster.incarnation(2);
    cluster.restart(2);
    const { partitionEpoch } = cluster.state;
    cluster.add(2, { incarnation });
    expect(cluster.state).toMatchObject({ isr: [0, 1], partitionEpoch: partitionEpoch + 1 });
    cluster.add(2, { partitionEpoch });
    expect(cluster.state).toMatchObject({ isr: [0, 1], partitionEpoch: partitionEpoch + 1 });
    cluster.add(2);
    expect(cluster.state).toMatchObject({ isr: [0, 1, 2], leaderEpoch: 0 });
  });

  test('leaves eligible those who left it below min ISR, until min ISR changes', () => {
    const cluster = Decisions.withTopic({ 'min.insync.replicas': '3' });
    cluster.change('fence', 2, 1);
    cluster.restart(1, 'clean');
    expect(cluster.state).toMatchObject({ isr: [0], elr: [2, 1], remembered: [] });
    cluster.ask('configureTopics', { name: 't', config: {} });
    expect(cluster.state).toMatchObject({ elr: [], remembered: [2, 1] });
    cluster.add(1);
    expect(cluster.state).toMatchObject({ isr: [0, 1], remembered: [] });
  });
});

describe('the remembered set', () => {
  function allCrashed(): Decisions {
    const cluster = Decisions.withTopic();
    for (const id of [2, 1, 0]) cluster.restart(id);
    expect(cluster.state).toMatchObject({ leader: -1, remembered: [1, 0] });
    return cluster;
  }

  test('compares only its members, by epoch before length, and outlives the election', () => {
    const cluster = allCrashed();
    cluster.answer(2, 9, 900);
    cluster.answer(0, 1, 50);
    expect(cluster.state.leader).toBe(-1);
    cluster.answer(1, 2, 10);
    expect(cluster.state).toMatchObject({ leader: 1, isr: [1], remembered: [0] });
  });

  test('ranks a log without its first segments below any whole one, and says so as release 0.1.0 does', () => {
    const cluster = allCrashed();
    const end = { ...cluster.id, partitionEpoch: 0, lastEpoch: 2, endOffset: 50 };
    const sent = encodeLogEnd({ ...end, lacksFirstSegments: true });
    expect(sent).toEqual({ ...end, lastEpoch: -4_294_967_294 });
    expect(decodeLogEnd(sent)).toEqual({ ...end, lacksFirstSegments: true });
    cluster.answer(0, sent.lastEpoch, sent.endOffset);
    cluster.answer(1, 0, 1);
    expect(cluster.state.leader).toBe(1);
  });

  test('voids an answer when its broker registers again', () => {
    const cluster = allCrashed();
    cluster.answer(0, 1, 50);
    cluster.restart(0);
    cluster.answer(1, 1, 10);
    expect(cluster.state.leader).toBe(-1);
    cluster.answer(0, -1, 0);
    expect(cluster.state.leader).toBe(1);
  });
});

describe('a reassignment', () => {
  test('to fewer replicas waits for all of them', () => {
    const cluster = Decisions.withTopic();
    cluster.restart(2);
    cluster.ask('reassignPartitions', { ...cluster.id, replicas: [1, 2] });
    expect(cluster.state).toMatchObject({ replicas: [1, 2, 0], removing: [0], leader: 0 });
    cluster.add(2);
    expect(cluster.state).toMatchObject({ replicas: [1, 2], removing: [], leader: 1, leaderEpoch: 1 });
    expect([...cluster.image.tombstones.values()]).toMatchObject([{ brokerId: 0, partitions: [0] }]);
    cluster.ask('reassignPartitions', { ...cluster.id, replicas: [1, 2, 0] });
    expect(cluster.image.tombstones.size).toBe(0);
  });

  test('is not cancelled while a new replica holds one of too few copies', () => {
    const cluster = Decisions.withTopic();
    cluster.change('fence', 1);
    cluster.ask('reassignPartitions', { ...cluster.id, replicas: [3, 1] });
    cluster.add(3);
    cluster.change('fence', 2);
    const cancelled = cluster.ask('reassignPartitions', { ...cluster.id, replicas: null });
    expect(cancelled).toMatchObject({ errorCode: ErrorCode.INVALID_REPLICA_ASSIGNMENT });
  });
});

test('a reassignment is not cancelled while only a new replica is sure to hold everything', () => {
  const cluster = Decisions.withTopic();
  cluster.change('fence', 1);
  cluster.ask('reassignPartitions', { ...cluster.id, replicas: [3, 1] });
  cluster.add(3);
  cluster.ask('configureTopics', { name: 't', config: { 'min.insync.replicas': '3' } });
  for (const id of [0, 2]) cluster.restart(id);
  cluster.ask('configureTopics', { name: 't', config: {} });
  expect(cluster.state).toMatchObject({ isr: [3], remembered: [0, 2] });
  expect(cluster.ask('reassignPartitions', { ...cluster.id, replicas: null }).ok).toBe(false);
});

test('a commit that moves many partitions names each tombstone once', () => {
  const cluster = new Decisions();
  cluster.ask('createTopics', { name: 't', assignment: Array(500).fill([0, 1, 2]), config: {} });
  const items = [...Array(500).keys()].map((partition) => ({ ...cluster.id, partition, replicas: [0, 1] }));
  const records = cluster.commit((commit) => {
    finish(
      answerRequest(commit, { id: 0, name: 'reassignPartitions', items, validateOnly: false }, CONFIG, new Dice(0)),
    );
    return commit.finish();
  });
  expect(records.map(({ type }) => type)).toEqual(['partitions', 'tombstone']);
});

describe('a new topic', () => {
  const spread = (counts: number[]) => Math.max(...counts) - Math.min(...counts);

  test('has each replica in a zone of its own, and loads all brokers alike', () => {
    const shapes = [
      fc.integer({ min: 1, max: 3 }),
      fc.array(fc.integer({ min: 1, max: 20 }), { minLength: 1, maxLength: 6 }),
    ] as const;
    fc.assert(
      fc.property(...shapes, (perZone, sizes) => {
        const ids = [...Array(3 * perZone).keys()];
        const cluster = new Decisions(ids.map((id) => `zone ${id % 3}`));
        for (const [index, partitions] of sizes.entries())
          cluster.ask('createTopics', { name: `t${index}`, partitions, config: {} });
        const rows = [...cluster.image.topics.values()].flatMap(({ partitions }) =>
          partitions.map(({ replicas }) => replicas),
        );
        for (const row of rows) expect(new Set(row.map((id) => id % 3)).size).toBe(3);
        expect(spread(ids.map((id) => rows.filter((row) => row[0] === id).length))).toBeLessThanOrEqual(1);
        expect(spread(ids.map((id) => rows.filter((row) => row.includes(id)).length))).toBeLessThanOrEqual(2);
        expect(decodeSnapshot(encodeSnapshot(cluster.image))).toEqual(cluster.image);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test("spreads a lost broker's leaderships over the others", () => {
    const cluster = new Decisions([null, null, null]);
    cluster.ask('createTopics', { name: 't', partitions: 12, config: {} });
    cluster.change('fence', 0);
    const leaders = topicNamed(cluster.image, 't')?.partitions.map(({ leader }) => leader);
    expect([1, 2].map((id) => leaders?.filter((leader) => leader === id).length)).toEqual([6, 6]);
  });

  test.each([
    [{ name: 'a b' }, 'INVALID_TOPIC_EXCEPTION'],
    [{ name: 't' }, 'TOPIC_ALREADY_EXISTS'],
    [{ partitions: 0 }, 'INVALID_PARTITIONS'],
    [{ partitions: 1000 }, 'POLICY_VIOLATION'],
    [{ replicas: 5 }, 'INVALID_REPLICATION_FACTOR'],
    [{ assignment: [[0, 0]] }, 'INVALID_REPLICA_ASSIGNMENT'],
    [{ config: { 'retention.m': '1' } }, 'INVALID_CONFIG'],
  ] as const)('%j is refused with %s', (fields, code) => {
    const cluster = Decisions.withTopic();
    expect(cluster.ask('createTopics', { name: 'new', config: {}, ...fields })).toMatchObject({
      errorCode: ErrorCode[code],
    });
    expect(cluster.ask('createTopics', { name: 'new', config: {} }, true).ok).toBe(true);
    expect(cluster.image.topics.size).toBe(1);
  });
});
