import { type ClusterImage, isActive, type PartitionState } from '../metadata/image.ts';
import type { BrokerView } from './broker-view.ts';
import type { BrokerInfo, BrokerList, ClusterInfo, ElectLeaders, PartitionResults } from './contract.ts';
import { askPerPartition, currentImage, type PartitionName } from './controller-calls.ts';
import { partitionHealth } from './partition-health.ts';

/** Answers on an unregistered broker too, so that one can ask why a cluster does not form. */
export function describeCluster(broker: BrokerView): ClusterInfo {
  const { image } = broker;
  return {
    clusterId: image.clusterId || null,
    controllerId: image.controllerId < 0 ? null : image.controllerId,
    controllerEpoch: image.controllerEpoch,
    metadataVersion: image.version,
    servedBy: { id: broker.brokerId, registered: broker.registered, ...broker.readiness() },
    brokers: { total: image.brokers.size, active: [...image.brokers.values()].filter(isActive).length },
    topics: image.topics.size,
    partitions: partitionHealth(image, image.topics.values()),
  };
}

export function listBrokers(broker: BrokerView): BrokerList {
  const image = currentImage(broker);
  const brokers = new Map<number, BrokerInfo>();
  for (const { id, epoch, zone, peerAddress, listeners, fenced, shuttingDown } of image.brokers.values()) {
    const state = fenced ? 'fenced' : shuttingDown ? 'shuttingDown' : 'active';
    const controller = id === image.controllerId;
    brokers.set(id, { id, epoch, zone, state, controller, peerAddress, listeners, replicas: 0, leaders: 0 });
  }
  for (const { replicas, leader } of [...image.topics.values()].flatMap((topic) => topic.partitions)) {
    for (const holder of replicas.flatMap((id) => brokers.get(id) ?? [])) {
      holder.replicas++;
      if (holder.id === leader) holder.leaders++;
    }
  }
  return { brokers: [...brokers.values()].sort((a, b) => a.id - b.id) };
}

export async function electLeaders(broker: BrokerView, { kind, partitions }: ElectLeaders): Promise<PartitionResults> {
  const targets = partitions ?? findPartitions(currentImage(broker), (state) => state.leader !== state.replicas[0]);
  return { results: await askPerPartition(broker, 'electLeaders', targets, (id) => ({ ...id, kind })) };
}

export function findPartitions(
  image: ClusterImage,
  matches: (state: PartitionState) => boolean,
): (PartitionName & { readonly state: PartitionState })[] {
  return [...image.topics.values()].flatMap(({ name, partitions }) =>
    partitions.flatMap((state, partition) => (matches(state) ? [{ topic: name, partition, state }] : [])),
  );
}
