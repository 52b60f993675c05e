import type {
  EndangeredPartition,
  GroupList,
  GroupMember,
  GroupPosition,
  GroupRebalancing,
  GroupRetention,
  GroupSummary,
  StalledPartition,
} from '../../admin-api/contract.ts';
import type { Place } from '../connect/target.ts';
import { flagsOf, shellWord, tidemark } from '../terminal/suggest.ts';
import { bytes, counted, duration, listed, offsetsNamed, partitionNamed, present } from '../terminal/text.ts';
import { type Facts, hasGaps, hasUnknownLag } from './facts.ts';
import type { Finding, Remedy } from './finding.ts';

/** Of each kind. One more finding names the others. */
const MAX_FINDINGS = 5;

/** All that a suggested command needs in order to reach the cluster and its records. */
type Reach = Place & Pick<Facts, 'readerOf'>;

interface Trouble {
  readonly id: string;
  /** The greatest comes first. */
  readonly weight: number;
  readonly finding: Finding;
}

/** `earlier` are the findings on the brokers. */
export function groupFaults(facts: Facts, earlier: readonly Finding[]): Finding[] {
  const { groups, readerOf } = facts;
  const place = { ...facts.place, readerOf };
  const all = groups?.groups ?? [];
  return [
    ...[stallOf, rebalancingOf, retentionOf].flatMap((troubleOf) => {
      const troubles = all.flatMap((group) => troubleOf(place, group) ?? []);
      const warnings = troubles.filter(({ finding }) => finding.severity !== 'note');
      const notes = troubles.filter(({ finding }) => finding.severity === 'note');
      return [...worstOf(place, warnings), ...worstOf(place, notes)];
    }),
    ...(groups !== undefined && earlier.length === 0 ? unseenGroups(groups) : []),
  ];
}

function worstOf(place: Place, troubles: readonly Trouble[]): Finding[] {
  const ordered = troubles.toSorted((a, b) => b.weight - a.weight);
  const findings = ordered.slice(0, MAX_FINDINGS).map(({ finding }) => finding);
  const rest = ordered.slice(MAX_FINDINGS);
  if (rest[0] === undefined) return findings;
  const { code, severity } = rest[0].finding;
  const cause = `${counted(rest.length, 'more group has', 'more groups have')} trouble of the same kind`;
  const evidence = [
    `${listed(
      rest.map(({ id }) => id),
      10,
    )}.`,
  ];
  return [
    ...findings,
    {
      code,
      severity,
      cause,
      evidence,
      remedies: [{ advice: 'See all groups:', command: tidemark(place, 'groups list') }],
    },
  ];
}

function stallOf(place: Reach, { id, stall }: GroupSummary): Trouble | undefined {
  const [first, ...others] = stall?.longest ?? [];
  if (stall === undefined || first === undefined) return undefined;
  const where = `${partitionNamed(first)} at offset ${first.offset}`;
  const isCertain = stall.partitions > 0;
  const more = stall.partitions > 1 ? `, and on ${counted(stall.partitions - 1, 'more partition')}` : '';
  const finding: Finding = {
    code: 'GroupStalled',
    severity: isCertain ? 'warning' : 'note',
    cause: isCertain ? `Group ${id} is stalled on ${where}${more}` : `Group ${id} may be stalled on ${where}`,
    evidence: present(
      symptomOf(first),
      backlogOf(first),
      first.member &&
        `${first.isCrashLooping ? 'The partition was last with' : 'The partition is with'} ${memberNamed(first.member)}.`,
      first.isMemberBusy && 'It is working through a backlog on another partition, and may yet come to this one.',
      first.mayBeAtEnd && 'If it began at the end of the log, by auto.offset.reset=latest, it has had nothing to read.',
      first.fetches !== undefined && 'If it keeps its offsets outside the cluster, a record must be skipped there.',
      ...others.map(
        (other) =>
          `Also ${partitionNamed(other)} at offset ${other.offset}, for ${duration(other.seconds)}${other.member ? `, with ${memberNamed(other.member)}` : ''}.`,
      ),
    ),
    remedies: present(
      showRemedy(
        place,
        first,
        "See the record. The consumer's log says whether it fails on this one, or on a later one of the same poll:",
      ),
      isCertain && {
        advice: "Mend the consumer. Or stop the group's members, skip the record, and start them again:",
        command: groupCommand(place, 'reset', id, `--topic ${first.topic}:${first.partition} --to ${first.offset + 1}`),
      },
    ),
  };
  return { id, weight: first.seconds, finding };
}

function symptomOf({ seconds, committedOffset, isCrashLooping, isRecommitting, fetches }: StalledPartition): string {
  const lasting = `For ${duration(seconds)}`;
  const never = committedOffset === null ? ' It has never committed on this partition.' : '';
  if (isCrashLooping)
    return `${lasting} its members have come and gone without getting further, as in a crash loop.${never}`;
  if (fetches === 'repeated') return `${lasting} it has fetched the same records again and again.${never}`;
  if (fetches === 'stopped') return `${lasting} it has not asked for more than it was sent.${never}`;
  if (isRecommitting) return `${lasting} it has kept committing offset ${committedOffset}.`;
  return `${lasting} a record has waited, and the group has not moved.${never}`;
}

function rebalancingOf(place: Reach, { id, state, members, rebalancing }: GroupSummary): Trouble | undefined {
  if (rebalancing === undefined) return undefined;
  const { seconds, rebalances, lastReason, awaited, lastDeparted, furthestBehind } = rebalancing;
  const finding: Finding = {
    code: 'GroupRebalancing',
    severity: 'warning',
    cause:
      rebalances === 1
        ? `Group ${id} has been in one rebalance for ${duration(seconds)}`
        : `Group ${id} has rebalanced ${counted(rebalances, 'time')} in ${duration(seconds)}`,
    evidence: present(
      `It is ${state}, with ${counted(members, 'member')}.${lastReason ? ` Its members last rebalanced because ${lastReason}.` : ''}`,
      ...awaited.map((member) => `It waits for ${memberNamed(member)}.`),
      rebalances > 1 && lastDeparted && `The last to leave was ${memberNamed(lastDeparted)}.`,
      furthestBehind && `It is furthest behind on ${positionNamed(furthestBehind)}. ${backlogOf(furthestBehind)}`,
    ),
    remedies: rebalancingRemedies(place, id, rebalancing),
  };
  return { id, weight: seconds, finding };
}

function rebalancingRemedies(place: Reach, id: string, { rebalances, furthestBehind }: GroupRebalancing): Remedy[] {
  const advice =
    rebalances === 1
      ? 'Restart the member that it waits for, which has stopped polling. See all members:'
      : 'Find out from their logs why members leave: they crash, or a poll takes longer than max.poll.interval.ms. See them:';
  return present(
    { advice, command: groupCommand(place, 'describe', id) },
    furthestBehind !== null &&
      furthestBehind.lagSeconds !== null &&
      showRemedy(place, furthestBehind, 'See whether its next record is to blame:'),
  );
}

function retentionOf(place: Reach, { id, retention }: GroupSummary): Trouble | undefined {
  const [first] = retention?.worst ?? [];
  if (retention === undefined || first === undefined) return undefined;
  const { isActive, partitions, expiredRecords, worst } = retention;
  const where = partitionNamed(first) + (partitions > 1 ? ` and ${counted(partitions - 1, 'more partition')}` : '');
  const finding: Finding = {
    code: expiredRecords > 0 ? 'GroupLostRecords' : 'GroupNearRetention',
    severity: isActive ? 'warning' : 'note',
    cause:
      expiredRecords > 0
        ? `Group ${id} has lost ${counted(expiredRecords, 'unread record')} to retention, on ${where}`
        : `Group ${id} is about to lose unread records to retention, on ${where}`,
    evidence: present(...worst.map(dangerOf), !isActive && 'No consumer of the group is at work on this topic.'),
    remedies: retentionRemedies(place, id, retention, first),
  };
  return { id, weight: expiredRecords + 1 / (1 + (first.leftSeconds ?? 0)), finding };
}

function dangerOf(partition: EndangeredPartition): string {
  const { offset, expiredRecords, leftSeconds, leftBytes } = partition;
  const position = `It is on ${positionNamed(partition)}`;
  if (expiredRecords > 0)
    return `${position}, and the log no longer has ${offsetsNamed({ ...partition, firstOffset: offset, nextOffset: offset + expiredRecords })}.`;
  const byTime = `retention.ms deletes that record ${leftSeconds ? `in ${duration(leftSeconds)}` : 'at its next check'}`;
  const bySize = `retention.bytes deletes that record ${leftBytes ? `after ${bytes(leftBytes)} more` : 'at its next check'}`;
  return `${position}, and ${leftBytes === undefined ? byTime : bySize}. ${backlogOf(partition)}`;
}

function retentionRemedies(
  place: Reach,
  id: string,
  { isActive }: GroupRetention,
  first: EndangeredPartition,
): Remedy[] {
  const { topic, partition, expiredRecords, leftBytes } = first;
  return present(
    expiredRecords === 0 &&
      showRemedy(place, first, 'Get the group moving, or give it more members. See its next record:'),
    {
      advice:
        "Keep the topic's records until the group has caught up, if the volumes have room. For a Topic resource, set it there:",
      command: withName(
        place,
        'topics alter',
        topic,
        `--set ${leftBytes === undefined ? 'retention.ms' : 'retention.bytes'}=-1`,
      ),
    },
    expiredRecords > 0 && {
      advice:
        "With auto.offset.reset=latest it would also skip all that is left. Stop the group's members, and have it go on from there:",
      command: groupCommand(place, 'reset', id, `--topic ${topic}:${partition} --to earliest`),
    },
    !isActive && { advice: 'Or, if nobody needs the group any more:', command: groupCommand(place, 'delete', id) },
  );
}

function unseenGroups(list: GroupList): Finding[] {
  if (!hasGaps(list)) return [];
  const { unavailablePartitions } = list;
  const unknown = list.groups.filter(hasUnknownLag).map(({ id }) => id);
  return [
    {
      code: 'GroupsUnseen',
      severity: 'note',
      cause: 'Some consumer groups could not be examined',
      evidence: present(
        unavailablePartitions > 0 &&
          `No coordinator answered for ${counted(unavailablePartitions, 'partition')} of __consumer_offsets.`,
        unknown.length > 0 &&
          `Some leaders are busy or run release 0.1.0, and did not tell the lag of ${listed(unknown)}.`,
      ),
      remedies: [{ advice: 'Ask again in a moment. A new coordinator first loads its groups.' }],
    },
  ];
}

function backlogOf({ lagRecords, lagSeconds }: GroupPosition): string {
  const oldest = lagSeconds === null ? '' : `, and the oldest came ${duration(lagSeconds)} ago`;
  return `It is ${counted(lagRecords, 'record')} behind${oldest}.`;
}

function positionNamed(position: GroupPosition): string {
  const { offset, member } = position;
  return `${partitionNamed(position)} at offset ${offset}${member ? `, with ${memberNamed(member)}` : ''}`;
}

function memberNamed({ id, instanceId, clientId, clientHost }: GroupMember): string {
  return `member ${instanceId ?? id} (client ${clientId || 'without an id'} at ${clientHost.replace(/^\//, '')})`;
}

function showRemedy(place: Reach, { topic, partition, offset }: GroupPosition, advice: string): Remedy {
  // JSON also shows the key, the headers, and bytes that are no text.
  const flags = `--partition ${partition} --from ${offset} --max-records 1 -o json`;
  return { advice, command: withName(place, 'consume', topic, flags + flagsOf({ '--user': place.readerOf?.(topic) })) };
}

function groupCommand(place: Place, verb: string, id: string, flags?: string): string {
  return withName(place, `groups ${verb}`, id, flags);
}

/** A name that begins with a dash would be taken for a flag. */
function withName(place: Place, command: string, name: string, flags?: string): string {
  if (!name.startsWith('-')) return tidemark(place, present(command, shellWord(name), flags).join(' '));
  return `${tidemark(place, present(command, flags).join(' '))} -- ${shellWord(name)}`;
}
