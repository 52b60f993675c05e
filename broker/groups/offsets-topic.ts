import type { NewTopic } from '../controller/requests.ts';
import type { CoordinatorContext } from '../coordination/role.ts';
import { intendedBrokerCount } from '../metadata/layout.ts';
import { defaultReplicationFactor } from '../metadata/topic-config.ts';

export const OFFSETS_TOPIC = '__consumer_offsets';

export function newOffsetsTopic({ config, image }: CoordinatorContext): NewTopic {
  const brokers = intendedBrokerCount(image, config);
  return {
    name: OFFSETS_TOPIC,
    partitions: config['offsets.topic.num.partitions'],
    replicas: config['offsets.topic.replication.factor'] ?? defaultReplicationFactor(brokers),
    config: {
      'cleanup.policy': 'compact',
      'compression.type': 'producer',
      'segment.bytes': String(config['offsets.topic.segment.bytes']),
    },
  };
}
