// The rules that keep a partition from being with two members at once.
import type { PartitionKey } from './partitions.ts';
import { type Held, type Holding, Progress } from './records.ts';

/** What a member says that it is consuming. Null if it does not say. */
export type Owned = readonly PartitionKey[] | null;

export interface Target {
  readonly epoch: number;
  readonly partitions: ReadonlySet<PartitionKey>;
}

/**
 * A member's next step towards its target, or the same holding if it can take none. It first gives up what it must,
 * and stays in its epoch until it has. Then it enters the target's epoch, and gets each partition once that is free.
 */
export function reconcile(
  holding: Holding,
  target: Target,
  owned: Owned,
  isFree: (key: PartitionKey) => boolean,
): Holding {
  const mayStillOwn = (partitions: Held): boolean =>
    partitions.size > 0 && (owned === null || owned.some((key) => partitions.has(key)));
  if (mayStillOwn(holding.revoking)) return holding;

  const assigned = new Map<PartitionKey, number>();
  const surplus = new Map<PartitionKey, number>();
  for (const [key, since] of holding.assigned) (target.partitions.has(key) ? assigned : surplus).set(key, since);
  if (mayStillOwn(surplus)) return { ...holding, progress: Progress.revoking, assigned, revoking: surplus };

  for (const key of target.partitions) {
    if (!assigned.has(key) && (isFree(key) || holding.revoking.has(key))) assigned.set(key, target.epoch);
  }
  const progress = assigned.size < target.partitions.size ? Progress.awaitingRelease : Progress.settled;
  const isSameEpoch = holding.epoch === target.epoch;
  const hasSamePartitions = surplus.size === 0 && assigned.size === holding.assigned.size;
  if (isSameEpoch && hasSamePartitions && progress === holding.progress) return holding;
  const previousEpoch = isSameEpoch ? holding.previousEpoch : holding.epoch;
  return { epoch: target.epoch, previousEpoch, progress, assigned, revoking: new Map() };
}

/** A member that missed the answer with its new epoch may go on, if it consumes nothing that is no longer its own. */
export function isCurrent(holding: Holding, epoch: number, owned: Owned): boolean {
  if (epoch === holding.epoch) return true;
  return epoch === holding.previousEpoch && owned !== null && owned.every((key) => holding.assigned.has(key));
}

/** A commit may cross the heartbeat that raises the epoch. It stands if the partition has not moved since (KIP-1251). */
export function hasHeldSince(holding: Holding, epoch: number, key: PartitionKey): boolean {
  return (holding.assigned.get(key) ?? holding.revoking.get(key) ?? Infinity) <= epoch;
}
