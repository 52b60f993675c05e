// What a replica with a damaged range asks of the others, and what they answer.

/** How far compaction has come in a log. */
export interface Compacted {
  /** No tombstone below it has left an earlier record of its key. */
  readonly cleanOffset: number;
  /** Below it, tombstones and markers may be gone. */
  readonly expiredOffset: number;
}

export interface CopyQuestion {
  readonly offset: number;
  readonly endOffset: number;
  /**
   * The asker's log has this leader epoch at the offset or after it, or, if the damage ends that log, just before it.
   * Two logs agree as far as both have an epoch.
   */
  readonly epoch: number;
  /** What these offsets took up in the asker's log, if that is known. */
  readonly bytes: number | undefined;
  readonly compacted: Compacted;
}

/** Of a whole log, as it was read within the last minute. */
export type Soundness = 'sound' | 'damaged' | 'being checked';

/** Batches at the wanted offset, from a log that does not have the wanted epoch. */
export interface UnprovenCopy<Bytes = Buffer> {
  readonly batches: Bytes;
  /** Of the batch before them. */
  readonly earlierEpoch: number;
}

/** The log does not have the epoch at the offset or after it. */
export interface Absence<Bytes = Buffer> extends Partial<UnprovenCopy<Bytes>> {
  readonly kind: 'absent';
  /** It may have lost the records, since it is empty or ends where it was cut. */
  readonly mayBeShort: boolean;
  readonly mayHaveRebooted?: boolean;
  /** The epoch may lie within damage of its own, further on. */
  readonly mayHideEpoch?: boolean;
}

export type CopyAnswer<Bytes = Buffer> =
  /** Whole batches from the offset on. */
  | { readonly kind: 'sound'; readonly batches: Bytes }
  /** The same, but in the asker's log they could bring back what a tombstone or a marker has undone in one of the two. */
  | { readonly kind: 'unfit'; readonly batches: Bytes; readonly expiredOffset: number; readonly log: Soundness }
  /** Up to there the log has no copy: that is damaged too, or was deleted on purpose. */
  | { readonly kind: 'damaged' | 'deleted'; readonly untilOffset: number }
  | Absence<Bytes>
  /** It cannot tell now. */
  | { readonly kind: 'unknown' }
  /** Its release gives no copies. */
  | { readonly kind: 'unsupported' };

export interface Recognised {
  readonly batches: Buffer;
  /** Otherwise they only fit, in a place where nothing is left to compare them with. */
  readonly isProven: boolean;
}

/** A question, with what the asker must weigh the answers against. */
export interface WantedCopy extends CopyQuestion {
  readonly isKnownCommitted: boolean;
  /** It was never known to be synced, and looks like what a power cut leaves. */
  readonly mayBeTorn: boolean;
  /** Compares a copy with the damaged bytes. It is there if the asker has had to guess their epoch. */
  readonly recognise?: (copy: UnprovenCopy) => Recognised | undefined;
}

export type RepairVerdict =
  | { readonly kind: 'copy'; readonly batches: Buffer }
  /** Nobody has these records. Only `lose` is a loss. */
  | { readonly kind: 'lose' | 'skip'; readonly untilOffset: number }
  /** The log may end before the damage, and copy the rest from its leader. */
  | { readonly kind: 'cut' }
  | { readonly kind: 'wait' };

export type CopySource = (wanted: WantedCopy) => Promise<RepairVerdict>;
