// Which replicas are known to hold a partition's committed records, as its ISR changes.
//
// Why it is safe. Every member of the ISR and of the ELR holds all committed records, and each change keeps that so:
// - A leader commits only what the whole ISR has. It counts a follower from when it proposes to add it until it sees
//   its removal committed, so the replicas that it waits for always include the ISR that the controller has.
// - A follower is added only if it had reached the high watermark and the start of the leader's epoch, and only if
//   neither the partition epoch nor the follower's incarnation has changed since (`judgeProposal`).
// - Below min ISR nothing is committed. So a replica that leaves then keeps all that is, and enters the ELR. The ELR
//   is emptied by the commit that lets the high watermark move again: one that restores min ISR, or changes it.
// - A replica that may have lost data is taken out of both sets. Below min ISR it is remembered instead, so that the
//   three sets together still have every member of the last ISR that met min ISR.
import type { PartitionState } from '../../metadata/entities/topics.ts';
import { type Ids, union, without } from '../../metadata/id-lists.ts';

/** Sets the ISR, and the ELR and remembered set that go with it. The `distrusted` may have lost data. */
export function withIsr(state: PartitionState, isr: Ids, minIsr: number, distrusted: Ids = []): PartitionState {
  if (isr.length >= minIsr) return { ...state, isr, elr: [], remembered: [] };
  const left = without(union(state.elr, state.isr), isr);
  const elr = without(left, distrusted);
  return { ...state, isr, elr, remembered: without(union(state.remembered, without(left, elr)), isr) };
}

/** With another min ISR the high watermark may move again, and leave the eligible replicas behind. */
export function afterMinIsrChange(state: PartitionState, minIsr: number): PartitionState {
  return withIsr(state, state.isr, minIsr, state.elr);
}

export function withReplicas(state: PartitionState, replicas: Ids): PartitionState {
  const dropped = without(state.replicas, replicas);
  return {
    ...state,
    replicas,
    adding: [],
    removing: [],
    isr: without(state.isr, dropped),
    elr: without(state.elr, dropped),
    remembered: without(state.remembered, dropped),
    offline: without(state.offline, dropped),
  };
}
