import type { Replica } from './replica.ts';

export interface FollowerLag {
  readonly topic: string;
  readonly partition: number;
  readonly follower: number;
  readonly records: number;
  readonly bytes: number;
  readonly seconds: number;
}

/** A follower that has not fetched in this epoch is taken to be where the epoch began. */
export function followerLagsOf({ leadership, log, partition }: Replica, nowMs: number): FollowerLag[] {
  if (leadership === undefined) return [];
  return leadership.followers.map(({ id, offset, caughtUpMs }) => {
    const known = offset < 0 ? leadership.epochStartOffset : offset;
    const records = Math.max(0, log.endOffset - Math.max(known, log.firstOffset));
    const isCaughtUp = offset >= log.endOffset;
    const seconds = isCaughtUp ? 0 : (nowMs - Math.max(caughtUpMs, leadership.startedMs)) / 1000;
    const bytes = records === 0 ? 0 : log.bytesAfter(known);
    return { topic: log.id.topic, partition, follower: id, records, bytes, seconds };
  });
}
