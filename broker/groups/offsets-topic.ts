import type { NewTopic } from '../controller-api/requests.ts';
import type { CoordinatorContext } from '../coordination/role.ts';
import { intendedBrokerCount } from '../metadata/layout.ts';
import { OFFSETS_TOPIC } from '../metadata/topic-names.ts';
import { defaultReplicationFactor } from '../settings/topic-config.ts';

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
