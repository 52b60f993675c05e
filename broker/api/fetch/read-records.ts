import type { ReadWithAborted } from '../../log/log.ts';
import { holdsNoRecord } from '../../log/reading/empty-batches.ts';
import type { FetchPosition } from './fetch-position.ts';

/** Each holds a file open until it is sent. */
const MAX_SLICES = 512;

export interface Reading {
  /** By the index of the position. */
  readonly parts: readonly (ReadWithAborted | undefined)[];
  /** For partitions whose bytes must first be loaded. */
  readonly loads: readonly Promise<void>[];
  /** About how much those will bring. */
  readonly coldBytes: number;
}

/** Shares the response's bytes out in order. The first batch is read whatever its size, so a consumer is never stuck. */
export function readRecords(positions: readonly FetchPosition[], maxBytes: number, readsCommitted: boolean): Reading {
  const loads: Promise<void>[] = [];
  let bytesLeft = maxBytes;
  let coldBytes = 0;
  let reads = 0;
  let atLeastOneBatch = true;
  const parts = positions.map((position) => {
    if (position.kind !== 'readable' || reads === MAX_SLICES) return undefined;
    const {
      endOffset,
      replica: { log },
    } = position;
    const { fetchOffset, partitionMaxBytes } = position.target.request;
    const limit = Math.max(0, Math.min(partitionMaxBytes, bytesLeft));
    if (fetchOffset >= endOffset || (limit === 0 && !atLeastOneBatch)) return undefined;
    const limits = { endOffset, maxBytes: limit, atLeastOneBatch };
    const read = readsCommitted ? log.readWithAborted(fetchOffset, limits) : log.read(fetchOffset, limits);
    if (read === undefined) return undefined;
    reads++;
    if (read instanceof Promise) {
      // Counted too, so that no more is loaded than the response can carry.
      const bytes = Math.min(limit, log.bytesAfter(fetchOffset));
      bytesLeft -= bytes;
      coldBytes += bytes;
      loads.push(read);
      atLeastOneBatch = false;
      return undefined;
    }
    const part = 'slice' in read ? read : { slice: read, aborted: [] };
    bytesLeft -= part.slice.length;
    atLeastOneBatch &&= holdsNoRecord(part.slice);
    return part;
  });
  return { parts, loads, coldBytes };
}
