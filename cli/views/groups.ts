import type { GroupInfo, GroupList, GroupSummary } from '../../admin-api/contract.ts';
import { bold, dim, good, table, wary } from '../terminal/style.ts';
import { counted, duration, listed, number, partitionNamed, present } from '../terminal/text.ts';

const TIMING_HEADINGS = ['>BEHIND', '>LAST COMMIT'];

export function renderGroups({ groups, unavailablePartitions }: GroupList): string[] {
  const rows = groups.map((group) => [
    group.id,
    [stateOf(group.state), ...troublesOf(group).map(({ word }) => wary(word))].join(', '),
    number(group.members),
    group.topics.length === 0 ? dim('-') : number(group.lagRecords),
    ...timingOf(group),
    String(group.coordinator),
    listed(group.topics, 3),
  ]);
  const headings = ['GROUP', 'STATE', '>MEMBERS', '>LAG', ...TIMING_HEADINGS, '>COORDINATOR', 'TOPICS'];
  const lines = rows.length === 0 ? [] : table(headings, rows);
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
    ...timingOf(each),
    numbers.get(each.memberId ?? '') ?? dim('-'),
  ]);
  const memberRows = memberStates.map(({ id, clientId, clientHost, instanceId }) => [
    ...[numbers.get(id) ?? '', clientId, clientHost, instanceId ?? id],
  ]);
  const lag = group.topics.length === 0 ? 'no offsets' : `lag ${number(lagRecords)}`;
  const membership = counted(members, 'member') + (assignor ? ` (${assignor})` : '');
  return [
    `${bold(id)}: ${stateOf(state)}, ${membership}, ${lag}, coordinated by broker ${coordinator}`,
    ...troublesOf(group).map(({ sentence }) => wary(`${sentence} "tidemark doctor" says what to do.`)),
    ...section(
      ['TOPIC', '>PARTITION', '>COMMITTED', '>HIGH WATERMARK', '>LAG', ...TIMING_HEADINGS, 'MEMBER'],
      partitionRows,
    ),
    ...section(['MEMBER', 'CLIENT', 'HOST', 'ID'], memberRows),
  ];
}

/** A coordinator of release 0.1.0 gives neither figure. */
function timingOf({ lagSeconds, lastCommitMs }: Pick<GroupSummary, 'lagSeconds' | 'lastCommitMs'>): string[] {
  if (lastCommitMs === null) return [dim('-'), dim('never')];
  return [
    typeof lagSeconds !== 'number' ? '?' : duration(lagSeconds),
    lastCommitMs === undefined ? '?' : `${duration(Math.max(0, Date.now() - lastCommitMs) / 1000)} ago`,
  ];
}

function troublesOf({ stall, rebalancing, retention }: GroupSummary): { word: string; sentence: string }[] {
  const stalled = stall?.partitions
    ? stall.longest.map((each) => `${partitionNamed(each)} at offset ${each.offset}`)
    : [];
  return present(
    stalled.length > 0 && { word: 'stalled', sentence: `It is stalled on ${listed(stalled)}.` },
    rebalancing && { word: 'unsettled', sentence: `It has been rebalancing for ${duration(rebalancing.seconds)}.` },
    retention &&
      (retention.expiredRecords > 0
        ? {
            word: 'lost records',
            sentence: `Retention has deleted ${counted(retention.expiredRecords, 'unread record')}.`,
          }
        : { word: 'near retention', sentence: 'Retention is about to delete unread records.' }),
  );
}

function section(headings: readonly string[], rows: readonly string[][]): string[] {
  return rows.length === 0 ? [] : ['', ...table(headings, rows)];
}

function stateOf(state: string): string {
  return state === 'Stable' ? good(state) : state === 'Empty' ? state : wary(state);
}
