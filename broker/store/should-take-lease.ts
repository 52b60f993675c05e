import type { LeaseBody } from './object-store.ts';

/** A holder that still answers may only be cut off from the store, like everyone else a moment ago. */
const STALE_LEASE_MS = 10_000;

export interface LeaseObservation {
  readonly lease: LeaseBody | undefined;
  readonly ownIncarnation: string;
  /** For how long successful reads have shown the same version. */
  readonly unchangedMs: number;
  readonly holder: 'answering' | 'silent' | 'crashed';
  readonly sessionTimeoutMs: number;
}

export type LeaseVerdict =
  | { readonly take: true; readonly reason: 'released' | 'own' | 'crashed' | 'offered' | 'silent' | 'stale' }
  | { readonly take: false; readonly reason: 'held' | 'would hand back' };

export function shouldTakeLease(seen: LeaseObservation): LeaseVerdict {
  const { lease, holder, unchangedMs, sessionTimeoutMs } = seen;
  if (lease?.holder === undefined) return { take: true, reason: 'released' };
  // A write of ours landed after its timeout.
  if (lease.holder.incarnation === seen.ownIncarnation) return { take: true, reason: 'own' };
  if (holder === 'crashed') return { take: true, reason: 'crashed' };
  if (holder === 'silent' && unchangedMs >= sessionTimeoutMs) return { take: true, reason: 'silent' };
  if (unchangedMs >= Math.max(STALE_LEASE_MS, sessionTimeoutMs)) return { take: true, reason: 'stale' };
  if (!lease.offered || holder === 'answering') return { take: false, reason: 'held' };
  // Two brokers that cannot hear each other would otherwise pass the Lease back and forth.
  if (lease.takenFrom === seen.ownIncarnation) return { take: false, reason: 'would hand back' };
  return { take: true, reason: 'offered' };
}
