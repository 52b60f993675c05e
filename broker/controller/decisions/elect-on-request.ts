import type { Election } from '../../controller-api/requests.ts';
import type { PartitionState } from '../../metadata/entities/topics.ts';
import { NO_LEADER, type PartitionId, partitionOf } from '../../metadata/image.ts';
import type { ShapeFilter } from '../../metadata/index/queries.ts';
import { isReassigning, preferredLeader } from '../../metadata/layout.ts';
import { accept, ErrorCode, type OrRefusal, type Refusal, refuse } from '../../protocol/error-codes.ts';
import type { CommitBuilder } from './commit-builder.ts';
import { electLeader } from './elect-leader.ts';

export function electOnRequest(commit: CommitBuilder, election: Election): OrRefusal<null> {
  const state = partitionOf(commit.image, election);
  if (state === undefined) return unknownPartition(election);
  return election.kind === 'preferred'
    ? electPreferred(commit, election, state)
    : electUnclean(commit, election, state);
}

/** Gives leadership back to the preferred replicas that `isDue` picks. A partition that is being moved is left alone. */
export function returnLeaders(
  commit: CommitBuilder,
  isDue: (leader: number, id: PartitionId) => boolean = () => true,
): void {
  const isDisplaced: ShapeFilter = (shape) =>
    shape.leader !== preferredLeader(commit.image, shape) && !isReassigning(shape);
  for (const [id, state] of commit.partitions(isDisplaced)) {
    if (isDue(preferredLeader(commit.image, state), id)) electPreferred(commit, id, state);
  }
}

export function unknownPartition({ topicId, partition }: PartitionId): Refusal {
  return refuse(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, `There is no partition ${partition} of topic id ${topicId}.`);
}

function electPreferred(commit: CommitBuilder, id: PartitionId, state: PartitionState): OrRefusal<null> {
  const leader = preferredLeader(commit.image, state);
  if (state.leader === leader) return refuse(ErrorCode.ELECTION_NOT_NEEDED, 'The preferred replica leads already.');
  if (!state.isr.includes(leader)) {
    return refuse(
      ErrorCode.PREFERRED_LEADER_NOT_AVAILABLE,
      `The preferred replica, on broker ${leader}, is not in sync.`,
    );
  }
  commit.changePartition(id, { ...state, leader }, { election: 'preferred' });
  return accept(null);
}

function electUnclean(commit: CommitBuilder, id: PartitionId, state: PartitionState): OrRefusal<null> {
  if (state.leader !== NO_LEADER) return refuse(ErrorCode.ELECTION_NOT_NEEDED, 'The partition has a leader.');
  const verdict = electLeader(state, commit.electionFacts(id, true));
  if (!verdict.elected) {
    const why = verdict.reason === 'no safe replica is up' ? 'no replica is up' : `${verdict.reason}; try again`;
    return refuse(ErrorCode.ELIGIBLE_LEADERS_NOT_AVAILABLE, `No leader can be elected: ${why}.`);
  }
  commit.changePartition(id, state, { isUncleanOrdered: true });
  return accept(null);
}
