// Who leads a partition that has lost its leader. This is Kafka's election with eligible leader replicas (KIP-966).
//
// Why it is safe. A new leader must hold every committed record, because the other replicas cut their logs to match
// its own. Each member of the ISR and of the ELR does, as isr-changes.ts argues, so any of them will do. When both
// sets are empty, the remembered set has at least min ISR replicas that held every committed record and may have lost
// some since. Unless that many really have, one of them still holds all, and so does any whose log reaches at least as
// far, by last leader epoch and then by end offset. Nobody knows which one that is, so the election waits for all
// their answers. An unclean election gives all this up, and happens only by a topic's setting or by order.
//
// A log that has started over at its leader's first offset has no epoch until it gets a record. Only committed records
// are deleted, so all before its end was committed. A log that ends earlier has lost some, and is not compared.

import type { ElectionKind } from '../../controller-api/events.ts';
import type { LogEnd } from '../../controller-api/session-messages.ts';
import type { PartitionState } from '../../metadata/entities/topics.ts';
import type { Ids } from '../../metadata/id-lists.ts';
import { byPreference } from '../../metadata/layout.ts';
import { type BrokersImage, standingOf } from '../../metadata/standing.ts';
import type { TopicConfig } from '../../settings/topic-config.ts';

/** The only settings that bear on a partition's next state, so that topics which agree on them are decided alike. */
export const ELECTION_SETTINGS = ['min.insync.replicas', 'unclean.leader.election.enable'] as const;

type Reach = Pick<LogEnd, 'lastEpoch' | 'endOffset' | 'lacksFirstSegments'>;

/** All that the choice of a leader depends on, beside the partition's state. */
export interface ElectionFacts {
  readonly image: BrokersImage;
  /** The topic's settings. */
  readonly config: Pick<TopicConfig, (typeof ELECTION_SETTINGS)[number]>;
  /** An administrator has ordered an unclean election. */
  readonly isUncleanOrdered: boolean;
  /** What the registered incarnation of the broker answered for this state of the partition. */
  logEndOf(brokerId: number): Reach | undefined;
}

export type ElectionVerdict =
  | { readonly elected: true; readonly leader: number; readonly kind: Exclude<ElectionKind, 'preferred'> }
  | { readonly elected: false; readonly reason: 'no safe replica is up' | 'not all have told where their logs end' };

/** The broker may lead, and its log of this partition works. */
export function canLead(image: BrokersImage, state: PartitionState, brokerId: number): boolean {
  return standingOf(image, brokerId).mayLead && !state.offline.includes(brokerId);
}

/** Chooses a leader for a partition that has none. */
export function electLeader(state: PartitionState, facts: ElectionFacts): ElectionVerdict {
  const { isr, elr, remembered } = state;
  const candidates = byPreference(facts.image, state.replicas).filter((id) => canLead(facts.image, state, id));
  const inSync = candidates.find((id) => isr.includes(id));
  if (inSync !== undefined) return { elected: true, leader: inSync, kind: 'isr' };
  const eligible = candidates.find((id) => elr.includes(id));
  if (eligible !== undefined) return { elected: true, leader: eligible, kind: 'elr' };

  // Only members are compared: a replica that was out of sync can hold the highest epoch.
  const longest = isr.length + elr.length === 0 ? longestLogs(remembered, facts) : [];
  const recovered = candidates.find((id) => longest?.includes(id));
  if (recovered !== undefined) return { elected: true, leader: recovered, kind: 'remembered' };

  const allowsUnclean = facts.isUncleanOrdered || facts.config['unclean.leader.election.enable'];
  if (!allowsUnclean || candidates.length === 0) return { elected: false, reason: 'no safe replica is up' };
  const [best] = longestLogs(candidates, facts) ?? [];
  if (best === undefined) return { elected: false, reason: 'not all have told where their logs end' };
  return { elected: true, leader: best, kind: 'unclean' };
}

/** Those whose logs reach furthest, whole logs before others. Undefined until all have answered. */
function longestLogs(ids: Ids, facts: ElectionFacts): Ids | undefined {
  const ends = new Map<number, Reach>();
  for (const id of ids) {
    const end = facts.logEndOf(id);
    if (end === undefined) return undefined;
    ends.set(id, end);
  }
  const emptied = [...ends.values()].filter((end) => end.lastEpoch < 0 && !end.lacksFirstSegments);
  const committedOffset = Math.max(0, ...emptied.map(({ endOffset }) => endOffset));
  const rivals = [...ends].filter(([, { endOffset }]) => endOffset >= committedOffset);
  return rivals.filter(([, end]) => rivals.every(([, other]) => aheadBy(end, other) >= 0)).map(([id]) => id);
}

function aheadBy(end: Reach, other: Reach): number {
  // A new volume lacks everything, so it does not go before a log that lacks only its beginning.
  const wholeness = (log: Reach): number =>
    Number(!log.lacksFirstSegments && (log.lastEpoch >= 0 || log.endOffset > 0));
  return wholeness(end) - wholeness(other) || end.lastEpoch - other.lastEpoch || end.endOffset - other.endOffset;
}
