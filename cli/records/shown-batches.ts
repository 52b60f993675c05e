import { type fetchV12, IS_CONTROL, IS_TRANSACTIONAL, type RecordsBatch } from '@platformatic/kafka';

/** A marker's key is its version and then its type, in two bytes each. */
const MARKER_TYPE_AT = 2;
const ABORT = 0;

/**
 * A fetch's batches without the markers and the aborted transactions. The broker says where each of those begins, and
 * it lasts until its producer's next abort marker.
 */
export function shownBatches(
  batches: readonly RecordsBatch[],
  aborted: readonly fetchV12.FetchResponsePartitionAbortedTransaction[],
): RecordsBatch[] {
  const upcoming = aborted.toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  const aborting = new Set<bigint>();
  return batches.filter(({ firstOffset, lastOffsetDelta, attributes, producerId, records }) => {
    const lastOffset = firstOffset + BigInt(lastOffsetDelta);
    for (let next = upcoming.at(-1); next !== undefined && next.firstOffset <= lastOffset; next = upcoming.at(-1)) {
      aborting.add(next.producerId);
      upcoming.pop();
    }
    if ((attributes & IS_CONTROL) === 0) return (attributes & IS_TRANSACTIONAL) === 0 || !aborting.has(producerId);
    if (records[0]?.key?.readInt16BE(MARKER_TYPE_AT) === ABORT) aborting.delete(producerId);
    return false;
  });
}
