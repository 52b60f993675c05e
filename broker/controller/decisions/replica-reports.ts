import type { ShrinkReason } from '../../controller-api/events.ts';
import type { IsrProposal, ReplicaHealth } from '../../controller-api/session-messages.ts';
import { NO_LEADER, type PartitionId, type PartitionState, partitionKey, partitionOf } from '../../metadata/image.ts';
import { byPreference } from '../../metadata/layout.ts';
import { union, without } from './id-lists.ts';
import { withIsr } from './isr-changes.ts';
import type { Plan, Revision } from './plan.ts';

export interface Suspicion {
  /** Whether the controller has heard from the broker a moment ago. */
  hears(brokerId: number): boolean;
  /** Partitions whose leadership was moved on suspicion, and whose ISR has not grown since. */
  readonly moved: Set<string>;
}

/** The sender's registration has been checked. A stale proposal needs no answer: its sender will see the newer epoch. */
export function judgeProposal(plan: Plan, sender: number, proposal: IsrProposal, suspicion: Suspicion): void {
  const state = partitionOf(plan.image, proposal);
  if (state === undefined || state.leader !== sender || state.partitionEpoch !== proposal.partitionEpoch) return;
  if (moveFromSuspect(plan, state, proposal, suspicion)) return;

  // A broker that restarted since its fetch may have lost what that fetch showed.
  const added = proposal.add
    .filter(({ id }) => state.replicas.includes(id) && plan.canLead(state, id))
    .filter(({ id, incarnation }) => plan.image.brokers.get(id)?.incarnation === incarnation)
    .map(({ id }) => id);
  const removed = proposal.remove.map(({ id }) => id).filter((id) => id !== sender);
  if (added.length > 0) suspicion.moved.delete(partitionKey(proposal));
  const isr = without(union(state.isr, added), removed);
  const reasonFor = (id: number): ShrinkReason | undefined => proposal.remove.find((each) => each.id === id)?.reason;
  plan.revise(proposal, withIsr(state, isr, plan.minIsrOf(proposal, state)), { reasonFor, answers: true });
}

/** A leader that has lost all its followers, while the controller still hears them, is itself the likely fault. */
function moveFromSuspect(plan: Plan, state: PartitionState, proposal: IsrProposal, suspicion: Suspicion): boolean {
  const followers = without(state.isr, [state.leader]);
  const isSilent = (id: number): boolean => proposal.remove.some((each) => each.id === id && each.reason === 'silent');
  if (followers.length === 0 || !followers.every(isSilent) || suspicion.moved.has(partitionKey(proposal))) return false;
  const leader = byPreference(plan.image, state.replicas).find((id) => followers.includes(id) && suspicion.hears(id));
  if (leader === undefined) return false;
  suspicion.moved.add(partitionKey(proposal));
  // Left in the ISR, the suspect would hold up writes for another timeout.
  const minIsr = plan.minIsrOf(proposal, state);
  const isr = followers.length >= minIsr && followers.every((id) => suspicion.hears(id)) ? followers : state.isr;
  // A demoted follower may hand leadership straight back, and the proposal must be answered all the same.
  const revision = { election: 'isr', reasonFor: () => 'silent', answers: true } satisfies Revision;
  plan.revise(proposal, { ...withIsr(state, isr, minIsr), leader }, revision);
  return true;
}

/** A log that failed may come back shorter, like one that lost power. */
export function noteHealth(plan: Plan, sender: number, health: ReplicaHealth): void {
  const state = partitionOf(plan.image, health);
  if (state === undefined || !state.replicas.includes(sender)) return;
  if (!health.failed) {
    plan.revise(health, { ...state, offline: without(state.offline, [sender]) });
    return;
  }
  const shrunk = withIsr(state, without(state.isr, [sender]), plan.minIsrOf(health, state), [sender]);
  plan.revise(health, { ...shrunk, offline: union(state.offline, [sender]) }, { reasonFor: () => 'storage' });
}

export function retryElection(plan: Plan, id: PartitionId): void {
  const state = partitionOf(plan.image, id);
  if (state?.leader === NO_LEADER) plan.revise(id, state);
}

export function confirmDeletions(plan: Plan, sender: number, logs: readonly PartitionId[]): void {
  const byTopic = new Map<string, number[]>();
  for (const { topicId, partition } of logs) {
    const partitions = byTopic.get(topicId) ?? [];
    byTopic.set(topicId, partitions);
    partitions.push(partition);
  }
  for (const [topicId, partitions] of byTopic) plan.setTombstones(sender, topicId, partitions, false);
}
