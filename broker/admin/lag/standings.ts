// Where groups stand on their partitions, as the coordinator and the partitions' leaders together know it.
import { topicOfOffset } from '../../groups/expiry.ts';
import type { Group } from '../../groups/group.ts';
import type { MemberView } from '../../groups/group-membership.ts';
import type { WithGroups } from '../../groups/part.ts';
import type { Job, Work } from '../../host/scheduler.ts';
import { each, Step } from '../../host/slices.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { TopicState } from '../../metadata/entities/topics.ts';
import { type ClusterImage, NO_LEADER, topicNamed } from '../../metadata/image.ts';
import type { WithCalls } from '../../peer/part.ts';
import { readerHashOf } from '../../replication/fetch-trails.ts';
import { askBrokers, PARTITIONS_PER_CALL, PartitionQuestions } from '../ask-brokers.ts';
import { HIGH_WATERMARKS, UNREAD, type Unread, type UnreadQuestion } from './unread.ts';

/** Groups are taken in batches of about this many partitions, which bounds the memory. */
const ROWS_PER_BATCH = 20_000;
const NOTHING_UNREAD: Unread = { expired: 0 };

/** A partition in which the group has an offset, or which a member has, or lately had. */
export interface Row {
  readonly topic: TopicState;
  readonly partition: number;
  readonly commit: { readonly offset: number; readonly atMs: number; readonly movedAtMs: number } | undefined;
  member: MemberView | undefined;
  /** These two stay undefined if the partition has no leader that knows them and answers. */
  highWatermark: number | undefined;
  unread: Unread | undefined;
}

export interface Standing {
  readonly group: Group;
  readonly state: string;
  readonly members: readonly MemberView[];
  /** Those that its present members consume. */
  readonly consumedTopics: ReadonlySet<string>;
  readonly rows: readonly Row[];
  /** Those that are working through a backlog on some partition. Undefined stands for a consumer that is no member. */
  readonly busyMembers: Set<MemberView | undefined>;
  /** By the cluster's clock. */
  readonly atMs: number;
  /** The value of group.stall.timeout.ms. */
  readonly timeoutMs: number;
}

type Context = BasicContext & WithCalls;

/** Groups may come and go meanwhile. */
export function* coordinatedGroups(broker: WithGroups): Generator<Group> {
  for (const table of broker.groups.servingTables().values()) yield* table.groups.values();
}

export function lagRecordsOf({ commit, highWatermark }: Row): number | undefined {
  return commit && highWatermark !== undefined ? Math.max(0, highWatermark - commit.offset) : undefined;
}

export function lagSecondsOf({ unread }: Row, atMs: number): number | undefined {
  return unread && Math.max(0, atMs - (unread.oldest?.arrivedAtMs ?? atMs)) / 1000;
}

/** It waits for other leaders, but only once for a frozen one, and never rejects. */
export async function visitStandings(
  broker: Context,
  work: Work,
  groups: Iterable<Group>,
  visit: (standing: Standing, step: Step) => Job,
): Promise<void> {
  const { scheduler } = broker.host;
  const [rest, step] = [groups[Symbol.iterator](), new Step()];
  const [silent, silentOnUnread] = [new Set<number>(), new Set<number>()];
  function* nextBatch(): Job<Standing[]> {
    const batch: Standing[] = [];
    for (let rows = 0; rows < ROWS_PER_BATCH; ) {
      const next = rest.next();
      if (next.done) break;
      const standing = yield* standingOf(broker, next.value, step);
      batch.push(standing);
      rows += 1 + standing.rows.length;
    }
    return batch;
  }
  function* visitAll(batch: readonly Standing[]): Job {
    for (const standing of batch) {
      yield* each(standing.rows, (row) => isWorkedOff(row, standing) && standing.busyMembers.add(row.member));
      yield* visit(standing, step);
      if (step.isFull(4)) yield;
    }
  }
  for (;;) {
    const batch = await scheduler.run(work, nextBatch());
    if (batch.length === 0) return;
    const { image } = broker;
    const questions = new PartitionQuestions(silent);
    await scheduler.run(
      work,
      each(rowsIn(batch), ([row]) => questions.add(leaderOf(image, row), row.topic.id, row.partition)),
    );
    const find = await questions.ask(broker, HIGH_WATERMARKS);
    const behind = new Map<number, [Row, UnreadQuestion][]>();
    const sortOut = ([row, standing]: [Row, Standing]): void => {
      const leader = leaderOf(image, row);
      row.highWatermark = find(leader, row.topic.id, row.partition);
      if (row.highWatermark === undefined) return;
      if (row.highWatermark <= (row.commit?.offset ?? 0)) row.unread = NOTHING_UNREAD;
      else
        behind
          .set(leader, behind.get(leader) ?? [])
          .get(leader)
          ?.push([row, questionOf(row, standing)]);
    };
    await scheduler.run(work, each(rowsIn(batch), sortOut));
    await Promise.all([...behind].map(([leader, asked]) => askUnread(broker, leader, asked, silentOnUnread)));
    await scheduler.run(work, visitAll(batch));
  }
}

export function leaderOf(image: ClusterImage, { topic, partition }: Pick<Row, 'topic' | 'partition'>): number {
  return image.topics.get(topic.id)?.partitions[partition]?.leader ?? NO_LEADER;
}

function isWorkedOff({ commit, unread }: Row, { atMs, timeoutMs }: Standing): boolean {
  const sinceMs = atMs - timeoutMs;
  const { askedAtMs = 0, unaskedSinceMs = atMs } = unread?.fetching ?? {};
  if (askedAtMs > sinceMs && unaskedSinceMs <= sinceMs) return true;
  return commit !== undefined && commit.movedAtMs > sinceMs && (unread?.oldest?.arrivedAtMs ?? atMs) <= sinceMs;
}

function* rowsIn(batch: readonly Standing[]): Generator<[Row, Standing]> {
  for (const standing of batch) for (const row of standing.rows) yield [row, standing];
}

function questionOf({ topic, partition, commit, member }: Row, { group, timeoutMs }: Standing): UnreadQuestion {
  if (commit !== undefined) return [topic.id, partition, commit.offset];
  const { lastDeparted, wokeAtMs = 0, unsettledAtMs = 0 } = group.history ?? {};
  const joinedMs = member && ([unsettledAtMs, unsettledAtMs + timeoutMs / 4] as const);
  const { clientId = '', clientHost = '' } = member ?? lastDeparted ?? {};
  // A host is written as Java writes it, after a slash.
  const readerHash = readerHashOf(clientId, clientHost.slice(1));
  return [
    topic.id,
    partition,
    { readerHash, goesByFetches: !group.offsets.byTopic.has(topic.name), wokeAtMs, joinedMs },
  ];
}

async function askUnread(
  broker: Context,
  leader: number,
  asked: readonly [Row, UnreadQuestion][],
  silent: Set<number>,
): Promise<void> {
  for (let at = 0; at < asked.length && !silent.has(leader); at += PARTITIONS_PER_CALL) {
    const part = asked.slice(at, at + PARTITIONS_PER_CALL);
    const result = (await askBrokers(broker, UNREAD, [[leader, part.map(([, question]) => question)]])).get(leader);
    if (!result?.answered) silent.add(leader);
    else for (const [index, [row]] of part.entries()) row.unread = result.answer[index] ?? undefined;
  }
}

function* standingOf(broker: Context, group: Group, step: Step): Job<Standing> {
  const { image } = broker;
  const { membership, offsets, history } = group;
  const { state } = membership;
  const atMs = broker.host.clock.wallMs();
  const rows: Row[] = [];
  const byTopic = new Map<string, Row[]>();
  const rowOf = (topic: TopicState, partition: number, commit?: Row['commit']): Row => {
    const ofTopic = byTopic.get(topic.id) ?? [];
    byTopic.set(topic.id, ofTopic);
    const known = ofTopic[partition];
    if (known !== undefined) return known;
    const row = { topic, partition, commit, member: undefined, highWatermark: undefined, unread: undefined };
    ofTopic[partition] = row;
    rows.push(row);
    return row;
  };
  if (step.isFull(4)) yield;
  for (const [name, partitions] of offsets.byTopic) {
    for (const [partition, committed] of partitions) {
      const { offset, committedAtMs } = committed;
      const topic = topicOfOffset(image, name, committed);
      const movedAtMs = partitions.movedAtMs(partition) ?? committedAtMs;
      // Clients commit -1 to say that they have no position.
      if (topic !== undefined && offset >= 0) rowOf(topic, partition, { offset, atMs: committedAtMs, movedAtMs });
      if (step.isFull()) yield;
    }
  }
  const members: MemberView[] = [];
  // While it rebalances, a topic may be with nobody.
  const consumedTopics = new Set(state === 'Stable' ? [] : membership.consumedTopics());
  for (const member of membership.describeMembers(image)) {
    members.push(member);
    for (const { topic: name, partitions } of member.assigned) {
      const topic = topicNamed(image, name);
      consumedTopics.add(name);
      for (const partition of partitions) {
        // A client may have written the assignment, so it may name partitions that do not exist.
        if (topic?.partitions[partition]) rowOf(topic, partition).member = member;
        if (step.isFull()) yield;
      }
    }
    if (step.isFull(4)) yield;
  }
  for (const name of state !== 'Stable' && history?.keepsReturning ? history.departedTopics : []) {
    const topic = topicNamed(image, name);
    if (topic !== undefined) yield* each(topic.partitions.keys(), (partition) => rowOf(topic, partition));
  }
  return {
    group,
    state,
    members,
    consumedTopics,
    rows,
    busyMembers: new Set(),
    atMs,
    timeoutMs: group.services.stallTimeoutMs(),
  };
}
