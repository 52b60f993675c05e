import { isDeepStrictEqual } from 'node:util';
import type { CreateTopic, TopicSummary, UpdateTopic } from '../../broker/admin/contract.ts';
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

function isHeadedFor({ replicas, maxReplicas, wantedReplicas }: ObservedTopic, factor: number): boolean {
  return wantedReplicas === null ? replicas === factor && maxReplicas === factor : wantedReplicas === factor;
}
