import { topicOfOffset } from '../groups/expiry.ts';
import type { Group } from '../groups/group.ts';
import type { WithGroups } from '../groups/part.ts';
import type { BasicContext } from '../lifecycle/part.ts';
import type { TopicState } from '../metadata/entities/topics.ts';
import { NO_LEADER } from '../metadata/image.ts';
import type { WithCalls } from '../peer/part.ts';
import type { WithReplicas } from '../replication/part.ts';
import { type PartitionCall, PartitionQuestions, servePartitionCall } from './ask-brokers.ts';

const HIGH_WATERMARKS: PartitionCall<number> = { name: 'highWatermarks' };

export interface GroupLag {
  readonly group: string;
  readonly topic: string;
  readonly partition: number;
  readonly committedOffset: number;
  /** Undefined, like the lag, if the partition has no leader that knows it and answers. */
  readonly highWatermark: number | undefined;
  readonly records: number | undefined;
}

export function serveHighWatermarks(broker: WithCalls & WithReplicas): void {
  servePartitionCall(broker, HIGH_WATERMARKS, (replica) =>
    replica.isLeader && replica.highWatermarkIsCurrent ? replica.highWatermark : undefined,
  );
}

export function coordinatedGroups(broker: WithGroups): [string, Group][] {
  return [...broker.groups.servingTables().values()].flatMap((table) => [...table.groups]);
}

/** One entry for each committed offset of the groups, by default all that this broker coordinates. Never rejects. */
export async function groupLags(
  broker: BasicContext & WithCalls & WithGroups,
  groups = coordinatedGroups(broker),
): Promise<GroupLag[]> {
  const commits: { group: string; topic: TopicState; partition: number; offset: number }[] = [];
  for (const [group, { offsets }] of groups) {
    for (const [name, partitions] of offsets.byTopic) {
      for (const [partition, committed] of partitions) {
        const topic = topicOfOffset(broker.image, name, committed);
        const offset = Number(committed.offset);
        // Clients commit -1 to say that they have no position.
        if (topic !== undefined && offset >= 0) commits.push({ group, topic, partition, offset });
      }
    }
  }
  const highWatermarkOf = await askHighWatermarks(broker, commits);
  return commits.map(({ group, topic, partition, offset }) => {
    const highWatermark = highWatermarkOf(topic, partition);
    const records = highWatermark === undefined ? undefined : Math.max(0, highWatermark - offset);
    return { group, topic: topic.name, partition, committedOffset: offset, highWatermark, records };
  });
}

export async function askHighWatermarks(
  broker: BasicContext & WithCalls,
  partitions: Iterable<{ topic: TopicState; partition: number }>,
): Promise<(topic: TopicState, partition: number) => number | undefined> {
  const leaderOf = (topic: TopicState, partition: number): number => topic.partitions[partition]?.leader ?? NO_LEADER;
  const questions = new PartitionQuestions();
  for (const { topic, partition } of partitions) questions.add(leaderOf(topic, partition), topic.id, partition);
  const find = await questions.ask(broker, HIGH_WATERMARKS);
  return (topic, partition) => find(leaderOf(topic, partition), topic.id, partition);
}
