import type { GroupInfo, GroupList } from '../../admin-api/contract.ts';
import { bold, dim, good, table, wary } from '../terminal/style.ts';
import { counted, listed, number } from '../terminal/text.ts';

export function renderGroups({ groups, unavailablePartitions }: GroupList): string[] {
  const rows = groups.map(({ id, state, members, lagRecords, coordinator, topics }) => [
    ...[id, stateOf(state), number(members), number(lagRecords), String(coordinator), listed(topics, 3)],
  ]);
  const lines = rows.length === 0 ? [] : table(['GROUP', 'STATE', '>MEMBERS', '>LAG', '>COORDINATOR', 'TOPICS'], rows);
  if (unavailablePartitions === 0) return lines.length === 0 ? ['There are no groups.'] : lines;
  const gap = `${counted(unavailablePartitions, 'partition')} of __consumer_offsets`;
  return [...lines, wary(`Groups may be missing: no coordinator answered for ${gap}.`)];
}

export function renderGroup(group: GroupInfo): string[] {
  const { id, state, members, assignor, lagRecords, coordinator, memberStates, partitions } = group;
  // Members' ids are long, and their clients' ids often alike, so the partitions refer to them by number.
  const numbers = new Map(memberStates.map((member, index) => [member.id, `#${index + 1}`]));
  const partitionRows = partitions.map((each) => [
    each.topic,
    String(each.partition),
    each.committedOffset === null ? dim('-') : number(each.committedOffset),
    number(each.highWatermark),
    each.committedOffset === null ? dim('-') : number(each.lagRecords),
    numbers.get(each.memberId ?? '') ?? dim('-'),
  ]);
  const memberRows = memberStates.map(({ id, clientId, clientHost, instanceId }) => [
    ...[numbers.get(id) ?? '', clientId, clientHost, instanceId ?? id],
  ]);
  const membership = counted(members, 'member') + (assignor ? ` (${assignor})` : '');
  return [
    `${bold(id)}: ${stateOf(state)}, ${membership}, lag ${number(lagRecords)}, coordinated by broker ${coordinator}`,
    ...section(['TOPIC', '>PARTITION', '>COMMITTED', '>HIGH WATERMARK', '>LAG', 'MEMBER'], partitionRows),
    ...section(['MEMBER', 'CLIENT', 'HOST', 'ID'], memberRows),
  ];
}

function section(headings: readonly string[], rows: readonly string[][]): string[] {
  return rows.length === 0 ? [] : ['', ...table(headings, rows)];
}

function stateOf(state: string): string {
  return state === 'Stable' ? good(state) : state === 'Empty' ? state : wary(state);
}
