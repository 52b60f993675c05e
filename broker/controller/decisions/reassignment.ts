// Moves a partition to other brokers. It keeps the old and the new replicas until `nextPartitionState` completes the move.
//
// Why it is safe. New replicas are empty followers that join the ISR by the usual rule, and until the end they count
// towards neither the replication factor nor min ISR. So starting a move takes no copy away and changes no promise.
// The old replicas are dropped only by a commit that finds the new ones in sync, and min ISR met among those that
// stay. Their brokers delete the logs on the tombstones of that same commit, never earlier. A cancellation drops the
// new replicas, which may by then have helped to commit records, so it is refused if too few copies would be left,
// unless the topic allows unclean elections.
import type { Reassignment } from '../../controller-api/requests.ts';
import type { PartitionState } from '../../metadata/entities/topics.ts';
import { union, without } from '../../metadata/id-lists.ts';
import { type PartitionId, partitionOf } from '../../metadata/image.ts';
import { isReassigning } from '../../metadata/layout.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import { checkReplicas } from './assignment-checks.ts';
import type { CommitBuilder } from './commit-builder.ts';
import { unknownPartition } from './elect-on-request.ts';
import { withIsr, withReplicas } from './isr-changes.ts';

/** Starts, changes or cancels a reassignment. A later commit completes it once the new replicas are in sync. */
export function reassign(commit: CommitBuilder, reassignment: Reassignment): OrRefusal<null> {
  const state = partitionOf(commit.image, reassignment);
  const { replicas: target } = reassignment;
  if (state === undefined) return unknownPartition(reassignment);
  if (target === null) return cancel(commit, reassignment, state);
  const refusal = checkReplicas(commit.image, target, state.replicas);
  if (refusal !== undefined) return refusal;
  // What an earlier target brought in may hold acknowledged writes, so it too stays until this one completes.
  const adding = union(state.adding, without(target, state.replicas));
  const removing = without(state.replicas, target);
  commit.changePartition(reassignment, { ...state, replicas: [...target, ...removing], adding, removing });
  return accept(null);
}

function cancel(commit: CommitBuilder, id: PartitionId, state: PartitionState): OrRefusal<null> {
  if (!isReassigning(state)) {
    return refuse(ErrorCode.NO_REASSIGNMENT_IN_PROGRESS, 'The partition is not being reassigned.');
  }
  const restored = withReplicas(state, without(state.replicas, state.adding));
  const minIsr = commit.minIsrOf(id, restored);
  const losesLastSound = soundHoldersOf(restored) === 0 && soundHoldersOf(state) > 0;
  const losesCopies = losesLastSound || holdersOf(restored) < Math.min(holdersOf(state), minIsr);
  if (losesCopies && !commit.configOf(id.topicId)['unclean.leader.election.enable']) {
    const message = 'Cancelling would drop copies of acknowledged writes that the earlier replicas do not hold yet.';
    return refuse(ErrorCode.INVALID_REPLICA_ASSIGNMENT, message);
  }
  commit.changePartition(id, withIsr(restored, restored.isr, minIsr));
  return accept(null);
}

function soundHoldersOf({ isr, elr }: PartitionState): number {
  return isr.length + elr.length;
}

function holdersOf(state: PartitionState): number {
  return soundHoldersOf(state) + state.remembered.length;
}
