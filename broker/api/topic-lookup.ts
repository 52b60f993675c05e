import type { TopicState } from '../metadata/entities/topics.ts';
import { type ClusterImage, type PartitionId, topicNamed } from '../metadata/image.ts';
import { isLegalTopicName } from '../metadata/topic-names.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { WithPartitions } from '../replication/part.ts';
import type { ServedPartition } from '../replication/served-partition.ts';
import { quoted } from '../settings/setting.ts';

/** The error code for a name that no topic has. */
export function missingTopicCode(name: string): number {
  return isLegalTopicName(name) ? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION : ErrorCode.INVALID_TOPIC_EXCEPTION;
}

/** The topic, or an error code. */
export function findTopic(image: ClusterImage, by: 'id' | 'name', key: string): TopicState | number {
  if (by === 'id') return image.topics.get(key) ?? ErrorCode.UNKNOWN_TOPIC_ID;
  return topicNamed(image, key) ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
}

/** This broker's replica if it may serve a request that names the leader epoch (-1 for none), or else an error code. */
export function findReplica(
  context: WithPartitions,
  topic: TopicState | number,
  partition: number,
  leaderEpoch: number,
  needs: 'leader' | 'replica',
): ServedPartition | number {
  if (typeof topic === 'number') return topic;
  if (topic.partitions[partition] === undefined) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  const replica = context.partitions.find(topic.id, partition);
  if (replica === undefined) return ErrorCode.NOT_LEADER_OR_FOLLOWER;
  const errorCode = replica.check(leaderEpoch, needs);
  return errorCode === ErrorCode.NONE ? replica : errorCode;
}

export function identifyPartition(image: ClusterImage, name: string, partition: number): OrRefusal<PartitionId> {
  const topic = topicNamed(image, name);
  if (topic?.partitions[partition] !== undefined) return accept({ topicId: topic.id, partition });
  return refuse(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, `There is no partition ${partition} of a topic ${quoted(name)}.`);
}

/** Each topic and partition once, by its last mention. A request that repeats them cannot multiply the work. */
export function partitionsByTopic<Entry, Partition>(
  entries: readonly Entry[],
  split: (entry: Entry) => readonly [name: string, partitions: readonly Partition[]],
  indexOf: (partition: Partition) => number,
): [name: string, partitions: Partition[]][] {
  const topics = new Map<string, Map<number, Partition>>();
  for (const [name, partitions] of entries.map(split)) {
    const known = topics.get(name) ?? new Map<number, Partition>();
    for (const partition of partitions) known.set(indexOf(partition), partition);
    topics.set(name, known);
  }
  return [...topics].map(([name, partitions]) => [name, [...partitions.values()]]);
}
