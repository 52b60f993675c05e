import type { BrokerConfig } from '../settings/broker-config.ts';
import { ailmentOf } from './ailment.ts';
import type { BrokerState } from './entities/brokers.ts';
import type { PartitionShape, TopicState } from './entities/topics.ts';
import { type ClusterImage, NO_LEADER } from './image.ts';
import { idsBelow, memberCount, memberIds } from './members.ts';
import { type BrokersImage, standingOf } from './standing.ts';

/** The registered brokers that may be given replicas, by id. */
export function usableBrokers(image: ClusterImage): BrokerState[] {
  const usable = [...image.brokers.values()].filter(({ id }) => standingOf(image, id).mayReceiveReplicas);
  return usable.sort((a, b) => a.id - b.id);
}

export function anyBrokerShedsReplicas(image: ClusterImage): boolean {
  return [...image.brokers.keys()].some((id) => standingOf(image, id).shedsReplicas);
}

/** Counts also those that have yet to register. */
export function intendedBrokerCount(image: ClusterImage, config: BrokerConfig): number {
  return memberCount(image.layout) ?? Math.max(image.brokers.size, config['cluster.brokers']);
}

/**
 * The registered brokers and those that have yet to register, by id. A size in the metadata knows better than the one
 * that this broker was started with. A lone broker may have any id.
 */
export function expectedBrokerIds(image: ClusterImage, config: BrokerConfig): number[] {
  const isLone = config['store.type'] === 'file';
  const named = config['cluster.broker.ids'];
  const configured = named.length > 0 ? named : idsBelow(config['cluster.brokers']);
  const intended = isLone ? [config['node.id']] : (memberIds(image.layout) ?? configured);
  return [...new Set([...intended, ...image.brokers.keys()])].sort((a, b) => a - b);
}

/** A leader hands over to an in-sync replica with less. It is 0, or rises from demoted through slow to full. */
export function reluctanceToLead(image: BrokersImage, brokerId: number): number {
  return standingOf(image, brokerId).yieldsLeadership ? 1 + ailmentOf(image, brokerId) : 0;
}

/** Brokers that yield leadership go last. The assignment keeps its order, so that they lead again afterwards. */
export function byPreference(image: BrokersImage, replicas: readonly number[]): readonly number[] {
  if (!replicas.some((id) => standingOf(image, id).yieldsLeadership)) return replicas;
  return replicas.toSorted((a, b) => reluctanceToLead(image, a) - reluctanceToLead(image, b));
}

/** The first by preference, whether it is up or not. */
export function preferredLeader(image: BrokersImage, { replicas }: PartitionShape): number {
  return (
    replicas.find((id) => !standingOf(image, id).yieldsLeadership) ?? byPreference(image, replicas)[0] ?? NO_LEADER
  );
}

/** The zone that is to lead the partition, if its topic names any. */
export function pinnedZone({ leaderZones }: Pick<TopicState, 'leaderZones'>, partition: number): string | undefined {
  return leaderZones?.[partition % leaderZones.length];
}

export function isReassigning(state: PartitionShape): boolean {
  return state.adding.length > 0 || state.removing.length > 0;
}

/** The replicas that the partition will have once its reassignment, if any, is done. */
export function targetReplicas({ replicas, removing }: PartitionShape): readonly number[] {
  return removing.length === 0 ? replicas : replicas.filter((id) => !removing.includes(id));
}
