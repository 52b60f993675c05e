// Which brokers the cluster is to consist of. Any other is emptied, and forgotten once it has stopped.
//
// Release 0.1.0 knows only a size, and takes every id below it for a member. So beside a list of members the size is one
// more than the highest of them, and a controller of 0.1.0 moves nothing off a member. It drops the list when it is
// asked to change the layout. A list that does not fit the size does not count either.
import { ErrorCode, type Refusal, refuse } from '../protocol/error-codes.ts';
import { FIRST_FORMAT } from '../protocol/formats.ts';
import type { Ids } from './id-lists.ts';
import { type ClusterImage, isActive, type Layout } from './image.ts';

type Membership = Pick<Layout, 'brokers' | 'members'>;

export function idsBelow(count: number): number[] {
  return [...Array(count).keys()];
}

/** Whether the sorted ids count from 0 without a gap, so that their number says all. */
export function isPlainSize(ids: Ids): boolean {
  return ids.at(-1) === ids.length - 1;
}

/** `ids` are sorted. */
export function membershipOf(ids: Ids): Membership {
  return { brokers: (ids.at(-1) ?? -1) + 1, members: isPlainSize(ids) ? undefined : ids };
}

/** Undefined if the size says all. */
export function listedMembers({ brokers, members }: Membership): Ids | undefined {
  return members !== undefined && members.at(-1) === (brokers ?? 0) - 1 ? members : undefined;
}

/** Sorted. Undefined if the cluster consists of all that register. */
export function memberIds(layout: Membership): Ids | undefined {
  return listedMembers(layout) ?? (layout.brokers === null ? undefined : idsBelow(layout.brokers));
}

export function memberCount(layout: Membership): number | null {
  return listedMembers(layout)?.length ?? layout.brokers;
}

export function isMember(layout: Membership, brokerId: number): boolean {
  return listedMembers(layout)?.includes(brokerId) ?? (layout.brokers === null || brokerId < layout.brokers);
}

/** As the controller, a broker of release 0.1.0 would pass over a list, so the broker that forwards one checks too. */
export function checkListedMembers({ brokers }: ClusterImage): Refusal | undefined {
  const older = [...brokers.values()].filter((broker) => isActive(broker) && broker.newestFormat === FIRST_FORMAT);
  if (older.length === 0) return undefined;
  const message = `Broker ${older[0]?.id} runs release 0.1.0, which knows neither pools nor drained brokers. Upgrade it first.`;
  return refuse(ErrorCode.INVALID_REQUEST, message);
}
