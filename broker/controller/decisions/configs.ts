import { type BrokerConfig, topicDefaultsOf, validateDynamicBrokerConfig } from '../../metadata/broker-config.ts';
import { ALL_BROKERS, type ConfigValues, replicationFactor, topicNamed } from '../../metadata/image.ts';
import { minInSyncReplicas, validateTopicConfig } from '../../metadata/topic-config.ts';
import { accept, ErrorCode, type Outcome, refuse } from '../../protocol/error-codes.ts';
import type { BrokerConfigChange, TopicConfigChange } from '../requests.ts';
import { afterMinIsrChange } from './isr-changes.ts';
import type { Plan } from './plan.ts';
import { unknownTopic } from './topics.ts';

export function configureTopic(plan: Plan, { name, ...change }: TopicConfigChange): Outcome<null> {
  const topic = topicNamed(plan.image, name);
  if (topic === undefined) return unknownTopic(name);
  const config = validateTopicConfig(changed(topic.config, change));
  if (!config.ok) return config;
  if (!sameValues(config.value, topic.config)) {
    reconfigure(plan, [topic.id], () => plan.draft.add({ type: 'topic', id: topic.id, name, config: config.value }));
  }
  return accept(null);
}

export function publishTopicDefaults(plan: Plan, own: BrokerConfig): void {
  const config = {
    ...topicDefaultsOf(own.explicit),
    ...topicDefaultsOf(plan.image.brokerConfigs.get(ALL_BROKERS) ?? {}),
  };
  if (sameValues(config, plan.image.topicDefaults)) return;
  reconfigure(plan, [...plan.image.topics.keys()], () => plan.draft.add({ type: 'topicDefaults', config }));
}

export function configureBroker(
  plan: Plan,
  own: BrokerConfig,
  { brokerId, ...change }: BrokerConfigChange,
): Outcome<null> {
  if (brokerId !== ALL_BROKERS && !plan.image.brokers.has(brokerId)) {
    return refuse(ErrorCode.INVALID_REQUEST, `There is no broker ${brokerId}.`);
  }
  const present = plan.image.brokerConfigs.get(brokerId) ?? {};
  const config = validateDynamicBrokerConfig(changed(present, change), brokerId);
  if (!config.ok) return config;
  if (!sameValues(config.value, present)) {
    plan.draft.add({ type: 'brokerConfig', brokerId, config: config.value });
    publishTopicDefaults(plan, own);
  }
  return accept(null);
}

function changed(present: ConfigValues, { config, unset }: Omit<TopicConfigChange, 'name'>): ConfigValues {
  if (unset === undefined) return config;
  return { ...Object.fromEntries(Object.entries(present).filter(([key]) => !unset.includes(key))), ...config };
}

/** The partitions change in the same commit, so no leader ever sees a min ISR that its ELR does not go with. */
function reconfigure(plan: Plan, topicIds: readonly string[], change: () => void): void {
  const earlier = topicIds.map((topicId) => ({ topicId, config: plan.configOf(topicId) }));
  change();
  for (const { topicId, config } of earlier) {
    for (const [partition, state] of plan.image.topics.get(topicId)?.partitions.entries() ?? []) {
      const id = { topicId, partition };
      const minIsr = plan.minIsrOf(id, state);
      const isSame = minIsr === minInSyncReplicas(config, replicationFactor(state));
      plan.revise(id, isSame ? state : afterMinIsrChange(state, minIsr));
    }
  }
}

function sameValues(a: ConfigValues, b: ConfigValues): boolean {
  return Object.keys(a).length === Object.keys(b).length && Object.entries(a).every(([key, text]) => b[key] === text);
}
