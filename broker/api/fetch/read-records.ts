import type { FileSlice } from '../../host/disk.ts';
import type { FetchPosition } from './fetch-position.ts';

/** Each holds a file open until it is sent. */
const MAX_SLICES = 512;

export interface Reading {
  /** By the index of the position. */
  readonly slices: readonly (FileSlice | undefined)[];
  /** For partitions whose bytes must first be loaded. */
  readonly loads: readonly Promise<void>[];
}

/** Shares the response's bytes out in order. The first batch is read whatever its size, so a consumer is never stuck. */
export function readRecords(positions: readonly FetchPosition[], maxBytes: number): Reading {
  const loads: Promise<void>[] = [];
  let bytesLeft = maxBytes;
  let reads = 0;
  const slices = positions.map((position) => {
    if (position.kind !== 'readable' || reads === MAX_SLICES) return undefined;
    const atLeastOneBatch = reads === 0;
    const { log, highWatermark } = position.replica;
    const { fetchOffset, partitionMaxBytes } = position.target.request;
    const limit = Math.max(0, Math.min(partitionMaxBytes, bytesLeft));
    if (fetchOffset >= highWatermark || (limit === 0 && !atLeastOneBatch)) return undefined;
    const read = log.read(fetchOffset, { endOffset: highWatermark, maxBytes: limit, atLeastOneBatch });
    if (read === undefined) return undefined;
    reads++;
    if (read instanceof Promise) {
      // Counted too, so that no more is loaded than the response can carry.
      bytesLeft -= Math.min(limit, log.bytesAfter(fetchOffset));
      loads.push(read);
      return undefined;
    }
    bytesLeft -= read.length;
    return read;
  });
  return { slices, loads };
}
