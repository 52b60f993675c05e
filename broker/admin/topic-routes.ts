import { type ClusterImage, NO_LEADER, replicationFactor, type TopicState } from '../metadata/image.ts';
import { minInSyncReplicas, topicConfigOf, validateTopicConfig } from '../metadata/topic-config.ts';
import type { BrokerView } from './broker-view.ts';
import type { CreateTopic, TopicInfo, TopicList, TopicSummary, UpdateTopic } from './contract.ts';
import { ask, currentImage, existingTopic } from './controller-calls.ts';
import { partitionHealth } from './partition-health.ts';
import { RequestError } from './request-error.ts';
import { throttleInUse } from './throttle.ts';

export function listTopics(broker: BrokerView): TopicList {
  const image = currentImage(broker);
  const topics = [...image.topics.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  return { topics: topics.map((topic) => summaryOf(image, topic)) };
}

export function describeTopic(broker: BrokerView, name: string): TopicInfo {
  const image = currentImage(broker);
  const topic = existingTopic(image, name);
  const config = topicConfigOf(image, topic);
  const partitionStates = topic.partitions.map((state, partition) => ({
    partition,
    leader: state.leader === NO_LEADER ? null : state.leader,
    leaderEpoch: state.leaderEpoch,
    replicas: [...state.replicas],
    isr: [...state.isr],
    elr: [...state.elr],
    remembered: [...state.remembered],
    offline: [...state.offline],
    adding: [...state.adding],
    removing: [...state.removing],
    minIsr: minInSyncReplicas(config, replicationFactor(state)),
  }));
  return { ...summaryOf(image, topic), partitionStates };
}

export async function createTopic(broker: BrokerView, topic: CreateTopic): Promise<TopicInfo> {
  currentImage(broker);
  await ask(broker, 'createTopics', [{ ...topic, config: topic.config ?? {} }]);
  return describeTopic(broker, topic.name);
}

export async function updateTopic(broker: BrokerView, name: string, update: UpdateTopic): Promise<TopicInfo> {
  const topic = existingTopic(currentImage(broker), name);
  // Growing cannot be undone, so a bad config must be found first. A refused growth then leaves the config alone.
  const config = update.config && validateTopicConfig(update.config);
  if (config?.ok === false) throw RequestError.of(config);
  if (update.partitions !== undefined && update.partitions !== topic.partitions.length) {
    await ask(broker, 'createPartitions', [{ name, count: update.partitions }]);
  }
  if (config) await ask(broker, 'configureTopics', [{ name, config: { ...throttleInUse(topic), ...config.value } }]);
  return describeTopic(broker, name);
}

export async function deleteTopic(broker: BrokerView, name: string): Promise<void> {
  // By id, so that a request that is held up cannot delete a later topic of the same name.
  await ask(broker, 'deleteTopics', [{ topicId: existingTopic(currentImage(broker), name).id }]);
}

function summaryOf(image: ClusterImage, topic: TopicState): TopicSummary {
  return {
    name: topic.name,
    id: topic.id,
    partitions: topic.partitions.length,
    replicas: topic.partitions.map(replicationFactor).reduce((least, factor) => Math.min(least, factor)),
    config: topic.config,
    health: partitionHealth(image, [topic]),
  };
}
