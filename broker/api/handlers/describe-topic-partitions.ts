import type { PartitionState } from '../../metadata/entities/topics.ts';
import { topicNamed } from '../../metadata/image.ts';
import { isInternalTopic } from '../../metadata/topic-names.ts';
import type { ElementOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { DescribeTopicPartitions } from '../../protocol/messages/describe-topic-partitions.ts';
import { describeTopicPartitionsAccess } from '../access/topic-rules.ts';
import { type Endpoint, liveEndpoints, offlineReplicas } from '../cluster-view.ts';
import { defineHandler } from '../handler.ts';
import { missingTopicCode } from '../topic-lookup.ts';

type TopicResponse = ElementOf<ResponseOf<typeof DescribeTopicPartitions>, 'topics'>;

const MAX_PARTITIONS_PER_PAGE = 2000;

export const describeTopicPartitions = defineHandler(
  DescribeTopicPartitions,
  describeTopicPartitionsAccess,
  (request, { context, listenerName, rights }) => {
    const { image } = context;
    const { cursor } = request;
    const asked = new Set(request.topics.map(({ name }) => name));
    if (cursor !== null && (cursor.partitionIndex < 0 || (asked.size > 0 && !asked.has(cursor.topicName)))) {
      return { topics: request.topics.map(({ name }) => ({ name, errorCode: ErrorCode.INVALID_REQUEST })) };
    }
    const names = [...(asked.size > 0 ? asked : image.topicIdsByName.keys())].filter(
      (name) => name >= (cursor?.topicName ?? ''),
    );
    const live = liveEndpoints(image, listenerName);
    const topics: TopicResponse[] = [];
    let room = Math.max(1, Math.min(request.responsePartitionLimit, MAX_PARTITIONS_PER_PAGE));
    for (const name of names.sort()) {
      if (room === 0) return { topics, nextCursor: { topicName: name, partitionIndex: 0 } };
      const topic = topicNamed(image, name);
      const common = {
        name,
        isInternal: isInternalTopic(name),
        topicAuthorizedOperations: rights.operationsOn('Topic', name),
      };
      if (topic === undefined) {
        topics.push({ ...common, errorCode: missingTopicCode(name) });
        continue;
      }
      const first = name === cursor?.topicName ? cursor.partitionIndex : 0;
      const partitions = topic.partitions
        .slice(first, first + room)
        .map((state, n) => describe(state, first + n, live));
      topics.push({ ...common, topicId: topic.id, partitions });
      const next = first + partitions.length;
      if (next < topic.partitions.length) return { topics, nextCursor: { topicName: name, partitionIndex: next } };
      room -= partitions.length;
    }
    return { topics };
  },
);

function describe(
  state: PartitionState,
  partitionIndex: number,
  live: ReadonlyMap<number, Endpoint>,
): ElementOf<TopicResponse, 'partitions'> {
  return {
    partitionIndex,
    leaderId: live.has(state.leader) ? state.leader : -1,
    leaderEpoch: state.leaderEpoch,
    replicaNodes: state.replicas,
    isrNodes: state.isr,
    eligibleLeaderReplicas: state.elr,
    lastKnownElr: state.remembered,
    offlineReplicas: offlineReplicas(state, live),
  };
}
