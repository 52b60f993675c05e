import type { Outcome } from '../protocol/error-codes.ts';
import { canonicalValues, invalidConfig, typedValues, type ValuesOf } from './catalogue/setting.ts';
import { ALL_TOPIC_SETTINGS, TOPIC_SETTINGS } from './catalogue/topic-settings.ts';
import type { ClusterImage, ConfigValues, TopicState } from './image.ts';

export type TopicConfig = ValuesOf<typeof TOPIC_SETTINGS>;

const resolved = new WeakMap<ConfigValues, WeakMap<ConfigValues, TopicConfig>>();

/** The topic's own settings, over the cluster's defaults, over the built-in ones. The same inputs give the same object. */
export function topicConfigOf(image: ClusterImage, topic: TopicState): TopicConfig {
  let byOwnValues = resolved.get(image.topicDefaults);
  if (byOwnValues === undefined) {
    byOwnValues = new WeakMap();
    resolved.set(image.topicDefaults, byOwnValues);
  }
  let config = byOwnValues.get(topic.config);
  if (config === undefined) {
    config = typedValues(TOPIC_SETTINGS, { ...image.topicDefaults, ...topic.config });
    byOwnValues.set(topic.config, config);
  }
  return config;
}

/** Checks settings as a user wrote them, and gives them as canonical text. */
export function validateTopicConfig(values: ConfigValues): Outcome<ConfigValues> {
  const canonical = canonicalValues(ALL_TOPIC_SETTINGS, 'topic setting', values);
  if (!canonical.ok) return canonical;
  const { 'min.compaction.lag.ms': minMs, 'max.compaction.lag.ms': maxMs } = canonical.value;
  if (minMs === undefined || maxMs === undefined || BigInt(minMs) <= BigInt(maxMs)) return canonical;
  return invalidConfig(
    `Invalid value "${maxMs}" for max.compaction.lag.ms: expected at least min.compaction.lag.ms, which is ${minMs}.`,
  );
}

export function minInSyncReplicas(config: TopicConfig, replicationFactor: number): number {
  return Math.min(config['min.insync.replicas'] ?? defaultMinInSyncReplicas(replicationFactor), replicationFactor);
}

export function defaultReplicationFactor(brokers: number): number {
  return Math.min(3, brokers);
}

export function defaultMinInSyncReplicas(replicationFactor: number): number {
  return replicationFactor >= 3 ? 2 : 1;
}
