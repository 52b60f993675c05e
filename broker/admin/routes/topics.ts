import type {
  CreateTopic,
  PartitionInfo,
  TopicInfo,
  TopicList,
  TopicSummary,
  UpdateTopic,
} from '../../../admin-api/contract.ts';
import type { TopicChange } from '../../controller-api/requests.ts';
import { topicConfigOf } from '../../metadata/configs.ts';
import type { PartitionState, TopicState } from '../../metadata/entities/topics.ts';
import { type ClusterImage, NO_LEADER, replicationFactor } from '../../metadata/image.ts';
import { pinnedZone, targetReplicas } from '../../metadata/layout.ts';
import { minInSyncReplicas } from '../../settings/topic-config.ts';
import { ALL_TOPIC_SETTINGS } from '../../settings/topic-settings.ts';
import { topicHealth } from '../partition-health.ts';
import { RequestError } from '../request-error.ts';
import type { ChangeContext, RouteContext } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage, existingTopic } from './lookups.ts';
import { checkUnset } from './named-settings.ts';
import { throttleInUse } from './throttle.ts';

export function listTopics(broker: RouteContext): TopicList {
  const image = currentImage(broker);
  const topics = [...image.topics.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  return { topics: topics.map((topic) => summaryOf(image, topic)) };
}

export function describeTopic(broker: RouteContext, name: string): TopicInfo {
  const image = currentImage(broker);
  const topic = existingTopic(image, name);
  return { ...summaryOf(image, topic), defaults: image.topicDefaults, partitionStates: partitionInfosOf(image, topic) };
}

export function partitionInfosOf(image: ClusterImage, topic: TopicState): PartitionInfo[] {
  const config = topicConfigOf(image, topic);
  return topic.partitions.map((state, partition) => ({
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
}

export async function createTopic(broker: ChangeContext, topic: CreateTopic): Promise<TopicInfo> {
  currentImage(broker);
  await ask(broker, 'createTopics', [{ ...topic, config: topic.config ?? {} }]);
  return describeTopic(broker, topic.name);
}

export async function updateTopic(broker: ChangeContext, name: string, update: UpdateTopic): Promise<TopicInfo> {
  const topic = existingTopic(currentImage(broker), name);
  const { partitions, replicas, leaderZones } = update;
  const change = { name, partitions, replicas, leaderZones, settings: settingsChange(topic, update) };
  try {
    await ask(broker, 'changeTopics', [change]);
  } catch (error) {
    if (!(error instanceof RequestError && error.code === 'UNSUPPORTED_VERSION')) throw error;
    await changeInSteps(broker, topic, change);
  }
  return describeTopic(broker, name);
}

function settingsChange(topic: TopicState, { config, unset, replace }: UpdateTopic): TopicChange['settings'] {
  if (replace && config === undefined) {
    throw new RequestError('INVALID_REQUEST', 'replace needs config, which is {} to reset every setting.');
  }
  if ((config ?? unset) === undefined) return undefined;
  checkUnset(unset ?? [], config ?? {}, Object.keys({ ...ALL_TOPIC_SETTINGS, ...topic.config }));
  return replace ? { config: { ...throttleInUse(topic), ...config } } : { config: config ?? {}, unset: unset ?? [] };
}

/** A controller of release 0.1.0 takes one part at a time. Growing cannot be undone, so mistakes are looked for first. */
async function changeInSteps(broker: ChangeContext, topic: TopicState, change: TopicChange): Promise<void> {
  const { name, partitions: count, replicas, leaderZones, settings } = change;
  const goals = (replicas ?? leaderZones) === undefined ? [] : [{ name, replicas, leaderZones }];
  const configs = settings === undefined ? [] : [{ name, ...settings }];
  await ask(broker, 'setTopicGoals', goals, true);
  await ask(broker, 'configureTopics', configs, true);
  if (count !== undefined && count !== topic.partitions.length)
    await ask(broker, 'createPartitions', [{ name, count }]);
  await ask(broker, 'setTopicGoals', goals);
  await ask(broker, 'configureTopics', configs);
}

export async function deleteTopic(broker: ChangeContext, name: string): Promise<void> {
  // By id, so that a request that is held up cannot delete a later topic of the same name.
  await ask(broker, 'deleteTopics', [{ topicId: existingTopic(currentImage(broker), name).id }]);
}

function summaryOf(image: ClusterImage, topic: TopicState): TopicSummary {
  const { wantedReplicas = null, leaderZones = [], partitions } = topic;
  const factors = partitions.map(replicationFactor);
  const lacksFactor = (state: PartitionState): boolean =>
    wantedReplicas !== null &&
    (replicationFactor(state) !== wantedReplicas || targetReplicas(state).length !== wantedReplicas);
  const lacksZone = (state: PartitionState, partition: number): boolean => {
    const [zone, first = -1] = [pinnedZone(topic, partition), state.replicas[0]];
    return zone !== undefined && (image.brokers.get(first)?.zone !== zone || state.adding.includes(first));
  };
  return {
    name: topic.name,
    id: topic.id,
    partitions: topic.partitions.length,
    replicas: factors.reduce((least, factor) => Math.min(least, factor)),
    maxReplicas: factors.reduce((most, factor) => Math.max(most, factor)),
    wantedReplicas,
    leaderZones: [...leaderZones],
    pending: { replicas: partitions.filter(lacksFactor).length, leaderZones: partitions.filter(lacksZone).length },
    config: topic.config,
    health: topicHealth(image, topic),
  };
}
