import { type ClusterImage, type PartitionState, type TopicState, topicNamed } from '../../metadata/image.ts';
import { ErrorCode, type Refusal, refuse } from '../../protocol/error-codes.ts';
import { quoted } from '../../settings/setting.ts';
import type { BrokerView } from '../broker-view.ts';
import { RequestError } from '../request-error.ts';

export interface PartitionName {
  readonly topic: string;
  readonly partition: number;
}

/** An unregistered broker's copy may be old, and a caller that trusted it could take a topic for deleted. */
export function currentImage(broker: BrokerView): ClusterImage {
  if (broker.registered) return broker.image;
  const readiness = broker.readiness();
  const reason = readiness.ready ? 'it is not registered' : readiness.reason;
  throw new RequestError('BROKER_NOT_AVAILABLE', `Broker ${broker.brokerId} has no current metadata: ${reason}`);
}

export function existingTopic(image: ClusterImage, name: string): TopicState {
  const topic = topicNamed(image, name);
  if (topic === undefined) throw RequestError.of(unknownTopic(name));
  return topic;
}

export function unknownTopic(name: string): Refusal {
  return refuse(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, `There is no topic ${quoted(name)}.`);
}

export function findPartitions(
  image: ClusterImage,
  matches: (state: PartitionState) => boolean,
): (PartitionName & { readonly state: PartitionState })[] {
  return [...image.topics.values()].flatMap(({ name, partitions }) =>
    partitions.flatMap((state, partition) => (matches(state) ? [{ topic: name, partition, state }] : [])),
  );
}
