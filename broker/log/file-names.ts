export const CHECKPOINT_FILE = 'log.checkpoint';
/** What compaction is writing. */
export const DRAFT_FILE = 'compaction.draft';
export const IDENTITY_FILE = 'partition.metadata';
export const SEGMENT_SUFFIXES = ['log', 'index', 'timeindex', 'txnindex'] as const;
export type SegmentSuffix = (typeof SEGMENT_SUFFIXES)[number];

export function segmentFileName(baseOffset: number, suffix: SegmentSuffix): string {
  return `${String(baseOffset).padStart(20, '0')}.${suffix}`;
}

/** Undefined for a file that is no part of a segment. */
export function parseSegmentFileName(name: string): { baseOffset: number; suffix: string } | undefined {
  const [, digits, suffix] = /^(\d{20})\.(log|index|timeindex|txnindex)$/.exec(name) ?? [];
  const baseOffset = Number(digits);
  return suffix !== undefined && Number.isSafeInteger(baseOffset) ? { baseOffset, suffix } : undefined;
}

/** An empty file that says where the first segment begins, for when there is no room for a checkpoint. */
export function startMarkerName(firstOffset: number): string {
  return `${firstOffset}.start`;
}

export function parseStartMarkerName(name: string): number | undefined {
  return /^\d{1,16}\.start$/.test(name) ? Number.parseInt(name, 10) : undefined;
}
