import type { OffsetRange } from '../log.ts';

export const CHECKPOINT_FILE = 'log.checkpoint';
/** What compaction is writing. */
export const DRAFT_FILE = 'compaction.draft';
/** What a repair is writing. */
export const REPAIR_FILE = 'repair.draft';
/** No topic's name has a plus sign. */
export const ASIDE_PREFIX = 'aside+';
export const DAMAGED_SUFFIX = '.damaged';
export const IDENTITY_FILE = 'partition.metadata';
export const SEGMENT_SUFFIXES = ['log', 'index', 'timeindex', 'txnindex'] as const;
export type SegmentSuffix = (typeof SEGMENT_SUFFIXES)[number];

export function segmentFileName(baseOffset: number, suffix: SegmentSuffix): string {
  return `${padded(baseOffset)}.${suffix}`;
}

/** The first offset of what was cut off a log, if the file holds that. */
export function parseCutOffName(name: string): number | undefined {
  return /^\d{20}\.log\.\d+\.damaged$/.test(name) ? Number.parseInt(name, 10) : undefined;
}

/** It holds what was left of records that no replica had sound. */
export function lostFileName({ firstOffset, nextOffset }: OffsetRange): string {
  return `${padded(firstOffset)}.${padded(nextOffset)}.lost${DAMAGED_SUFFIX}`;
}

export function parseLostFileName(name: string): OffsetRange | undefined {
  const match = /^(\d{20})\.(\d{20})\.lost\.damaged$/.exec(name);
  return match === null ? undefined : { firstOffset: Number(match[1]), nextOffset: Number(match[2]) };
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

function padded(offset: number): string {
  return String(offset).padStart(20, '0');
}
