import { DeleteGroups } from '../../../broker/protocol/messages/delete-groups.ts';
import { DescribeGroups } from '../../../broker/protocol/messages/describe-groups.ts';
import { FindCoordinator } from '../../../broker/protocol/messages/find-coordinator.ts';
import { Heartbeat } from '../../../broker/protocol/messages/heartbeat.ts';
import { JoinGroup } from '../../../broker/protocol/messages/join-group.ts';
import { LeaveGroup } from '../../../broker/protocol/messages/leave-group.ts';
import { ListGroups } from '../../../broker/protocol/messages/list-groups.ts';
import { OffsetCommit } from '../../../broker/protocol/messages/offset-commit.ts';
import { OffsetDelete } from '../../../broker/protocol/messages/offset-delete.ts';
import { OffsetFetch } from '../../../broker/protocol/messages/offset-fetch.ts';
import { SyncGroup } from '../../../broker/protocol/messages/sync-group.ts';
import { versionsOf } from '../../support/definitions.ts';
import { ask } from '../../support/wire-client.ts';
import type { WireTopic } from '../../support/wire-topic.ts';
import { GroupSide, PROTOCOL } from './group-side.ts';
import type { Scenario } from './scenario.ts';

export const GROUP_SETTINGS = {
  'group.initial.rebalance.delay.ms': '0',
  'group.max.size': '2',
  'offsets.topic.num.partitions': '5',
};

function offsetsOf({ name, id }: WireTopic, ...partitions: object[]) {
  const filled = partitions.map((partition) => ({ committedOffset: 7, ...partition }));
  return { name, topicId: id, partitions: filled };
}

function fetchOf(groupId: string, topics: WireTopic[] | null) {
  const asked = topics?.map(({ name, id }) => ({ name, topicId: id, partitionIndexes: [0, 1, 9] })) ?? null;
  return { groupId, topics: asked, groups: [{ groupId, topics: asked }] };
}

export const GROUP_SCENARIOS: Record<string, Scenario> = {
  async 'a group at every version'(side) {
    for (const version of versionsOf(JoinGroup)) {
      const group = await GroupSide.of(side, `v${version}`);
      const { groupId } = group;
      const member = await group.lead('the member', {}, version);
      await group.ask('find', FindCoordinator, { key: groupId, coordinatorKeys: [groupId] }, Math.min(version, 6));
      await group.ask('beat', Heartbeat, member, Math.min(version, 4));
      await group.describe('stable', Math.min(version, 6));
      for (const label of ['leave', 'leave again']) {
        await group.ask(label, LeaveGroup, { ...member, members: [member] }, Math.min(version, 5));
      }
      await group.describe('empty', Math.min(version, 6));
      await group.ask('delete', DeleteGroups, { groupsNames: [groupId, groupId] }, Math.min(version, 3));
      await group.describe('deleted', Math.min(version, 6));
    }
  },

  async 'requests about no group'(side) {
    const group = await GroupSide.of(side, 'nothing');
    const topic = await side.topic('of-nothing');
    for (const groupId of ['unknown', '']) {
      const member = { groupId, memberId: 'nobody', generationId: 1 };
      const commit = { ...member, generationIdOrMemberEpoch: 1, topics: [offsetsOf(topic, {})] };
      for (const version of [6, 9]) await group.join(`"${groupId}" join v${version}`, member, version);
      await group.ask(`"${groupId}" sync`, SyncGroup, { ...member, ...PROTOCOL });
      await group.ask(`"${groupId}" beat`, Heartbeat, member);
      for (const version of [2, 5]) {
        await group.ask(`"${groupId}" leave v${version}`, LeaveGroup, { ...member, members: [member] }, version);
      }
      for (const version of [8, 9]) await group.ask(`"${groupId}" commit v${version}`, OffsetCommit, commit, version);
      await group.ask(`"${groupId}" fetch`, OffsetFetch, fetchOf(groupId, [topic]));
      await group.ask(`"${groupId}" delete offsets`, OffsetDelete, commit);
      await group.ask(`"${groupId}" describe`, DescribeGroups, {
        groups: [groupId],
        includeAuthorizedOperations: true,
      });
      await group.ask(`"${groupId}" delete`, DeleteGroups, { groupsNames: [groupId] });
    }
    for (const sessionTimeoutMs of [5999, 1_800_001])
      await group.join(`a session of ${sessionTimeoutMs}`, { sessionTimeoutMs });
    await group.join('no protocols', { protocols: [] });
    await group.join('no type', { protocolType: '' });
    await group.describe('after joins that failed');
    await side.ask('an unknown kind of coordinator', FindCoordinator, { keyType: 9, coordinatorKeys: ['key'] });
  },

  async 'a rebalance'(side) {
    const group = await GroupSide.of(side, 'rebalancing');
    const topics = [offsetsOf(await side.topic('rebalanced'), {})];
    const probe = async (when: string, member: { memberId: string; generationId: number }) => {
      const claims = {
        own: member,
        stale: { ...member, generationId: 0 },
        foreign: { ...member, memberId: 'x' },
        none: { memberId: '', generationId: -1 },
      };
      for (const [kind, claim] of Object.entries(claims)) {
        await group.ask(`${when}, ${kind} beat`, Heartbeat, claim);
        await group.ask(`${when}, ${kind} commit`, OffsetCommit, {
          ...claim,
          generationIdOrMemberEpoch: claim.generationId,
          topics,
        });
        if (kind !== 'own' || when !== 'completing')
          await group.ask(`${when}, ${kind} sync`, SyncGroup, { ...claim, ...PROTOCOL });
      }
      await group.describe(when);
      await group.ask(`${when}, delete`, DeleteGroups, { groupsNames: [group.groupId] });
    };
    const leader = await group.lead('the leader');
    await probe('stable', leader);
    await group.join('another protocol', { protocols: [{ name: 'other' }] });
    await group.join('another type', { protocolType: 'connect' });
    await group.ask('sync with another protocol', SyncGroup, { ...leader, ...PROTOCOL, protocolName: 'other' });
    await group.ask('sync with no protocol', SyncGroup, leader);

    const { memberId } = await group.join('the follower asks');
    const joining = group.join('the follower joins', { memberId });
    await group.until('PreparingRebalance');
    await probe('preparing', leader);
    const { generationId } = await group.join('the leader joins again', leader);
    await joining;
    await probe('completing', { ...leader, generationId });
    await group.join('the leader repeats itself', leader);
    await group.join('one too many');
    const syncing = group.ask('the follower syncs', SyncGroup, { ...PROTOCOL, memberId, generationId });
    const assignments = [memberId, 'stranger'].map((id) => ({ memberId: id, assignment: Buffer.from('some') }));
    await group.ask('the leader assigns', SyncGroup, { ...PROTOCOL, ...leader, generationId, assignments });
    await syncing;
    await group.join('the follower repeats itself', { memberId });
    await group.ask('the leader leaves', LeaveGroup, { members: [leader, { memberId: 'x' }] });
    await group.join('the follower leads', { memberId });
  },

  async 'static members'(side) {
    const group = await GroupSide.of(side, 'static');
    const instance = { groupInstanceId: 'one' };
    const first = await group.lead('the first', instance);
    await group.join('restart v8', instance, 8);
    const { memberId } = await group.join('restart v9', instance);
    await group.ask('sync', SyncGroup, { ...PROTOCOL, ...instance, memberId, generationId: 1 });
    await group.describe('restarted');
    const topics = [offsetsOf(await side.topic('static'), {})];
    for (const groupInstanceId of ['one', 'two', null]) {
      const former = { ...first, groupInstanceId };
      await group.ask(`former as ${groupInstanceId} beats`, Heartbeat, former);
      await group.ask(`former as ${groupInstanceId} syncs`, SyncGroup, { ...former, ...PROTOCOL });
      await group.ask(`former as ${groupInstanceId} commits`, OffsetCommit, {
        ...former,
        generationIdOrMemberEpoch: 1,
        topics,
      });
      await group.join(`former as ${groupInstanceId} joins`, former);
      await group.ask(`former as ${groupInstanceId} leaves`, LeaveGroup, { members: [former] });
    }
    await group.join('restart with a new preference', {
      ...instance,
      protocols: [{ name: 'sticky' }, { name: 'range' }],
    });
    await group.join('restart before syncing', instance);
    await group.ask('removal', LeaveGroup, { members: [instance, { groupInstanceId: 'two' }, {}] });
    await group.describe('removed');
  },

  async 'committed offsets'(side) {
    const group = await GroupSide.of(side, 'offsets');
    const [topic, missing] = [await side.topic('committed', {}, 2), side.missingTopic];
    for (const version of versionsOf(OffsetCommit)) {
      const good = { committedOffset: 2 ** 40 + version, committedLeaderEpoch: 3, committedMetadata: `é${version}` };
      const partitions = [good, { partitionIndex: 1, committedMetadata: 'm'.repeat(4097) }, { partitionIndex: 9 }];
      const topics = [offsetsOf(topic, ...partitions), offsetsOf(missing, {})];
      await group.ask(
        `commit v${version}`,
        OffsetCommit,
        { topics, retentionTimeMs: version === 3 ? 600_000 : -1 },
        version,
      );
      await group.ask(`fetch v${version}`, OffsetFetch, fetchOf(group.groupId, [topic, missing]), version);
      await group.ask(`fetch all v${version}`, OffsetFetch, fetchOf(group.groupId, null), version);
    }
    await group.ask('fetch v1', OffsetFetch, fetchOf(group.groupId, [topic, missing]), 1);
    const odd = [{ committedOffset: 1 }, { committedOffset: -5, committedMetadata: null }];
    await group.ask('commit twice in one', OffsetCommit, { topics: [offsetsOf(topic, ...odd)] });
    await group.ask('commit nothing', OffsetCommit, { topics: [] });
    await group.ask('fetch for two', OffsetFetch, {
      groups: [group.groupId, 'none'].map((groupId) => ({ groupId, topics: null })),
    });
    await group.describe('only offsets');
    await group.ask('commit without a name', OffsetCommit, { groupId: '', topics: [offsetsOf(topic, {})] });
    await group.ask('fetch without a name', OffsetFetch, fetchOf('', null));

    const subscribed = await side.topic('subscribed');
    const all = { topics: [topic, subscribed, missing].map((each) => offsetsOf(each, {}, { partitionIndex: 9 })) };
    await group.ask('commit for all', OffsetCommit, all);
    const member = await group.lead('a consumer');
    await group.ask('delete beside a consumer', OffsetDelete, all);
    await group.ask('what is left', OffsetFetch, fetchOf(group.groupId, null));
    await group.ask('the consumer leaves', LeaveGroup, { members: [member] });
    await group.ask('delete when empty', OffsetDelete, all);
    await group.ask('nothing is left', OffsetFetch, fetchOf(group.groupId, null));
    await group.lead('a worker', { protocolType: 'connect' });
    await group.ask('delete beside a worker', OffsetDelete, all);
  },

  async 'listing groups'(side) {
    await (await GroupSide.of(side, 'listed-stable')).lead('a member');
    const topics = [offsetsOf(await side.topic('listed'), {})];
    await side.ask('commit', OffsetCommit, { groupId: 'listed-simple', topics });
    const list = async (label: string, filters: object, version?: number) => {
      const { groups, ...rest } = await ask(side.port, ListGroups, filters, version);
      const own = groups.filter(({ groupId }) => groupId.startsWith('listed'));
      await side.note(label, { ...rest, results: own });
    };
    for (const version of versionsOf(ListGroups)) await list(`v${version}`, {}, version);
    for (const state of ['Stable', ' empty ', 'unheard of']) await list(`state ${state}`, { statesFilter: [state] });
    for (const type of ['Classic', 'consumer', 'unheard of']) await list(`type ${type}`, { typesFilter: [type] });
  },
};
