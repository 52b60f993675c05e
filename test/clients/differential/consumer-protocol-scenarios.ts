import { ConsumerGroupDescribe } from '../../../broker/protocol/messages/consumer-group-describe.ts';
import { ConsumerGroupHeartbeat } from '../../../broker/protocol/messages/consumer-group-heartbeat.ts';
import { DeleteGroups } from '../../../broker/protocol/messages/delete-groups.ts';
import { Heartbeat } from '../../../broker/protocol/messages/heartbeat.ts';
import { LeaveGroup } from '../../../broker/protocol/messages/leave-group.ts';
import { ListGroups } from '../../../broker/protocol/messages/list-groups.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { OffsetDelete } from '../../../broker/protocol/messages/offset-delete.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { SyncGroup } from '../../../broker/protocol/messages/sync-group.ts';
import { assignmentOf, subscriptionOwning } from '../../support/classic-consumer.ts';
import { ask, type Request } from '../../support/wire-client.ts';
import type { WireTopic } from '../../support/wire-topic.ts';
import { GroupSide, PROTOCOL } from './group-side.ts';
import type { Scenario, Side } from './scenario.ts';

type Beat = Request<typeof ConsumerGroupHeartbeat>;

export const CONSUMER_PROTOCOL_SETTINGS = {
  'group.initial.rebalance.delay.ms': '0',
  'group.consumer.assignment.interval.ms': '0',
  'group.consumer.max.size': '2',
  'offsets.topic.num.partitions': '1',
};

/** A group and a topic of two partitions, both of one name. Members ask for ranges, which leave no choice to differ in. */
async function stage(side: Side, name: string) {
  const topic: WireTopic = await side.topic(name, {}, 2);
  const group = await GroupSide.of(side, name);
  const owning = (...partitions: number[]) => ({ topicPartitions: [{ topicId: topic.id, partitions }] });
  const beat = async (label: string, memberId: string, memberEpoch: number, rest: Beat = {}, version?: number) =>
    (await group.ask(label, ConsumerGroupHeartbeat, { memberId, memberEpoch, ...rest }, version)).memberEpoch;
  const full = {
    rebalanceTimeoutMs: 120_000,
    subscribedTopicNames: [name],
    serverAssignor: 'range',
    topicPartitions: [],
  };
  const join = (label: string, memberId: string, rest: Beat = {}) => beat(label, memberId, 0, { ...full, ...rest });
  const describe = (label: string, version?: number) =>
    group.ask(label, ConsumerGroupDescribe, { groupIds: [name], includeAuthorizedOperations: true }, version);
  const commit = (label: string, memberId: string, epoch: number, partitionIndex: number, version?: number) => {
    const topics = [{ name, topicId: topic.id, partitions: [{ partitionIndex, committedOffset: 7 }] }];
    return group.ask(label, OffsetCommit, { memberId, generationIdOrMemberEpoch: epoch, topics }, version);
  };
  const list = async (label: string, request: Request<typeof ListGroups> = {}) => {
    const { groups } = await ask(side.port, ListGroups, request);
    await side.note(
      label,
      groups.filter(({ groupId }) => groupId === name),
    );
  };
  return { topic, group, full, owning, beat, join, describe, commit, list };
}

export const CONSUMER_PROTOCOL_SCENARIOS: Record<string, Scenario> = {
  async 'wrong heartbeats'(side) {
    const { group, full, owning, beat, join, describe } = await stage(side, 'wrong');
    const joins: Record<string, Beat> = {
      'no group id': { groupId: '' },
      'no member id': { memberId: '' },
      'an empty instance id': { instanceId: '' },
      'an empty rack': { rackId: '' },
      'no rebalance timeout': { rebalanceTimeoutMs: -1 },
      'no subscription': { subscribedTopicNames: null },
      'no partitions': { topicPartitions: null },
      'partitions already': owning(0),
      'an unknown assignor': { serverAssignor: 'other' },
      'a broken expression': { subscribedTopicRegex: '[' },
      'a look-ahead': { subscribedTopicRegex: '(?=a)a' },
    };
    for (const [label, request] of Object.entries(joins)) await join(label, 'a', request);
    for (const epoch of [1, -1, -2, -3]) await beat(`epoch ${epoch} with no group`, 'a', epoch);
    await describe('no group');
    await group.ask('no name', ConsumerGroupDescribe, { groupIds: [''] });
    const epoch = await beat('version 0', 'a', 0, full, 0);
    for (const each of [epoch, -1]) await beat(`a stranger at ${each}`, 'b', each);
    await beat('an epoch ahead', 'a', epoch + 1);
    await beat('an unknown instance', 'a', epoch, { instanceId: 'i' });
    await join('a second', 'b');
    await join('one too many', 'c');
  },

  async 'a partition changes hands'(side) {
    const { topic, group, full, owning, beat, join, describe, commit, list } = await stage(side, 'hands');
    const first = await join('a joins', 'a', { rackId: 'rack' });
    await beat('a has them', 'a', first, owning(0, 1));
    for (const version of [0, 1]) await describe(`stable in version ${version}`, version);
    const second = await join('b joins', 'b');
    await beat('a is asked', 'a', first);
    await beat('a is not done', 'a', first, owning(0, 1));
    await beat('a says everything', 'a', first, { ...full, ...owning(0, 1) });
    await beat('b waits', 'b', second);
    await describe('reconciling');
    await list('listed', { typesFilter: ['Consumer'], statesFilter: ['reconciling'] });
    await list('not listed', { typesFilter: ['classic'] });
    await commit('a commits what it gives up', 'a', first, 1);
    await beat('a is done', 'a', first, owning(0));
    await beat('a missed that answer', 'a', first, { ...full, ...owning(0) });
    await beat('a missed it and has too much', 'a', first, owning(0, 1));
    await beat('a missed it and does not say', 'a', first);
    await beat('b gets it', 'b', second);
    await commit('a late commit for what stayed', 'a', first, 0);
    await commit('a late commit for what moved', 'a', first, 1);
    await commit('an early commit', 'a', second + 1, 0);
    await commit('an old version', 'a', second, 0, 8);
    await commit("a stranger's commit", 'c', second, 0);
    await commit("an administrator's commit", '', -1, 0);
    for (const [memberId, memberEpoch] of [
      ['a', second],
      ['a', first],
      ['c', second],
      [null, -1],
      ['', -1],
    ] as const) {
      const groups = [{ groupId: 'hands', memberId, memberEpoch, topics: null }];
      await group.ask(`${memberId} fetches at ${memberEpoch}`, OffsetFetch, { groups });
    }
    for (const version of [5, 6]) await group.describe(`as a classic group in version ${version}`, version);
    await group.ask('offsets in use', OffsetDelete, { topics: [{ name: topic.name, partitions: [{}] }] });
    await group.ask('deleted too soon', DeleteGroups, { groupsNames: ['hands'] });
    await join('a joins again', 'a', { rackId: 'rack' });
    await beat('b unsubscribes', 'b', second, { subscribedTopicNames: [] });
    await beat('a leaves', 'a', -1);
    await describe('assigning');
    await group.ask('b is removed', LeaveGroup, { members: [{ memberId: 'b' }, { memberId: 'c' }] });
    await describe('empty');
    await commit("an administrator's commit when it is empty", '', -1, 0);
    await group.ask('deleted', DeleteGroups, { groupsNames: ['hands'] });
    await describe('gone');
  },

  async 'static members'(side) {
    const { group, beat, join, describe, commit } = await stage(side, 'static');
    const own = { instanceId: 'i' };
    const epoch = await join('a joins', 'a', own);
    await join('b comes too soon', 'b', own);
    for (const each of [epoch, -1, -2]) await beat(`b poses as it at ${each}`, 'b', each, own);
    await beat('a pauses', 'a', -2, own);
    await describe('paused');
    await commit('a commits still', 'a', epoch, 0);
    await join('b succeeds it', 'b', own);
    await beat('a comes back', 'a', epoch, own);
    await describe('succeeded');
    await group.ask('removed by its instance id', LeaveGroup, { members: [{ groupInstanceId: 'i' }] });
    await describe('empty');
  },

  async 'from the classic protocol and back'(side) {
    const { group, owning, beat, join, describe, commit, list } = await stage(side, 'mixed');
    const offering = (...owned: number[]) => ({
      protocols: [{ name: 'range', metadata: subscriptionOwning('mixed', owned) }],
    });
    const { memberId } = await group.join('old joins', offering(), 3);
    const claim = { memberId, generationId: 1 };
    const assignments = [{ memberId, assignment: assignmentOf('mixed', [0, 1]) }];
    await group.ask('old assigns', SyncGroup, { ...PROTOCOL, ...claim, assignments });
    await describe('classic');
    await beat('a stranger', 'z', 1);
    const epoch = await join('new joins', 'z');
    await describe('upgraded');
    await group.ask('old is recalled', Heartbeat, claim);
    await commit('old commits', memberId, 1, 1, 8);
    await group.join('another protocol', {
      memberId,
      protocols: [{ name: 'other', metadata: subscriptionOwning('mixed', []) }],
    });
    await group.join('old joins again', { memberId, ...offering(0, 1) });
    await group.ask('old is told to give one up', SyncGroup, { ...PROTOCOL, ...claim });
    const { generationId } = await group.join('old has done so', { memberId, ...offering(0) });
    await group.ask('a wrong protocol', SyncGroup, { ...PROTOCOL, protocolName: 'other', memberId, generationId });
    await group.ask('old syncs', SyncGroup, { ...PROTOCOL, memberId, generationId });
    await group.ask('a stale heartbeat', Heartbeat, claim);
    await commit('a stale commit', memberId, 1, 1);
    await group.ask('old is at ease', Heartbeat, { memberId, generationId });
    await group.ask('new poses as old', Heartbeat, { memberId: 'z', generationId });
    await beat('new gets it', 'z', epoch, owning());
    await describe('both are settled');
    await beat('new leaves', 'z', -1);
    await list('downgraded');
    await group.ask('old is recalled again', Heartbeat, { memberId, generationId });
    await group.join('old leads again', { memberId, ...offering(0) });
    await group.ask('old leaves', LeaveGroup, { members: [{ memberId }] });
    await join('new takes the empty group', 'z');
    await beat('new leaves it empty', 'z', -1);
    await group.join('old takes it back', offering(), 3);
  },

  async 'a group of another application'(side) {
    const { group, join } = await stage(side, 'connect');
    await group.lead('a worker', { protocolType: 'connect' });
    await join('a consumer', 'a');
  },
};
