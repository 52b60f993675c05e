import type { Position } from './fetch-protocol.ts';

const UNKNOWN_OFFSET = -1;

/** A follower's open slot, as its partition's leader sees it. */
export interface FollowerFeed {
  /** The run of the follower that is fetching. */
  readonly incarnation: string;
  onRecords(): void;
  onWatermarks(): void;
  /** The leader epoch is over. */
  onEnded(): void;
}

/** What a leader knows of one follower, within one leader epoch. */
export class FollowerProgress {
  readonly id: number;
  offset = UNKNOWN_OFFSET;
  countedOffset = UNKNOWN_OFFSET;
  startOffset = UNKNOWN_OFFSET;
  /** The last time at which it held all that the leader held. Not kept up while it still does. */
  caughtUpMs: number;
  feed: FollowerFeed | undefined;
  /** It has stopped fetching for want of space. */
  isFull = false;
  /** This run of it has done so since it was last in sync, though it may fetch again by now. */
  hasRunOutOfSpace = false;
  /** The log's count of expiries when the follower began to copy it from the start. Set until it has caught up. */
  expiriesAtCopyStart: number | undefined;
  /** The run of the broker that told the position. */
  #incarnation: string | undefined;
  #sentAtMs = 0;
  #leaderEndWhenSent = Number.POSITIVE_INFINITY;

  constructor(id: number, caughtUpMs: number) {
    this.id = id;
    this.caughtUpMs = caughtUpMs;
  }

  noteSent(leaderEndOffset: number, nowMs: number): void {
    this.#leaderEndWhenSent = leaderEndOffset;
    this.#sentAtMs = nowMs;
  }

  notePosition({ offset, countedOffset, startOffset }: Position, leaderEndOffset: number, nowMs: number): void {
    // Under steady writes a follower is never at the end, but it does reach the end as of its last fetch.
    if (offset >= leaderEndOffset) this.caughtUpMs = nowMs;
    else if (offset >= this.#leaderEndWhenSent) this.caughtUpMs = Math.max(this.caughtUpMs, this.#sentAtMs);
    this.offset = offset;
    this.countedOffset = countedOffset;
    this.startOffset = startOffset;
    this.isFull = false;
  }

  /** This run of the follower has told a position that showed no divergence, and has copied only this leader since. */
  hasAgreedIn(incarnation: string): boolean {
    return incarnation === this.#incarnation && this.offset !== UNKNOWN_OFFSET;
  }

  /** What an earlier run of the broker held says nothing of this one. */
  forgetOtherRuns(incarnation: string | undefined): void {
    if (incarnation === this.#incarnation) return;
    this.#incarnation = incarnation;
    this.hasRunOutOfSpace = false;
    this.offset = this.countedOffset = this.startOffset = UNKNOWN_OFFSET;
    this.#leaderEndWhenSent = Number.POSITIVE_INFINITY;
  }
}
