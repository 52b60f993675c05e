// Every change to an existing partition passes through `nextPartitionState`, except that a rebuild raises its epochs.
// A caller says what it wants, such as a smaller ISR, and this adds what must follow in the same commit.
//
// Why it is safe. The result has a leader that is in its ISR, or no leader, and a leader is only ever taken from the
// ISR or from `electLeader`. Each election and each change of leader raises the leader epoch. So an epoch has one
// leader, and two logs that hold a record of the same offset and epoch are equal up to it, which is what followers
// truncate by. Every change raises the partition epoch, so a proposal or a log end that was given for an earlier
// state is void. Replicas that probation holds out leave last, from an ISR that meets min ISR without them.

import type { ElectionKind } from '../../controller-api/events.ts';
import { Ailment, ailmentOf } from '../../metadata/ailment.ts';
import type { PartitionShape, PartitionState } from '../../metadata/entities/topics.ts';
import { membersToHoldOut } from '../../metadata/held-out.ts';
import { type Ids, sameIds, without } from '../../metadata/id-lists.ts';
import { NO_LEADER, replicationFactor } from '../../metadata/image.ts';
import { byPreference, isReassigning, reluctanceToLead } from '../../metadata/layout.ts';
import { type BrokersImage, standingOf } from '../../metadata/standing.ts';
import { minInSyncReplicas } from '../../settings/topic-config.ts';
import { type ElectionFacts, electLeader } from './elect-leader.ts';
import { withIsr, withReplicas } from './isr-changes.ts';

const LISTS = ['replicas', 'adding', 'removing', 'isr', 'elr', 'remembered', 'offline'] as const;

export interface WantedChange {
  /** Its epochs are ignored. Its leader is replaced if that is not in its ISR. */
  readonly state: PartitionState;
  /** How the caller chose the state's leader, if it did. */
  readonly election?: Extract<ElectionKind, 'isr' | 'preferred'>;
  /** A leader waits for the partition epoch to rise after each proposal, also if nothing else changes. */
  readonly answersProposal?: boolean;
}

interface LedState {
  readonly state: PartitionState;
  /** How its leader was chosen, if one was. */
  readonly election: ElectionKind | undefined;
}

export interface PartitionChange extends LedState {
  /** The members of the wanted ISR that probation has taken out of it. */
  readonly heldOut: Ids;
}

/** Undefined if there is nothing to commit. */
export function nextPartitionState(
  before: PartitionState,
  wanted: WantedChange,
  facts: ElectionFacts,
): PartitionChange | undefined {
  // A reassignment completes only under a leader, and may drop that very leader.
  const led = withLeader({ state: wanted.state, election: wanted.election }, facts);
  const completed = completedReassignment(led.state, facts);
  const { state: full, election } = completed === undefined ? led : withLeader({ ...led, state: completed }, facts);
  const minIsr = minIsrOf(full, facts);
  const heldOut = membersToHoldOut(facts.image, full, minIsr);
  const state = heldOut.length === 0 ? full : withIsr(full, without(full.isr, heldOut), minIsr);

  const isSame = state.leader === before.leader && LISTS.every((list) => sameIds(before[list], state[list]));
  if (isSame && !wanted.answersProposal) return undefined;
  const leaderEpoch = before.leaderEpoch + (election !== undefined || needsNewEpoch(before, state) ? 1 : 0);
  return {
    state: { ...state, leaderEpoch, partitionEpoch: before.partitionEpoch + 1 },
    election: state.leader === NO_LEADER ? undefined : election,
    heldOut,
  };
}

/**
 * Its leader's volume is full, and too few other members have room to commit anything. Another leader would only put
 * the full replicas out of sync, and tell producers less about the cause.
 */
export function staysWithFullLeader(image: BrokersImage, { leader, isr }: PartitionShape, minIsr: number): boolean {
  const isFull = (id: number): boolean => ailmentOf(image, id) === Ailment.FULL;
  return isFull(leader) && isr.filter((id) => !isFull(id)).length < minIsr;
}

/** Keeps, replaces or removes the leader. A choice within the ISR keeps the kind of an earlier election. */
function withLeader(change: LedState, facts: ElectionFacts): LedState {
  const { state, election } = change;
  if (state.isr.includes(state.leader)) {
    const leader = successorOfYieldingLeader(facts.image, state, minIsrOf(state, facts));
    return leader === undefined ? change : { state: { ...state, leader }, election: election ?? 'isr' };
  }
  const verdict = electLeader(state, facts);
  if (!verdict.elected) return { state: { ...state, leader: NO_LEADER }, election };
  const { leader, kind } = verdict;
  if (kind === 'isr') return { state: { ...state, leader }, election: election ?? 'isr' };
  // The eligible and the remembered replicas do not hold what an uncleanly elected leader will call committed.
  const { elr, remembered } = kind === 'unclean' ? { elr: [], remembered: [] } : state;
  return { state: withIsr({ ...state, elr, remembered, leader }, [leader], minIsrOf(state, facts)), election: kind };
}

/** The member of the ISR that the leader must hand over to, if any. A replica whose log has failed is in no ISR. */
export function successorOfYieldingLeader(
  image: BrokersImage,
  shape: PartitionShape,
  minIsr: number,
): number | undefined {
  const reluctance = reluctanceToLead(image, shape.leader);
  if (reluctance === 0 || staysWithFullLeader(image, shape, minIsr)) return undefined;
  return byPreference(image, shape.replicas).find(
    (id) => shape.isr.includes(id) && standingOf(image, id).mayLead && reluctanceToLead(image, id) < reluctance,
  );
}

/** Undefined if there is no reassignment, or it must go on. reassignment.ts argues why this is enough to wait for. */
function completedReassignment(state: PartitionState, facts: ElectionFacts): PartitionState | undefined {
  if (!isReassigning(state) || state.leader === NO_LEADER) return undefined;
  const target = without(state.replicas, state.removing);
  const lowersFactor = target.length < replicationFactor(state);
  const mustBeInSync = lowersFactor ? target : without(state.adding, state.removing);
  const completed = withReplicas(state, target);
  const minIsr = minIsrOf(completed, facts);
  if (without(mustBeInSync, state.isr).length > 0 || completed.isr.length < minIsr) return undefined;
  return withIsr(completed, completed.isr, minIsr);
}

/** A new epoch voids all that a leader knows of its followers, so also of one whose log is deleted or has failed. */
function needsNewEpoch(before: PartitionState, after: PartitionState): boolean {
  const dropsReplica = without(before.replicas, after.replicas).length > 0;
  const hasNewFailure = without(after.offline, before.offline).length > 0;
  return after.leader !== before.leader || dropsReplica || hasNewFailure;
}

function minIsrOf(state: PartitionState, { config }: ElectionFacts): number {
  return minInSyncReplicas(config, replicationFactor(state));
}
