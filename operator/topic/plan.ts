import { isDeepStrictEqual } from 'node:util';
import type { CreateTopic, TopicSummary, UpdateTopic } from '../../broker/admin/contract.ts';
import { validateTopicConfig } from '../../broker/metadata/topic-config.ts';
import type { Problem } from '../../crds/problems.ts';
import { type Topic, topicNameOf } from '../../crds/topic.ts';
import { checkSettings } from '../settings.ts';

export type ObservedTopic = Pick<TopicSummary, 'partitions' | 'replicas' | 'config'>;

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
  const { partitions, replicas } = topic.spec;
  const settings = checkSettings(topic.spec.config, validateTopicConfig);
  if (!settings.ok) return { action: 'refuse', reason: 'InvalidSpec', problems: settings.problems };
  const config = settings.value;
  if (observed === undefined) {
    return { action: 'create', request: { name: topicNameOf(topic), partitions, replicas, config } };
  }

  const problems = unsupportedChanges(topic, observed);
  if (problems.length > 0) return { action: 'refuse', reason: 'UnsupportedChange', problems };
  const request: UpdateTopic = {};
  if (partitions !== undefined && partitions > observed.partitions) request.partitions = partitions;
  if (!isDeepStrictEqual(config, { ...observed.config })) request.config = config;
  return Object.keys(request).length === 0 ? { action: 'none' } : { action: 'update', request };
}

function unsupportedChanges({ spec }: Topic, observed: ObservedTopic): Problem[] {
  const problems: Problem[] = [];
  if (spec.partitions !== undefined && spec.partitions < observed.partitions) {
    const remedy = `a topic cannot lose partitions; set it to ${observed.partitions} or more`;
    problems.push({ field: 'spec.partitions', value: spec.partitions, remedy });
  }
  if (spec.replicas !== undefined && spec.replicas !== observed.replicas) {
    const remedy = `the number of replicas cannot be changed here; set it to ${observed.replicas}, or reassign the partitions first`;
    problems.push({ field: 'spec.replicas', value: spec.replicas, remedy });
  }
  return problems;
}
