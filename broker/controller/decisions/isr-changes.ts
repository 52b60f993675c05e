import type { PartitionState } from '../../metadata/image.ts';
import { type Ids, union, without } from './id-lists.ts';

/**
 * Sets the ISR, and keeps track of who else may hold acknowledged writes. Below min ISR the high watermark stands
 * still, so whoever leaves then holds all of them, unless it is `distrusted`: it may have lost data.
 */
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
