import type { ElectionKind } from '../../controller-api/events.ts';
import type { LogEnd } from '../../controller-api/session-messages.ts';
import type { PartitionState } from '../../metadata/image.ts';
import type { Ids } from './id-lists.ts';

export interface Electorate {
  /** Its broker is registered, unfenced and not stopping, and its storage works. */
  canLead(brokerId: number): boolean;
  /** What the registered run of the broker answered for this state of the partition. */
  logEndOf(brokerId: number): Pick<LogEnd, 'lastEpoch' | 'endOffset'> | undefined;
  readonly allowsUnclean: boolean;
}

export type ElectionVerdict =
  | { readonly elected: true; readonly leader: number; readonly kind: Exclude<ElectionKind, 'preferred'> }
  | { readonly elected: false; readonly reason: 'no safe replica is up' | 'not all have told where their logs end' };

/** Chooses a leader for a partition that has none. */
export function electLeader(state: PartitionState, electorate: Electorate): ElectionVerdict {
  const { isr, elr, remembered } = state;
  const alive = state.replicas.filter((id) => electorate.canLead(id));
  const inSync = alive.find((id) => isr.includes(id));
  if (inSync !== undefined) return { elected: true, leader: inSync, kind: 'isr' };
  const eligible = alive.find((id) => elr.includes(id));
  if (eligible !== undefined) return { elected: true, leader: eligible, kind: 'elr' };

  // Only members are compared: a replica that was out of sync can hold the highest epoch.
  const longest = isr.length + elr.length === 0 ? longestLogs(remembered, electorate) : [];
  const recovered = alive.find((id) => longest?.includes(id));
  if (recovered !== undefined) return { elected: true, leader: recovered, kind: 'remembered' };

  if (!electorate.allowsUnclean || alive.length === 0) return { elected: false, reason: 'no safe replica is up' };
  const [best] = longestLogs(alive, electorate) ?? [];
  if (best === undefined) return { elected: false, reason: 'not all have told where their logs end' };
  return { elected: true, leader: best, kind: 'unclean' };
}

/** Those whose logs reach furthest, or undefined until all have answered. */
function longestLogs(ids: Ids, electorate: Electorate): Ids | undefined {
  let longest: number[] = [];
  let furthest = { lastEpoch: Number.NEGATIVE_INFINITY, endOffset: 0 };
  for (const id of ids) {
    const end = electorate.logEndOf(id);
    if (end === undefined) return undefined;
    const lead = end.lastEpoch - furthest.lastEpoch || end.endOffset - furthest.endOffset;
    if (lead > 0) [longest, furthest] = [[id], end];
    else if (lead === 0) longest.push(id);
  }
  return longest;
}
