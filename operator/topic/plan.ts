import { isDeepStrictEqual } from 'node:util';
import type { CreateTopic, TopicSummary, UpdateTopic } from '../../broker/admin/contract.ts';
import { typedValues } from '../../broker/metadata/catalogue/setting.ts';
import { TOPIC_SETTINGS } from '../../broker/metadata/catalogue/topic-settings.ts';
import { validateTopicConfig } from '../../broker/metadata/topic-config.ts';
import type { Problem } from '../../crds/problems.ts';
import { type Topic, topicNameOf } from '../../crds/topic.ts';
import { checkSettings } from '../settings.ts';

export type ObservedTopic = Pick<
  TopicSummary,
  'partitions' | 'replicas' | 'maxReplicas' | 'wantedReplicas' | 'leaderZones' | 'config'
>;

export interface TopicRefusal {
  readonly action: 'refuse';
  readonly reason: 'InvalidSpec' | 'UnsupportedChange';
  readonly problems: readonly Problem[];
}

export type TopicPlan =
  | { readonly action: 'none' }
  | { readonly action: 'create'; readonly request: CreateTopic }
  | { readonly action: 'update'; readonly request: UpdateTopic }
  | TopicRefusal;

/** What makes the cluster's topic match its resource. A resource with any problem changes nothing. */
export function planTopic(topic: Topic, observed: ObservedTopic | undefined): TopicPlan {
  const { partitions, replicas, leaderZones } = topic.spec;
  const settings = checkSettings(topic.spec.config, validateTopicConfig);
  if (!settings.ok) return { action: 'refuse', reason: 'InvalidSpec', problems: settings.problems };
  const config = settings.value;
  if (observed === undefined) {
    return { action: 'create', request: { name: topicNameOf(topic), partitions, replicas, leaderZones, config } };
  }

  if (partitions !== undefined && partitions < observed.partitions) {
    const remedy = `a topic cannot lose partitions; set it to ${observed.partitions} or more`;
    const problems = [{ field: 'spec.partitions', value: partitions, remedy }];
    return { action: 'refuse', reason: 'UnsupportedChange', problems };
  }
  const request: UpdateTopic = {};
  if (partitions !== undefined && partitions > observed.partitions) request.partitions = partitions;
  if (replicas !== undefined && !isHeadedFor(observed, replicas)) request.replicas = replicas;
  if (!isDeepStrictEqual(leaderZones ?? [], observed.leaderZones)) request.leaderZones = leaderZones ?? [];
  if (!isDeepStrictEqual(config, { ...observed.config })) request.config = config;
  return Object.keys(request).length === 0 ? { action: 'none' } : { action: 'update', request };
}

/** The topic's own settings that keep records which the defaults would delete, and that its new resource does not mention. */
export function lossesByAdoption({ spec }: Topic, { config }: ObservedTopic): Problem[] {
  const { 'retention.ms': retentionMs, 'cleanup.policy': policy } = typedValues(TOPIC_SETTINGS, config);
  const keepsMore = {
    'retention.ms': retentionMs < 0 || retentionMs > Number(TOPIC_SETTINGS['retention.ms'].default),
    'cleanup.policy': !policy.includes('delete'),
  };
  const unlisted = Object.entries(keepsMore).flatMap(([key, keeps]) => (keeps && !(key in spec.config) ? key : []));
  return unlisted.map((key) => ({
    field: 'spec.config',
    value: spec.config,
    remedy: `the existing topic has ${key}=${config[key]}, and without that it could lose records; list ${key}`,
  }));
}

function isHeadedFor({ replicas, maxReplicas, wantedReplicas }: ObservedTopic, factor: number): boolean {
  return wantedReplicas === null ? replicas === factor && maxReplicas === factor : wantedReplicas === factor;
}
