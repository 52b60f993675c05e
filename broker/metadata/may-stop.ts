// Whether a broker can be stopped now without pausing writes that would otherwise go on.
//
// Why it is safe. No record depends on the answer, since any broker may crash at any time. What it protects is min
// ISR: after a yes, each partition that has the broker in its ISR either has a replica to spare, or has all its
// replicas in sync, so that waiting would not help and the answer warns instead. The answer is about one broker and reserves
// nothing: two that each may stop must not stop together, which is the caller's to prevent (operator/eviction/judge.ts).
import { minInSyncReplicas } from '../settings/topic-config.ts';
import { topicConfigOf } from './configs.ts';
import { type ClusterImage, isActive, NO_LEADER, type PartitionState, replicationFactor } from './image.ts';

export interface StopVerdict {
  readonly mayStop: boolean;
  /** What it waits for, if it may not. */
  readonly reason?: string;
  /** Names partitions whose writes pause whenever this broker stops, however healthy the cluster is. */
  readonly warning?: string;
}

interface PartitionWithoutSpare {
  readonly name: string;
  readonly state: PartitionState;
  readonly minIsr: number;
  /** Waiting helps only a partition that lacks a replica. */
  readonly missing: readonly number[];
}

/** Whether every partition that the broker is in sync for can spare it. */
export function mayStop(image: ClusterImage, brokerId: number): StopVerdict {
  const relying = partitionsWithoutSpare(image).filter(({ state }) => state.isr.includes(brokerId));
  const blocking = relying.filter(({ missing }) => missing.length > 0);
  const [blocker] = blocking;
  if (blocker !== undefined) {
    const { state, minIsr, missing } = blocker;
    const counts = `has ${state.isr.length} replicas in sync and min ISR ${minIsr}`;
    const reason = `${blocker.name} ${counts}, and waits for broker ${missing.join(' and ')}${others(blocking)}`;
    return { mayStop: false, reason };
  }
  const [first] = relying;
  if (first === undefined) return { mayStop: true };
  const warning = `${first.name} has no replica to spare, so its writes pause while the broker is down${others(relying)}`;
  return { mayStop: true, warning };
}

/**
 * Why a running broker is unready, if it is: some other broker may not stop until this one has caught up. So whenever
 * `mayStop` says no, another broker is unready, and a budget of one unavailable Pod refuses the eviction.
 */
export function whyAwaited(image: ClusterImage, brokerId: number): string | undefined {
  const withoutSpare = partitionsWithoutSpare(image);
  const lacking = withoutSpare.filter(({ missing }) => missing.includes(brokerId));
  const [first] = lacking;
  if (first === undefined) return undefined;
  // Clients find the cluster through its ready brokers, so one stays ready even if all are behind somewhere.
  const awaited = new Set(withoutSpare.flatMap(({ missing }) => missing));
  const active = [...image.brokers.values()].filter(isActive).map(({ id }) => id);
  if (active.every((id) => awaited.has(id)) && brokerId === Math.min(...active)) return undefined;
  return `catching up: ${first.name} is waiting for this broker${others(lacking)}`;
}

/** Those that cannot lose an in-sync replica and still take `acks=all`. One without a leader has nothing to lose. */
function partitionsWithoutSpare(image: ClusterImage): PartitionWithoutSpare[] {
  const withoutSpare: PartitionWithoutSpare[] = [];
  for (const topic of image.topics.values()) {
    const config = topicConfigOf(image, topic);
    for (const [partition, state] of topic.partitions.entries()) {
      const factor = replicationFactor(state);
      const minIsr = minInSyncReplicas(config, factor);
      if (state.leader === NO_LEADER || state.isr.length > minIsr) continue;
      const isMissing = (id: number): boolean => !state.isr.includes(id) && !state.adding.includes(id);
      withoutSpare.push({
        name: `${topic.name}-${partition}`,
        state,
        minIsr,
        missing: state.replicas.filter(isMissing),
      });
    }
  }
  return withoutSpare;
}

function others(partitions: readonly PartitionWithoutSpare[]): string {
  return partitions.length > 1 ? ` (partitions like it: ${partitions.length - 1})` : '';
}
