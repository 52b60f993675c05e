import { type ClusterImage, type PartitionState, type TopicState, topicNamed } from '../../metadata/image.ts';
import { isInternalTopic, isLegalTopicName } from '../../metadata/topic-names.ts';
import { type ElementOf, type RequestOf, type ResponseOf, ZERO_UUID } from '../../protocol/codec/schema.ts';
import { accept, ErrorCode } from '../../protocol/error-codes.ts';
import { Metadata } from '../../protocol/messages/metadata.ts';
import { metadataAccess } from '../access/topic-rules.ts';
import {
  advertisedControllerId,
  clusterOperations,
  type Endpoint,
  liveEndpoints,
  offlineReplicas,
} from '../cluster-view.ts';
import { at, forward } from '../forwarding.ts';
import { type Call, defineHandler, Hangup } from '../handler.ts';
import { missingTopicCode } from '../topic-lookup.ts';

type Request = RequestOf<typeof Metadata>;
type TopicResponse = ElementOf<ResponseOf<typeof Metadata>, 'topics'>;

/** A topic that is created within this time is in the same response, which spares the client a retry. */
const CREATION_WAIT_MS = 1000;

export const metadata = defineHandler(Metadata, metadataAccess, async (request, call) => {
  const { context, version } = call;
  const asked = version === 0 && request.topics?.length === 0 ? null : request.topics;
  const ids = new Set(asked?.map(({ topicId }) => topicId).filter((id) => id !== ZERO_UUID));
  // Versions 10 and 11 have a field for ids, which Kafka never served.
  if (asked !== null && (ids.size > 0 ? version < 12 : asked.some(({ name }) => name === null))) {
    const errorCode = ErrorCode.INVALID_REQUEST;
    return { errorCode, topics: asked.map(({ name, topicId }) => ({ errorCode, name: name ?? '', topicId })) };
  }
  const names = ids.size > 0 ? [] : [...new Set(asked?.map(({ name }) => name ?? ''))];
  const creationErrors = await createMissing(names, request, call);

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
        (name) => describe(topicNamed(image, name)) ?? withOperations(describeMissing(name, creationErrors.get(name))),
      ),
    ],
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? clusterOperations(call) : undefined,
  };
});

/** Gives, for each topic that it tried to create, the error to report should the topic still be missing. */
async function createMissing(names: readonly string[], request: Request, call: Call): Promise<Map<string, number>> {
  const { config, image } = call.context;
  if (!request.allowAutoTopicCreation || !config['auto.create.topics.enable']) return new Map();
  const missing = names.filter(
    (name) => !image.topicIdsByName.has(name) && isLegalTopicName(name) && !isInternalTopic(name),
  );
  const topics = missing.map((name) => accept({ name, config: {} }));
  const outcomes = await forward(call, 'createTopics', topics, { timeoutMs: CREATION_WAIT_MS });
  const transient: number[] = [ErrorCode.TOPIC_ALREADY_EXISTS, ErrorCode.REQUEST_TIMED_OUT, ErrorCode.NOT_CONTROLLER];
  return new Map(
    outcomes.map((outcome, index) => [
      at(missing, index),
      outcome.ok || transient.includes(outcome.errorCode) ? ErrorCode.LEADER_NOT_AVAILABLE : outcome.errorCode,
    ]),
  );
}

function describeMissing(name: string, creationError: number | undefined): TopicResponse {
  return {
    errorCode: creationError ?? missingTopicCode(name),
    name,
    isInternal: isInternalTopic(name),
  };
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
