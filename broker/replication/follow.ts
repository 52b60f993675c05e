/*
 * Why a follower's log ends up as a prefix of its leader's (truncation by leader epoch, KIP-101 and KIP-279).
 *
 * Each leader epoch has one leader, which stamps the epoch on every batch and only appends while it leads. A follower
 * copies only from the point up to which its log agrees with that leader's. So two logs that have the same epoch at an
 * offset have the same records up to there, apart from what retention or compaction has removed.
 *
 * A follower opens its slot with its last epoch and its end offset. If the leader has that epoch and it reaches as far,
 * the logs agree. Otherwise the leader names its greatest epoch that is not above the follower's, and where that ends
 * (`ServedSlot.bind`). The follower cuts its log to there, or to its own end of that epoch if that is less, and asks
 * again. Each round shortens the log, and removes only records that the leader lacks. A cleanly elected leader has all
 * that is committed, so nothing committed is cut. The follower's own high watermark, which may lag, plays no part.
 *
 * A leader forgets the epochs of what it has deleted. A follower whose log ends before all that it still knows cannot be
 * compared, and nor can an empty one that begins after the leader's. Both start over at the leader's first record,
 * unless an election may rely on them: as members of the ISR, the ELR or the remembered set, or because they have agreed
 * with this leader before and may be about to join. Those hold no record below the high watermark that is not committed.
 *
 * The leader counts no position of a slot that has diverged, and the follower takes no high watermark from it. The cut
 * is durable before the slot opens again, so a crash cannot bring back old records under offsets that were counted.
 */

import type { Logger } from '../host/logger.ts';
import type { FollowerLog } from '../log/log.ts';
import type { PartitionState } from '../metadata/entities/topics.ts';
import type { PartitionId } from '../metadata/image.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import { BATCH_HEADER_BYTES, baseOffsetOf, batchBytesOf, nextOffsetOf } from '../protocol/records/batch-header.ts';
import { hidesMarker } from '../protocol/records/filler.ts';
import type { TopicConfig } from '../settings/topic-config.ts';
import type { CloseCause, SlotAnswer } from './fetch-protocol.ts';
import type { FlushPolicy } from './flush-policy.ts';

/** A replica, as the fetcher that copies its leader sees it. */
export interface FollowingReplica extends PartitionId {
  readonly state: PartitionState;
  readonly config: TopicConfig;
  readonly log: FollowerLog;
  readonly leaderEpoch: number;
  /** How much of its log may count towards the high watermark. */
  readonly countedOffset: number;
  readonly flushPolicy: FlushPolicy;
  appendAsFollower(batches: Buffer): ReturnType<FollowerLog['appendAsFollower']>;
  onWatermarksRaised(): void;
}

/**
 * What becomes of the slot: it goes on, or it closes. After a cut it opens again once that is durable, and after
 * `startAt` once the log has been emptied and started there.
 */
export type SlotFate =
  'moved' | 'unmoved' | Exclude<CloseCause, 'done'> | { readonly cut: Promise<void> } | { readonly startAt: number };

/** Brings a follower's log in line with one answer of its leader. The slot was opened at `openedAtOffset`. */
export function follow(
  replica: FollowingReplica,
  answer: SlotAnswer<Buffer>,
  openedAtOffset: number,
  logger: Logger,
): SlotFate {
  const { log } = replica;
  if (answer.kind === 'behind') return { startAt: answer.localStartOffset };
  if (answer.kind === 'diverged') {
    return truncate(replica, Math.min(answer.endOffset, log.endOfEpoch(answer.epoch).endOffset), logger);
  }

  const { endOffset, startOffset } = log;
  if (answer.records !== undefined && answer.offset === endOffset) {
    // This log has an open transaction from before the slot, and the leader has compacted away a marker that may be its.
    if (log.firstUnstableOffset < openedAtOffset && mayHideMarker(answer.records)) {
      logger.warn({ ...log.id }, 'copying the partition anew: the marker of an open transaction may be compacted away');
      return { cut: log.resetTo(0) };
    }
    const appended = replica.appendAsFollower(answer.records);
    if (!appended.ok && appended.errorCode === ErrorCode.KAFKA_STORAGE_ERROR) return 'full';
    if (!appended.ok) {
      // An empty log may have been started where another leader's batch began.
      const isInsideBatch = appended.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE && spans(answer.records, endOffset);
      if (isInsideBatch && log.sizeBytes === 0) return truncate(replica, baseOffsetOf(answer.records), logger);
      logger.error({ ...log.id, cause: appended.message }, 'the leader sent records that cannot be appended');
      return 'corrupt';
    }
    replica.flushPolicy.apply();
  }
  // Only an answer with records, or with none to send, shows that the logs agree up to here.
  const highWatermark = Math.min(answer.highWatermark, log.endOffset);
  if (highWatermark > log.highWatermark) {
    log.raiseHighWatermark(highWatermark);
    replica.onWatermarksRaised();
  }
  if (answer.startOffset > startOffset) log.advanceStartOffset(answer.startOffset);
  return answer.records !== undefined || log.startOffset !== startOffset ? 'moved' : 'unmoved';
}

function mayHideMarker(batches: Buffer): boolean {
  for (
    let at = 0;
    at + BATCH_HEADER_BYTES <= batches.length;
    at += Math.max(BATCH_HEADER_BYTES, batchBytesOf(batches, at))
  ) {
    if (hidesMarker(batches, at)) return true;
  }
  return false;
}

function spans(batch: Buffer, offset: number): boolean {
  return baseOffsetOf(batch) < offset && offset < nextOffsetOf(batch);
}

function truncate({ log }: FollowingReplica, offset: number, logger: Logger): SlotFate {
  const fields = { ...log.id, from: log.endOffset, to: offset };
  if (offset < log.highWatermark) logger.warn(fields, 'truncating committed records that the leader does not hold');
  else logger.info(fields, 'truncating records that were never committed');
  return { cut: log.truncateTo(offset) };
}
