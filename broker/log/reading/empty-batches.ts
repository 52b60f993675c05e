// Fillers and producers' emptied batches are for replicas. Clients are shown none, since some crash on two in a row and
// others never get past an answer that starts with one. The exception is the last batch that a client may read: as in
// Kafka it is shown even if empty, because nothing else would bring a consumer's position to the end offset.
import type { FileSlice } from '../../host/disk.ts';
import { BATCH_HEADER_BYTES, batchBytesOf, nextOffsetOf, recordCountOf } from '../../protocol/records/batch-header.ts';
import { walkHeaders } from '../segments/batch-scan.ts';
import type { Segment } from '../segments/segment.ts';
import { type ByteRange, SparseSlice } from './sparse-slice.ts';

/** Bounds the memory of one slice. With the smallest batches, that many still make about 300 KB. */
const MAX_RANGES = 4096;

function isHidden(header: Buffer, at: number, endOffset: number): boolean {
  return recordCountOf(header, at) === 0 && nextOffsetOf(header, at) < endOffset;
}

/** The offset after the hidden batches that the slice starts with. Undefined if it starts with none. */
export function afterHiddenBatches(segment: Segment, slice: FileSlice, endOffset: number): number | undefined {
  let nextOffset: number | undefined;
  walkHeaders(segment.file, slice.position, slice.position + slice.length, (header, at) => {
    if (!isHidden(header, at, endOffset)) return false;
    nextOffset = nextOffsetOf(header, at);
    return true;
  });
  return nextOffset;
}

/** What a client is shown of the slice, which it takes over, and the position in the segment where that ends. */
export function withoutHiddenBatches(
  segment: Segment,
  slice: FileSlice,
  endOffset: number,
): { readonly slice: FileSlice; readonly endPosition: number } {
  const ranges: ByteRange[] = [];
  walkHeaders(segment.file, slice.position, slice.position + slice.length, (header, at, start) => {
    if (isHidden(header, at, endOffset)) return true;
    const [last, end] = [ranges.at(-1), start + batchBytesOf(header, at)];
    if (last?.end === start) last.end = end;
    else if (ranges.length === MAX_RANGES) return false;
    else ranges.push({ start, end });
    return true;
  });
  return { slice: new SparseSlice(slice, ranges), endPosition: ranges.at(-1)?.end ?? slice.position };
}

/** Whether a client's read gave the last batch alone, and that is empty. */
export function holdsNoRecord(slice: FileSlice): boolean {
  return slice.length === BATCH_HEADER_BYTES;
}
