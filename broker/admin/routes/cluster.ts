import type { BrokerInfo, BrokerList, ClusterInfo } from '../../../admin-api/contract.ts';
import type { WithSession } from '../../controller-api/context.ts';
import type { Job } from '../../host/scheduler.ts';
import { each } from '../../host/slices.ts';
import { isStandingBy } from '../../metadata/held-out.ts';
import { sortedSet } from '../../metadata/id-lists.ts';
import { isActive, NO_LEADER } from '../../metadata/image.ts';
import { shapeGroups } from '../../metadata/index/queries.ts';
import { isReassigning, preferredLeader } from '../../metadata/layout.ts';
import { isPlainSize } from '../../metadata/members.ts';
import { statusOf } from '../../metadata/standing.ts';
import { describeHealing } from '../healing-figures.ts';
import { clusterHealth, oncePerImage } from '../image-figures.ts';
import type { ChangeContext, RouteContext } from '../route.ts';
import { ask } from './ask-controller.ts';
import { currentImage } from './lookups.ts';

/** Answers on an unregistered broker too, so that one can ask why a cluster does not form. */
export function* describeCluster(broker: RouteContext): Job<ClusterInfo> {
  const { image } = broker;
  const ids = sortedSet(image.brokers.keys());
  return {
    clusterId: image.clusterId || null,
    controllerId: image.controllerId < 0 ? null : image.controllerId,
    controllerEpoch: image.controllerEpoch,
    metadataVersion: image.version,
    format: image.format,
    servedBy: { id: broker.brokerId, registered: broker.registered, ...broker.readiness() },
    brokers: {
      total: image.brokers.size,
      active: [...image.brokers.values()].filter(isActive).length,
      highestId: image.brokers.size === 0 ? null : Math.max(...image.brokers.keys()),
      ids: isPlainSize(ids) || ids.length === 0 ? undefined : ids,
    },
    topics: image.topics.size,
    partitions: yield* clusterHealth(image),
  };
}

export function* listBrokers(broker: RouteContext & WithSession): Job<BrokerList> {
  const image = currentImage(broker);
  const { brokers } = yield* brokersOf(image);
  const healing = yield* describeHealing(image, broker.config);
  const probationOf = ({ id, probation }: BrokerInfo): BrokerInfo['probation'] =>
    probation && { ...probation, healthyMs: broker.session.healthyMs(id, probation) };
  return { brokers: brokers.map((info) => ({ ...info, probation: probationOf(info), ...healing.get(info.id) })) };
}

const brokersOf = oncePerImage(function* (image): Job<BrokerList> {
  const brokers = new Map<number, BrokerInfo>();
  for (const { id, epoch, zone, node, peerAddress, listeners } of image.brokers.values()) {
    const status = {
      ...statusOf(image, id),
      down: undefined,
      filling: undefined,
      controller: id === image.controllerId,
    };
    const counts = { replicas: 0, leaders: 0, outOfSync: 0, dueToLead: 0 };
    brokers.set(id, { id, epoch, zone, node, ...status, peerAddress, listeners, ...counts });
  }
  yield* each(shapeGroups(image), ({ shape, minIsr, count }) => {
    const { replicas, leader, isr, adding } = shape;
    for (const holder of replicas.flatMap((id) => brokers.get(id) ?? [])) {
      holder.replicas += count;
      if (holder.id === leader) holder.leaders += count;
      else if (leader === NO_LEADER || adding.includes(holder.id)) continue;
      else if (isStandingBy(image, shape, minIsr, holder.id)) holder.heldOut = (holder.heldOut ?? 0) + count;
      else if (!isr.includes(holder.id)) holder.outOfSync += count;
      else if (holder.id === preferredLeader(image, shape) && !isReassigning(shape)) holder.dueToLead += count;
    }
  });
  return { brokers: [...brokers.values()].sort((a, b) => a.id - b.id) };
});

export async function orderRebuild(broker: ChangeContext): Promise<void> {
  await ask(broker, 'orderRebuild', [null]);
}
