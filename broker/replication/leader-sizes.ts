import type { PartitionSize } from '../controller-api/session-messages.ts';
import type { Replica } from './replica.ts';

export function leaderSizesOf(replicas: Iterable<Replica>): PartitionSize[] {
  const led = [...replicas].filter(({ isLeader, log }) => isLeader && log.sizeBytes > 0);
  return led.map(({ topicId, partition, log }) => [topicId, partition, log.sizeBytes]);
}
