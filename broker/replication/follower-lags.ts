import type { PartitionState } from '../metadata/image.ts';
import type { Replica } from './replica.ts';

export interface FollowerLag {
  readonly topic: string;
  readonly partition: number;
  readonly follower: number;
  readonly records: number;
  readonly bytes: number;
  readonly seconds: number;
  /** Nothing says where its log ends, so it may be any amount further behind. */
  readonly isLowerBound: boolean;
}

export function followerLagsOf(replica: Replica, nowMs: number): FollowerLag[] {
  const { leadership, log, partition } = replica;
  if (leadership === undefined) return [];
  return leadership.followers.map(({ id, offset, caughtUpMs }) => {
    const position = offset < 0 ? presumedOffset(replica, id, leadership.epochStartOffset) : offset;
    const known = position ?? leadership.epochStartOffset;
    const records = Math.max(0, log.endOffset - Math.max(known, log.firstOffset));
    const isCaughtUp = offset >= log.endOffset;
    const seconds = isCaughtUp ? 0 : (nowMs - Math.max(caughtUpMs, leadership.startedMs)) / 1000;
    const bytes = records === 0 ? 0 : log.bytesAfter(known);
    return {
      topic: log.id.topic,
      partition,
      follower: id,
      records,
      bytes,
      seconds,
      isLowerBound: position === undefined,
    };
  });
}

/**
 * What `Replica.leftIsrAt` becomes in the next state. A broker that leaves the ISR holds about what is committed then.
 * Followers note that too, so that one which comes to lead knows how far behind a dead broker is.
 */
export function departuresIn(
  next: PartitionState,
  { state, log, leftIsrAt }: Replica,
  brokerId: number,
): Replica['leftIsrAt'] {
  if (next.isr.length === next.replicas.length) return undefined;
  const absent = next.replicas.filter((id) => !next.isr.includes(id));
  // The watermark of a replica that is itself out of sync says nothing of others.
  const watermark = state.isr.includes(brokerId) ? log.highWatermark : undefined;
  return new Map(absent.map((id) => [id, state.isr.includes(id) ? watermark : leftIsrAt?.get(id)]));
}

/** Where a follower is taken to be until it has fetched in this epoch. */
function presumedOffset(
  { state, log, leftIsrAt }: Replica,
  follower: number,
  epochStartOffset: number,
): number | undefined {
  if (state.isr.includes(follower)) return Math.max(epochStartOffset, log.highWatermark);
  return state.adding.includes(follower) ? log.firstOffset : leftIsrAt?.get(follower);
}
