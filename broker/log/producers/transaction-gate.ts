import { isBefore, type StatePosition } from '../../protocol/records/marker.ts';
import type { ProducerState } from '../log.ts';

/** A transaction that is open in the log needs no word from its coordinator: a marker is sure to follow. */
export function hasOpenTransaction(state: ProducerState | undefined, epoch: number): boolean {
  return state?.openOffset !== undefined && state.epoch === epoch;
}

/**
 * A coordinator has said that the partition is in the producer's transaction, as of its record at `admittedAt`.
 * That transaction has ended since, if the log holds a marker that a later record decided. A write must then be refused,
 * or it would hang, or join the producer's next transaction (KIP-890).
 */
export function hasEndedSince(state: ProducerState | undefined, admittedAt: StatePosition): boolean {
  return state?.lastMarker !== undefined && isBefore(admittedAt, state.lastMarker.decidedAt);
}
