import type { NewTopic } from '../controller/requests.ts';
import { intendedBrokerCount } from '../metadata/layout.ts';
import type { CoordinatorContext } from './context.ts';

export const OFFSETS_TOPIC = '__consumer_offsets';

/** Kafka's choice: Java's hash of the string, without its sign. */
export function partitionOfGroup(groupId: string, partitionCount: number): number {
  let hash = 0;
  for (let index = 0; index < groupId.length; index++) hash = (Math.imul(hash, 31) + groupId.charCodeAt(index)) | 0;
  return (hash === -0x8000_0000 ? 0 : Math.abs(hash)) % partitionCount;
}

export function newOffsetsTopic({ config, image }: CoordinatorContext): NewTopic {
  const brokers = intendedBrokerCount(image, config);
  return {
    name: OFFSETS_TOPIC,
    partitions: config['offsets.topic.num.partitions'],
    replicas: config['offsets.topic.replication.factor'] ?? Math.min(3, brokers),
    config: {
      'cleanup.policy': 'compact',
      'compression.type': 'producer',
      'segment.bytes': String(config['offsets.topic.segment.bytes']),
    },
  };
}
