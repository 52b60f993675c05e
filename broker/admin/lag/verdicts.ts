// Whether a group is in trouble.
import { MAX_PAUSE_MS } from '../../groups/member-history.ts';
import type { Row, Standing } from './standings.ts';
import type { Fetching } from './unread.ts';

/** A deployment that starts or rolls a few members takes fewer. */
const ENDLESS_ROUNDS = 5;
/** A slow consumer takes its partitions in turn, so each may stand still for this many timeouts. */
const TIMEOUTS_WHILE_BUSY = 30;
/** Two commits that lie closer than this are one act, such as a reset of offsets. */
const MIN_COMMITTING_MS = 1000;
/** A client may fetch the same records twice, after a rebalance or a lost answer. */
const STUCK_PASSES = 3;
/** A slow consumer works off this many records in a timeout, and does not fetch meanwhile. */
const RECORDS_PER_TIMEOUT = 100;

export interface Stall {
  readonly forMs: number;
  readonly isCrashLooping: boolean;
  readonly isRecommitting: boolean;
  readonly isMemberBusy: boolean;
  /** For a group that has no offset in the topic. */
  readonly fetches?: 'repeated' | 'stopped';
  /** Otherwise it is too early to tell, or the group may never have had to read the record. */
  readonly isCertain: boolean;
}

export interface Rebalancing {
  readonly forMs: number;
  readonly count: number;
}

/** When the group began to try, and when it was last seen to. */
type Effort = readonly [fromMs: number, toMs: number];

/**
 * Only that time counts in which a record waited, the offset stayed, and the group tried to read. So neither an idle
 * topic, nor a group that moves, nor one that rests is stalled, however far behind it is.
 */
export function stallOf(row: Row, standing: Standing): Stall | undefined {
  const { timeoutMs } = standing;
  const { oldest, expired, fetching } = row.unread ?? {};
  // Once its offset is out of range, no record is to blame.
  if (oldest === undefined || oldest.isHeldBack || expired !== 0) return undefined;
  if (fetching !== undefined)
    return repeatedFetches(row, standing, fetching) ?? stoppedFetches(row, standing, fetching);
  const waitingSinceMs = Math.max(oldest.arrivedAtMs, row.commit?.movedAtMs ?? 0);
  const effort = effortOn(row, standing, waitingSinceMs);
  if (effort === undefined) return undefined;
  const sinceMs = Math.max(effort[0], waitingSinceMs);
  const forMs = effort[1] - sinceMs;
  const isCrashLooping = standing.group.history?.hasCrashLoopedSince(waitingSinceMs) === true;
  const isMemberBusy = !isCrashLooping && standing.busyMembers.has(row.member);
  if (forMs < (oldest.isGuess || isMemberBusy ? timeoutMs : timeoutMs / 4)) return undefined;
  return {
    forMs,
    isCrashLooping,
    isMemberBusy,
    isRecommitting: (row.commit?.atMs ?? 0) > sinceMs + forMs / 2,
    isCertain: forMs >= timeoutMs * (isMemberBusy ? TIMEOUTS_WHILE_BUSY : 1) && !oldest.isGuess,
  };
}

/** Its member goes back for the same records again and again, whether it retries or is restarted. */
function repeatedFetches(row: Row, standing: Standing, { passes }: Fetching): Stall | undefined {
  const { group, atMs, timeoutMs } = standing;
  const { history } = group;
  if (passes === undefined || history === undefined || atMs - passes.lastAtMs > MAX_PAUSE_MS) return undefined;
  // A member that comes back under another client id or address has one pass to its name.
  const isRenamed = passes.count === 1 && passes.isFromStart;
  const sinceMs = isRenamed ? Math.max(history.wokeAtMs, row.unread?.oldest?.arrivedAtMs ?? 0) : passes.firstAtMs;
  const isCrashLooping = history.hasCrashLoopedSince(sinceMs);
  if (passes.count < STUCK_PASSES && !isCrashLooping) return undefined;
  const forMs = passes.lastAtMs - sinceMs;
  if (forMs < timeoutMs / 4 || effortOn(row, standing, sinceMs) === undefined) return undefined;
  // A job that reads the whole topic on each run looks just like a client that fetches ahead, fails and shuts down.
  const mayBeJob = passes.hasReachedEnd && history.wasExitOrderly && history.lastExitMs >= sinceMs;
  const isCertain = forMs >= timeoutMs && !mayBeJob;
  return { forMs, isCrashLooping, isMemberBusy: false, isRecommitting: false, fetches: 'repeated', isCertain };
}

/** Its member was sent records and has not asked for more. One that has caught up keeps asking. */
function stoppedFetches({ member }: Row, standing: Standing, fetching: Fetching): Stall | undefined {
  const { group, atMs, timeoutMs, busyMembers } = standing;
  if (member === undefined || group.history === undefined) return undefined;
  const { askedAtMs, unaskedSinceMs, sentRecords } = fetching;
  const sinceMs = Math.max(askedAtMs, group.history.unsettledAtMs);
  const forMs = atMs - sinceMs;
  if (forMs < timeoutMs) return undefined;
  const isMemberBusy = busyMembers.has(member);
  const timeouts = Math.min(TIMEOUTS_WHILE_BUSY, Math.ceil(sentRecords / RECORDS_PER_TIMEOUT));
  const waitedMs = atMs - Math.max(sinceMs, unaskedSinceMs ?? atMs);
  const isCertain = waitedMs >= timeoutMs * (isMemberBusy ? TIMEOUTS_WHILE_BUSY : timeouts);
  return { forMs, isCrashLooping: false, isMemberBusy, isRecommitting: false, fetches: 'stopped', isCertain };
}

/** False for an abandoned group, for a job between its runs, and for a topic that the group has given up. */
export function isActiveOn(row: Row, standing: Standing): boolean {
  const { oldest, expired } = row.unread ?? {};
  // Runs that had nothing to read here make no crash loop.
  const arrivedAtMs = expired ? 0 : oldest?.isGuess === false ? oldest.arrivedAtMs : Number.POSITIVE_INFINITY;
  return effortOn(row, standing, Math.max(arrivedAtMs, row.commit?.movedAtMs ?? 0)) !== undefined;
}

function effortOn({ topic, commit }: Row, standing: Standing, waitingSinceMs: number): Effort | undefined {
  const { group, state, consumedTopics, atMs, timeoutMs } = standing;
  const { history, outsideCommits } = group;
  const isCrashLooping = history?.hasCrashLoopedSince(waitingSinceMs) === true;
  if (history !== undefined && consumedTopics.has(topic.name))
    return [isCrashLooping ? history.wokeAtMs : history.occupiedAtMs, atMs];
  if (isCrashLooping && state !== 'Stable' && history.mayHaveConsumed(topic.name))
    return [history.wokeAtMs, history.lastExitMs];
  // A consumer that assigns itself partitions is no member, and shows only by its commits.
  if (commit === undefined || outsideCommits.lastMs === 0 || standing.members.length > 0) return undefined;
  const isCommitting = atMs - commit.atMs <= timeoutMs && commit.atMs - outsideCommits.sinceMs >= MIN_COMMITTING_MS;
  return isCommitting ? [outsideCommits.sinceMs, commit.atMs] : undefined;
}

/** Either one rebalance does not end, or new ones keep coming at their usual pace. */
export function rebalancingOf({ group: { history }, state, atMs, timeoutMs }: Standing): Rebalancing | undefined {
  if (history === undefined) return undefined;
  const series = history.rebalances;
  if (series !== undefined && series.rounds >= ENDLESS_ROUNDS && series.lastMs - series.firstMs >= timeoutMs) {
    const usualGapMs = (series.lastMs - series.firstMs) / (series.rounds - 1);
    if (atMs - series.lastMs <= Math.max(2 * usualGapMs, timeoutMs / 2))
      return { forMs: atMs - series.firstMs, count: series.count };
  }
  const forMs = atMs - history.unsettledAtMs;
  return state !== 'Stable' && state !== 'Empty' && forMs >= timeoutMs ? { forMs, count: 1 } : undefined;
}
