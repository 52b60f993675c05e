import type { BrokerConfig } from '../settings/broker-config.ts';
import { type BrokerState, type ClusterImage, NO_LEADER, type PartitionState, type TopicState } from './image.ts';

/** It is to be drained and removed, so it gets no new replicas. */
export function isLeaving({ layout }: ClusterImage, brokerId: number): boolean {
  return layout.brokers !== null && brokerId >= layout.brokers;
}

/** The registered brokers that may get replicas, by id. */
export function stayingBrokers(image: ClusterImage): BrokerState[] {
  return [...image.brokers.values()].filter(({ id }) => !isLeaving(image, id)).sort((a, b) => a.id - b.id);
}

/** Counts also those that have yet to register. */
export function intendedBrokerCount(image: ClusterImage, config: BrokerConfig): number {
  return image.layout.brokers ?? Math.max(image.brokers.size, config['cluster.brokers']);
}

/**
 * The registered brokers and those that have yet to register, by id. A size in the metadata knows better than the one
 * that this broker was started with. A lone broker may have any id.
 */
export function expectedBrokerIds(image: ClusterImage, config: BrokerConfig): number[] {
  const isLone = config['store.type'] === 'file';
  const intended = isLone ? [config['node.id']] : Array(image.layout.brokers ?? config['cluster.brokers']).keys();
  return [...new Set([...intended, ...image.brokers.keys()])].sort((a, b) => a - b);
}

/** Demoted brokers go last. The assignment keeps its order, so that ending a demotion restores the leaders. */
export function byPreference({ layout: { demoted } }: ClusterImage, replicas: readonly number[]): readonly number[] {
  if (demoted.length === 0) return replicas;
  return replicas.toSorted((a, b) => Number(demoted.includes(a)) - Number(demoted.includes(b)));
}

export function preferredLeader(image: ClusterImage, state: PartitionState): number {
  return byPreference(image, state.replicas)[0] ?? NO_LEADER;
}

/** The zone that is to lead the partition, if its topic names any. */
export function pinnedZone({ leaderZones }: Pick<TopicState, 'leaderZones'>, partition: number): string | undefined {
  return leaderZones?.[partition % leaderZones.length];
}

export function isReassigning(state: PartitionState): boolean {
  return state.adding.length > 0 || state.removing.length > 0;
}

/** The replicas that the partition will have once its reassignment, if any, is done. */
export function targetReplicas({ replicas, removing }: PartitionState): readonly number[] {
  return removing.length === 0 ? replicas : replicas.filter((id) => !removing.includes(id));
}
