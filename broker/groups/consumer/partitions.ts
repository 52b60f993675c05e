import { type ClusterImage, topicNamed } from '../../metadata/image.ts';
import { ZERO_UUID } from '../../protocol/codec/schema.ts';
import type { NamedPartitions } from '../group-membership.ts';

/** A topic's id and a partition's index in one string, so that an assignment is a plain set. */
export type PartitionKey = string;

export interface TopicPartitions {
  readonly topicId: string;
  readonly partitions: readonly number[];
}

export const NO_PARTITIONS: ReadonlySet<PartitionKey> = new Set();

export function keyOf(topicId: string, partition: number): PartitionKey {
  return `${topicId}${partition}`;
}

export function topicIdOf(key: PartitionKey): string {
  return key.slice(0, ZERO_UUID.length);
}

export function keysOf(topics: readonly TopicPartitions[]): PartitionKey[] {
  return topics.flatMap(({ topicId, partitions }) => partitions.map((partition) => keyOf(topicId, partition)));
}

export function byTopic(keys: Iterable<PartitionKey>): TopicPartitions[] {
  const topics = new Map<string, number[]>();
  for (const key of keys) {
    const partitions = topics.get(topicIdOf(key)) ?? [];
    if (partitions.length === 0) topics.set(topicIdOf(key), partitions);
    partitions.push(Number(key.slice(ZERO_UUID.length)));
  }
  return [...topics].map(([topicId, partitions]) => ({ topicId, partitions: partitions.sort((a, b) => a - b) }));
}

/** Leaves out the topics that have been deleted. */
export function withNames(image: ClusterImage, keys: Iterable<PartitionKey>): (TopicPartitions & NamedPartitions)[] {
  return byTopic(keys).flatMap((each) => {
    const topic = image.topics.get(each.topicId)?.name;
    return topic === undefined ? [] : { ...each, topic };
  });
}

/** Leaves out the partitions that do not exist. */
export function keysOfNamed(image: ClusterImage, topics: readonly NamedPartitions[]): PartitionKey[] {
  return topics.flatMap(({ topic: name, partitions }) => {
    const topic = topicNamed(image, name);
    return partitions.flatMap((partition) => (topic?.partitions[partition] ? keyOf(topic.id, partition) : []));
  });
}
