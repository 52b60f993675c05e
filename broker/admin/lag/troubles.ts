// A group's troubles, as the admin API tells them.
import type {
  EndangeredPartition,
  GroupMember,
  GroupPosition,
  GroupSummary,
  StalledPartition,
} from '../../../admin-api/contract.ts';
import { ENDANGERED_SHARE } from '../../../admin-api/endangered-share.ts';
import type { Job } from '../../host/scheduler.ts';
import type { Step } from '../../host/slices.ts';
import { lagSecondsOf, type Row, type Standing } from './standings.ts';
import { isActiveOn, rebalancingOf, type Stall, stallOf } from './verdicts.ts';

const MAX_NAMED = 3;

type Troubles = Pick<GroupSummary, 'stall' | 'rebalancing' | 'retention'>;

/** Counts items, and keeps the few with the greatest weight. */
class Worst<Item> {
  count = 0;
  #kept: { readonly item: Item; readonly weight: number }[] = [];

  get items(): Item[] {
    return this.#kept.map(({ item }) => item);
  }

  add(item: Item, weight: number): void {
    this.count++;
    if (weight <= (this.#kept[MAX_NAMED - 1]?.weight ?? -1)) return;
    this.#kept = [...this.#kept, { item, weight }].sort((a, b) => b.weight - a.weight).slice(0, MAX_NAMED);
  }
}

export function* troublesOf(standing: Standing, step: Step): Job<Troubles> {
  const [stalled, suspects, behind] = [new Worst<[Row, Stall]>(), new Worst<[Row, Stall]>(), new Worst<Row>()];
  const active = { isActive: true, rows: new Worst<Row>(), expiredRecords: 0 };
  const resting = { isActive: false, rows: new Worst<Row>(), expiredRecords: 0 };
  for (const row of standing.rows) {
    if (step.isFull()) yield;
    const { oldest, expired = 0, fetching } = row.unread ?? {};
    const stall = stallOf(row, standing);
    if (stall !== undefined) (stall.isCertain ? stalled : suspects).add([row, stall], stall.forMs);
    if (oldest?.isGuess === false && fetching === undefined) behind.add(row, lagSecondsOf(row, standing.atMs) ?? 0);
    const usedShare = oldest?.retention?.usedShare ?? 0;
    if (expired === 0 && usedShare < ENDANGERED_SHARE) continue;
    const endangered = isActiveOn(row, standing) ? active : resting;
    endangered.rows.add(row, expired + usedShare);
    endangered.expiredRecords += expired;
  }
  const longest = (stalled.count > 0 ? stalled : suspects).items.map((each) => stalledPartition(standing, ...each));
  const { isActive, rows, expiredRecords } = active.rows.count > 0 ? active : resting;
  const worst = rows.items.map((row) => endangeredPartition(standing, row));
  return {
    stall: longest.length === 0 ? undefined : { partitions: stalled.count, longest },
    rebalancing: describeRebalancing(standing, behind.items[0]),
    retention: rows.count === 0 ? undefined : { isActive, partitions: rows.count, expiredRecords, worst },
  };
}

export function memberOf({ id, instanceId, clientId, clientHost }: GroupMember): GroupMember {
  return { id, instanceId, clientId, clientHost };
}

function describeRebalancing(standing: Standing, furthest: Row | undefined): Troubles['rebalancing'] {
  const rebalancing = rebalancingOf(standing);
  if (rebalancing === undefined) return undefined;
  const { members, group } = standing;
  const awaited = members.filter(({ isAwaited }) => isAwaited);
  return {
    seconds: rebalancing.forMs / 1000,
    rebalances: rebalancing.count,
    lastReason: group.history?.rebalances?.lastReason ?? null,
    awaited: awaited.slice(0, MAX_NAMED).map(memberOf),
    lastDeparted: group.history?.lastDeparted ?? null,
    furthestBehind: furthest === undefined ? null : positionOf(standing, furthest),
  };
}

function stalledPartition(standing: Standing, row: Row, stall: Stall): StalledPartition {
  const { forMs, isCrashLooping, isRecommitting, isMemberBusy, fetches } = stall;
  const mayBeAtEnd = row.unread?.oldest?.isGuess === true;
  return {
    ...positionOf(standing, row),
    seconds: forMs / 1000,
    isCrashLooping,
    isRecommitting,
    isMemberBusy,
    mayBeAtEnd,
    fetches,
  };
}

function endangeredPartition(standing: Standing, row: Row): EndangeredPartition {
  const { leftMs, leftBytes } = row.unread?.oldest?.retention ?? {};
  const leftSeconds = leftMs === undefined ? undefined : leftMs / 1000;
  return { ...positionOf(standing, row), expiredRecords: row.unread?.expired ?? 0, leftSeconds, leftBytes };
}

function positionOf({ group, state, atMs }: Standing, row: Row): GroupPosition {
  const { topic, partition, commit, unread, highWatermark = 0 } = row;
  const offset = (unread?.expired ? commit : unread?.oldest)?.offset ?? highWatermark;
  const member = row.member ?? (state === 'Stable' ? undefined : group.history?.lastDeparted);
  return {
    topic: topic.name,
    partition,
    offset,
    committedOffset: commit?.offset ?? null,
    lagRecords: Math.max(0, highWatermark - (commit?.offset ?? offset)),
    lagSeconds: unread?.oldest === undefined ? null : (lagSecondsOf(row, atMs) ?? null),
    lastCommitMs: commit?.atMs ?? null,
    member: member === undefined ? null : memberOf(member),
  };
}
