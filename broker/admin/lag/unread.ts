// What a partition's leader knows of the records that a group has yet to read. It answers from memory alone.
import { mapped } from '../../host/slices.ts';
import type { RetentionOutlook } from '../../log/log.ts';
import type { PeerCall } from '../../peer/calls.ts';
import type { FetchTrail } from '../../replication/fetch-trails.ts';
import type { Replica } from '../../replication/replica.ts';
import { type PartitionCall, type PartitionCallServer, REPORTS, servePartitionCall } from '../ask-brokers.ts';

/** A member of a group that has no offset. It began at the start of the log, or at the end as it was when it joined. */
export interface Newcomer {
  readonly readerHash: number;
  /** Its group has no offset in the whole topic, and may never commit one. So only its fetches tell how it fares. */
  readonly goesByFetches: boolean;
  /** Its group has been at work since then. */
  readonly wokeAtMs: number;
  /** It chose where to begin between these times. They are missing if it has left. */
  readonly joinedMs?: readonly [from: number, to: number];
}

export type UnreadQuestion = readonly [topicId: string, partition: number, from: number | Newcomer];

/** What a client's fetches show. `FetchTrail` explains passes. */
export interface Fetching {
  readonly askedAtMs: number;
  /** When the first record came that it has not asked for. */
  readonly unaskedSinceMs?: number;
  /** At most how many records it has been sent, from the oldest unread one on. */
  readonly sentRecords: number;
  /** Missing once its latest pass has got well under way. */
  readonly passes?: {
    readonly count: number;
    readonly firstAtMs: number;
    readonly lastAtMs: number;
    readonly isFromStart: boolean;
    readonly hasReachedEnd: boolean;
  };
}

export interface OldestUnread {
  readonly offset: number;
  readonly arrivedAtMs: number;
  /** An open transaction keeps it from consumers with read_committed. */
  readonly isHeldBack: boolean;
  /** A newcomer may have begun after it. */
  readonly isGuess: boolean;
  readonly retention?: RetentionOutlook;
}

export interface Unread {
  /** How many offsets retention has deleted before they were read. */
  readonly expired: number;
  readonly oldest?: OldestUnread;
  /** With this, `oldest` is only where the client is if it is stuck. */
  readonly fetching?: Fetching;
}

export const HIGH_WATERMARKS: PartitionCall<number> = { name: 'highWatermarks' };
/** Null from a broker that does not lead the partition. */
export const UNREAD: PeerCall<UnreadQuestion[], (Unread | null)[]> = { name: 'unread' };

export function serveUnread(broker: PartitionCallServer): void {
  servePartitionCall(broker, HIGH_WATERMARKS, (replica) => (leads(replica) ? replica.highWatermark : undefined));
  const answer = ([topicId, partition, from]: UnreadQuestion): Unread | null => {
    const replica = broker.registered ? broker.partitions.find(topicId, partition) : undefined;
    if (replica === undefined || !leads(replica)) return null;
    const { log } = replica;
    const nowMs = broker.host.clock.wallMs();
    if (typeof from !== 'number') return unreadOfNewcomer(replica, from, nowMs);
    const expiredEnd = from < log.startOffset ? (log.arrivals?.endBefore(log.startOffset) ?? log.startOffset) : from;
    return { expired: Math.max(0, expiredEnd - from), oldest: oldestFrom(replica, from, false, nowMs) };
  };
  broker.calls.serve(UNREAD, (questions) => broker.host.scheduler.run(REPORTS, mapped(questions, answer)));
}

function leads({ isLeader, highWatermarkIsCurrent }: Replica): boolean {
  return isLeader && highWatermarkIsCurrent;
}

function unreadOfNewcomer(replica: Replica, newcomer: Newcomer, nowMs: number): Unread {
  const found = replica.fetchTrails.find(replica, newcomer.readerHash);
  const trail = found !== undefined && found.askedAtMs >= newcomer.wokeAtMs ? found : undefined;
  if (newcomer.goesByFetches && trail !== undefined) return unreadByFetches(replica, trail);
  const known = newcomer.goesByFetches ? undefined : startOf(replica, newcomer, trail);
  return { expired: 0, oldest: oldestFrom(replica, known ?? 0, known === undefined, nowMs) };
}

function unreadByFetches({ log, leaderEpoch }: Replica, trail: FetchTrail): Unread {
  // It fetches from another broker, or may have since.
  if (trail.isRedirected || trail.leaderEpoch !== leaderEpoch) return { expired: 0 };
  const { isPassShort, passOffset, hasReachedEnd, askedAtMs } = trail;
  const first = arrivalFrom(log, isPassShort ? passOffset : trail.sentOffset);
  if (first === undefined) return { expired: 0 };
  const { offset, atMs } = first;
  const unasked = arrivalFrom(log, trail.askedOffset);
  const isFromStart = passOffset <= log.startOffset;
  const passes = { count: trail.passes, firstAtMs: trail.firstPassAtMs, lastAtMs: trail.passAtMs };
  return {
    expired: 0,
    oldest: { offset, arrivedAtMs: atMs, isHeldBack: offset >= log.stableOffset, isGuess: false },
    fetching: {
      askedAtMs,
      unaskedSinceMs: unasked?.atMs,
      sentRecords: trail.sentEndOffset - offset,
      passes: isPassShort ? { ...passes, isFromStart, hasReachedEnd } : undefined,
    },
  };
}

/** Undefined unless it is sure to have had something to read. */
function startOf(
  { log }: Replica,
  { wokeAtMs, joinedMs }: Newcomer,
  trail: FetchTrail | undefined,
): number | undefined {
  if (trail !== undefined && trail.startSentAtMs >= wokeAtMs) return log.startOffset;
  if (joinedMs === undefined || log.arrivals?.offsetSince(joinedMs[1]) === undefined) return undefined;
  return log.arrivals.offsetSince(joinedMs[0]);
}

function oldestFrom({ log }: Replica, from: number, isGuess: boolean, nowMs: number): OldestUnread | undefined {
  const arrival = arrivalFrom(log, from);
  if (arrival === undefined) return undefined;
  const { offset, atMs } = arrival;
  const retention = isGuess ? undefined : log.retentionOutlook(offset, nowMs - atMs);
  return { offset, arrivedAtMs: atMs, isHeldBack: offset >= log.stableOffset, isGuess, retention };
}

function arrivalFrom(log: Replica['log'], from: number): { offset: number; atMs: number } | undefined {
  const arrival = log.arrivals?.firstFrom(Math.max(from, log.startOffset));
  return arrival !== undefined && arrival.offset < log.highWatermark ? arrival : undefined;
}
