// The rules that keep a partition from being with two members at once.
import type { PartitionKey } from './partitions.ts';
import { type CurrentAssignment, MemberState, type PartitionEpochs } from './records.ts';

/** What a member says that it is consuming. Null if it does not say. */
export type Owned = readonly PartitionKey[] | null;

export interface Target {
  readonly epoch: number;
  readonly partitions: ReadonlySet<PartitionKey>;
}

/**
 * A member's next step towards its target, or the same assignment if it can take none. It first gives up what it must,
 * and stays in its epoch until it has. Then it enters the target's epoch, and gets each partition once that is free.
 */
export function reconcile(
  current: CurrentAssignment,
  target: Target,
  owned: Owned,
  isFree: (key: PartitionKey) => boolean,
): CurrentAssignment {
  const mayStillOwn = (partitions: PartitionEpochs): boolean =>
    partitions.size > 0 && (owned === null || owned.some((key) => partitions.has(key)));
  if (mayStillOwn(current.revoking)) return current;

  const assigned = new Map<PartitionKey, number>();
  const surplus = new Map<PartitionKey, number>();
  for (const [key, since] of current.assigned) (target.partitions.has(key) ? assigned : surplus).set(key, since);
  if (mayStillOwn(surplus)) return { ...current, state: MemberState.unrevokedPartitions, assigned, revoking: surplus };

  for (const key of target.partitions) {
    if (!assigned.has(key) && (isFree(key) || current.revoking.has(key))) assigned.set(key, target.epoch);
  }
  const state = assigned.size < target.partitions.size ? MemberState.unreleasedPartitions : MemberState.stable;
  const isSameEpoch = current.epoch === target.epoch;
  const hasSamePartitions = surplus.size === 0 && assigned.size === current.assigned.size;
  if (isSameEpoch && hasSamePartitions && state === current.state) return current;
  const previousEpoch = isSameEpoch ? current.previousEpoch : current.epoch;
  return { epoch: target.epoch, previousEpoch, state, assigned, revoking: new Map() };
}

/** A member that missed the answer with its new epoch may go on, if it consumes nothing that is no longer its own. */
export function acceptsEpoch(current: CurrentAssignment, epoch: number, owned: Owned): boolean {
  if (epoch === current.epoch) return true;
  return epoch === current.previousEpoch && owned !== null && owned.every((key) => current.assigned.has(key));
}

/** A commit may cross the heartbeat that raises the epoch. It stands if the partition has not moved since (KIP-1251). */
export function hasHeldSince(current: CurrentAssignment, epoch: number, key: PartitionKey): boolean {
  return (current.assigned.get(key) ?? current.revoking.get(key) ?? Infinity) <= epoch;
}
