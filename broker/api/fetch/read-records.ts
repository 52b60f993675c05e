import type { FramePart } from '../../host/network.ts';
import type { AbortedTransaction } from '../../log/log.ts';
import { holdsNoRecord } from '../../log/reading/empty-batches.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { ColdPartition } from './consumer-loads.ts';
import type { FetchPosition } from './fetch-position.ts';

/** Each holds a file open until it is sent. */
const MAX_SLICES = 512;

/** What a response carries for one partition. */
export interface Part {
  readonly slice: FramePart;
  readonly aborted: readonly AbortedTransaction[];
}

/** What one look at a fetch's partitions has found. */
export interface Reading {
  /** As given, except that a partition whose log has failed under the read is refused. */
  readonly positions: readonly FetchPosition[];
  /** By the index of the position. */
  readonly parts: readonly (Part | undefined)[];
  /** The size of the parts that hold records. */
  readonly recordBytes: number;
  readonly cold: readonly ColdPartition[];
}

/**
 * Shares the response's bytes out in order. The first batch is read whatever its size, so a consumer is never stuck.
 * A cold partition gets no share, since its load may never end.
 */
export function readRecords(given: readonly FetchPosition[], maxBytes: number, listsAborted: boolean): Reading {
  const cold: ColdPartition[] = [];
  let positions = given;
  let bytesLeft = maxBytes;
  let recordBytes = 0;
  let slices = 0;
  const parts = given.map((position, index) => {
    if (position.kind !== 'readable' || slices === MAX_SLICES) return undefined;
    const { target, topicId, endOffset } = position;
    const { log } = position.replica;
    const { fetchOffset, partitionMaxBytes } = target.request;
    const limit = Math.max(0, Math.min(partitionMaxBytes, bytesLeft));
    const atLeastOneBatch = recordBytes === 0;
    if (fetchOffset >= endOffset || (limit === 0 && !atLeastOneBatch)) return undefined;
    const read = log.read(fetchOffset, { endOffset, maxBytes: limit, atLeastOneBatch, listsAborted });
    if (read.kind === 'cold') cold.push({ target, log, read, maxBytes: limit });
    else if (read.kind === 'failed') {
      positions = positions.with(index, { kind: 'refused', target, topicId, errorCode: ErrorCode.KAFKA_STORAGE_ERROR });
    }
    if (read.kind !== 'ready') return undefined;
    slices++;
    bytesLeft -= read.slice.length;
    if (!holdsNoRecord(read.slice)) recordBytes += read.slice.length;
    return read;
  });
  return { positions, parts, recordBytes, cold };
}

/** No slice is kept across a wait, in which its log could be truncated. */
export function releaseParts({ parts }: Reading): void {
  for (const part of parts) if (part !== undefined && !Buffer.isBuffer(part.slice)) part.slice.release();
}

/** No part holds a record, and not because the disk is slow. */
export function isEmpty({ recordBytes, cold }: Reading): boolean {
  return recordBytes === 0 && cold.length === 0;
}
