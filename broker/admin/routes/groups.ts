import type { GroupInfo, GroupList, GroupSummary } from '../../../admin-api/contract.ts';
import { partitionOfKey } from '../../coordination/role.ts';
import type { Group } from '../../groups/group.ts';
import type { MemberView } from '../../groups/group-membership.ts';
import { kindOf } from '../../groups/kinds.ts';
import type { WithGroups } from '../../groups/part.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { TopicState } from '../../metadata/entities/topics.ts';
import { type ClusterImage, NO_LEADER, topicNamed } from '../../metadata/image.ts';
import { OFFSETS_TOPIC } from '../../metadata/topic-names.ts';
import type { PeerCall } from '../../peer/calls.ts';
import type { WithCalls } from '../../peer/part.ts';
import { quoted } from '../../settings/setting.ts';
import { askBrokers, REPORT_TIMEOUT_MS } from '../ask-brokers.ts';
import { askHighWatermarks, coordinatedGroups, type GroupLag, groupLags } from '../group-lag.ts';
import { RequestError } from '../request-error.ts';
import type { RouteContext } from '../route.ts';
import { currentImage } from './lookups.ts';

type Description = GroupInfo | 'unknown' | 'notServing';

const LIST_GROUPS: PeerCall<null, { partitions: number[]; groups: GroupSummary[] }> = { name: 'listGroups' };
const DESCRIBE_GROUP: PeerCall<{ id: string; partition: number }, Description> = { name: 'describeGroup' };
/** Longer, since a coordinator has to ask the partitions' leaders before it can answer. */
const COORDINATOR_TIMEOUT_MS = 3 * REPORT_TIMEOUT_MS;

export function serveGroups(broker: BasicContext & WithCalls & WithGroups): void {
  broker.calls.serve(LIST_GROUPS, async () => {
    const partitions = [...broker.groups.servingTables().keys()];
    const groups = coordinatedGroups(broker);
    const lags = new Map(groups.map(([id]) => [id, [] as GroupLag[]]));
    for (const lag of await groupLags(broker, groups)) lags.get(lag.group)?.push(lag);
    return { partitions, groups: groups.map(([id, group]) => summaryOf(broker, id, group, lags.get(id) ?? [])) };
  });
  broker.calls.serve(DESCRIBE_GROUP, async ({ id, partition }): Promise<Description> => {
    const table = broker.groups.servingTables().get(partition);
    const group = table?.groups.get(id);
    if (group === undefined) return table === undefined ? 'notServing' : 'unknown';
    return detailOf(broker, id, group);
  });
}

export async function listGroups(broker: RouteContext & WithCalls): Promise<GroupList> {
  const partitions = topicNamed(currentImage(broker), OFFSETS_TOPIC)?.partitions ?? [];
  const questions = new Map(partitions.map(({ leader }) => [leader, null]));
  const results = await askBrokers(broker, LIST_GROUPS, questions, COORDINATOR_TIMEOUT_MS);
  const answers = [...results.values()].flatMap((result) => (result.answered ? [result.answer] : []));
  // While a partition changes hands, two brokers may answer for it.
  const groups = new Map(answers.flatMap((answer) => answer.groups.map((group) => [group.id, group])));
  return {
    groups: [...groups.values()].sort((a, b) => (a.id < b.id ? -1 : 1)),
    unavailablePartitions: partitions.length - new Set(answers.flatMap((answer) => answer.partitions)).size,
  };
}

export async function describeGroup(broker: RouteContext & WithCalls, id: string): Promise<GroupInfo> {
  const unknown = new RequestError('GROUP_ID_NOT_FOUND', `There is no group ${quoted(id)}.`);
  const partitions = topicNamed(currentImage(broker), OFFSETS_TOPIC)?.partitions;
  if (partitions === undefined) throw unknown;
  const partition = partitionOfKey(id, partitions.length);
  const leader = partitions[partition]?.leader ?? NO_LEADER;
  const unavailable = (cause: string): RequestError =>
    new RequestError('COORDINATOR_NOT_AVAILABLE', `Group ${quoted(id)} has no coordinator: ${cause}.`);
  if (leader === NO_LEADER) throw unavailable(`${OFFSETS_TOPIC}/${partition} has no leader`);
  const results = await askBrokers(broker, DESCRIBE_GROUP, [[leader, { id, partition }]], COORDINATOR_TIMEOUT_MS);
  const result = results.get(leader);
  if (!result?.answered) throw unavailable(`broker ${leader} is silent (${result?.reason})`);
  if (result.answer === 'notServing') throw unavailable(`broker ${leader} has not loaded its groups yet`);
  if (result.answer === 'unknown') throw unknown;
  return result.answer;
}

function summaryOf(broker: BasicContext, id: string, { membership }: Group, lags: readonly GroupLag[]): GroupSummary {
  const isKnown = lags.every(({ records }) => records !== undefined);
  return {
    id,
    coordinator: broker.brokerId,
    protocol: kindOf(membership.type).adminProtocol,
    state: membership.state,
    protocolType: membership.protocolType,
    members: membership.memberCount,
    topics: [...new Set(lags.map(({ topic }) => topic))].sort(),
    lagRecords: isKnown ? lags.reduce((sum, { records = 0 }) => sum + records, 0) : null,
  };
}

async function detailOf(broker: BasicContext & WithCalls & WithGroups, id: string, group: Group): Promise<GroupInfo> {
  const { membership } = group;
  const members = membership.describeMembers(broker.image);
  const assigned = assignmentsOf(broker.image, members);
  const [lags, highWatermarkOf] = await Promise.all([
    groupLags(broker, [[id, group]]),
    askHighWatermarks(broker, assigned),
  ]);
  const rows = new Map<string, GroupInfo['partitions'][number]>();
  for (const { topic, partition, memberId } of assigned) {
    const highWatermark = highWatermarkOf(topic, partition) ?? null;
    const row = { topic: topic.name, partition, memberId, committedOffset: null, highWatermark, lagRecords: null };
    rows.set(`${topic.name}/${partition}`, row);
  }
  for (const { topic, partition, committedOffset, highWatermark = null, records = null } of lags) {
    const key = `${topic}/${partition}`;
    const memberId = rows.get(key)?.memberId ?? null;
    rows.set(key, { topic, partition, memberId, committedOffset, highWatermark, lagRecords: records });
  }
  return {
    ...summaryOf(broker, id, group, lags),
    assignor: membership.assignor,
    memberStates: members.map(({ assigned: _, ...member }) => member),
    partitions: [...rows.values()].sort((a, b) =>
      a.topic === b.topic ? a.partition - b.partition : a.topic < b.topic ? -1 : 1,
    ),
  };
}

/** A client may have written the assignments, so they may name partitions that do not exist. */
function assignmentsOf(
  image: ClusterImage,
  members: readonly MemberView[],
): { topic: TopicState; partition: number; memberId: string }[] {
  return members.flatMap(({ id, assigned }) =>
    assigned.flatMap(({ topic: name, partitions }) => {
      const topic = topicNamed(image, name);
      return partitions.flatMap((partition) =>
        topic?.partitions[partition] ? { topic, partition, memberId: id } : [],
      );
    }),
  );
}
