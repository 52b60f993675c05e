import type { WithController } from '../../controller-api/context.ts';
import type { PartitionState, TopicState } from '../../metadata/entities/topics.ts';
import { type ClusterImage, topicNamed } from '../../metadata/image.ts';
import { isInternalTopic } from '../../metadata/topic-names.ts';
import { type ElementOf, type ResponseOf, ZERO_UUID } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { Metadata } from '../../protocol/messages/metadata.ts';
import { metadataAccess } from '../access/topic-rules.ts';
import type { WithAutomaticCreation } from '../automatic-creation.ts';
import {
  advertisedControllerId,
  clusterOperations,
  type Endpoint,
  liveEndpoints,
  offlineReplicas,
} from '../cluster-view.ts';
import type { Call } from '../handler.ts';
import { defineHandler, Hangup } from '../handler.ts';
import { missingTopicCode } from '../topic-lookup.ts';

type TopicResponse = ElementOf<ResponseOf<typeof Metadata>, 'topics'>;

export const metadata = defineHandler(
  Metadata,
  metadataAccess,
  async (request, call: Call<WithAutomaticCreation & WithController>) => {
    const { context, version } = call;
    const asked = version === 0 && request.topics?.length === 0 ? null : request.topics;
    const ids = new Set(asked?.map(({ topicId }) => topicId).filter((id) => id !== ZERO_UUID));
    // Versions 10 and 11 have a field for ids, which Kafka never served.
    if (asked !== null && (ids.size > 0 ? version < 12 : asked.some(({ name }) => name === null))) {
      const errorCode = ErrorCode.INVALID_REQUEST;
      return { errorCode, topics: asked.map(({ name, topicId }) => ({ errorCode, name: name ?? '', topicId })) };
    }
    const names = ids.size > 0 ? [] : [...new Set(asked?.map(({ name }) => name ?? ''))];
    const creates = request.allowAutoTopicCreation && context.config['auto.create.topics.enable'];
    const coming = creates ? await call.context.automaticCreation.createMissing(names, call) : undefined;

    const { image } = context;
    const live = liveEndpoints(image, call.listenerName);
    // Clients replace the brokers that they know with this list, and an empty one would strand them.
    if (live.size === 0 || !context.registered) return new Hangup('this broker knows of no live broker');
    const withOperations = (topic: TopicResponse): TopicResponse =>
      request.includeTopicAuthorizedOperations
        ? { ...topic, topicAuthorizedOperations: call.rights.operationsOn('Topic', topic.name ?? '') }
        : topic;
    const describe = (topic: TopicState | undefined): TopicResponse | undefined =>
      topic && withOperations(describeTopic(topic, version, image, live));
    return {
      brokers: [...live.values()],
      clusterId: image.clusterId,
      controllerId: advertisedControllerId(call, live),
      topics: [
        ...[...(asked === null ? image.topics.keys() : ids)].map(
          (topicId) =>
            describe(image.topics.get(topicId)) ?? { errorCode: ErrorCode.UNKNOWN_TOPIC_ID, name: null, topicId },
        ),
        ...names.map(
          (name) => describe(topicNamed(image, name)) ?? withOperations(describeMissing(name, coming?.has(name))),
        ),
      ],
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? clusterOperations(call) : undefined,
    };
  },
);

function describeMissing(name: string, isComing = false): TopicResponse {
  const errorCode = isComing ? ErrorCode.LEADER_NOT_AVAILABLE : missingTopicCode(name);
  return { errorCode, name, isInternal: isInternalTopic(name) };
}

function describeTopic(
  topic: TopicState,
  version: number,
  image: ClusterImage,
  live: ReadonlyMap<number, Endpoint>,
): TopicResponse {
  // Clients of version 0 fail on a replica that is not among the brokers.
  const listed = (ids: readonly number[]): readonly number[] =>
    version === 0 ? ids.filter((id) => live.has(id)) : ids;
  return {
    name: topic.name,
    topicId: topic.id,
    isInternal: isInternalTopic(topic.name),
    partitions: topic.partitions.map((state, partitionIndex) => ({
      errorCode: partitionError(state, version, image, live),
      partitionIndex,
      leaderId: live.has(state.leader) ? state.leader : -1,
      leaderEpoch: state.leaderEpoch,
      replicaNodes: listed(state.replicas),
      isrNodes: listed(state.isr),
      offlineReplicas: offlineReplicas(state, live),
    })),
  };
}

function partitionError(
  state: PartitionState,
  version: number,
  image: ClusterImage,
  live: ReadonlyMap<number, Endpoint>,
): number {
  if (!live.has(state.leader)) {
    const lacksListener = image.brokers.get(state.leader)?.fenced === false;
    return lacksListener && version >= 6 ? ErrorCode.LISTENER_NOT_FOUND : ErrorCode.LEADER_NOT_AVAILABLE;
  }
  return version === 0 && state.replicas.some((id) => !live.has(id)) ? ErrorCode.REPLICA_NOT_AVAILABLE : ErrorCode.NONE;
}
