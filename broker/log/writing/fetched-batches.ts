import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchBytesOf,
  hasValidCrc,
  leaderEpochOf,
  nextOffsetOf,
} from '../../protocol/records/batch-header.ts';
import { isFiller, spanFiller } from '../../protocol/records/filler.ts';
import { isPlausibleHeader } from '../segments/batch-scan.ts';

/** The batches that a follower may append: those before the first whose epoch exceeds `maxEpoch`. */
export function checkFetchedBatches(
  batches: Buffer,
  endOffset: number,
  lastEpoch: number,
  maxEpoch: number,
): OrRefusal<Buffer> {
  let [at, offset, epoch] = [0, endOffset, lastEpoch];
  for (; at < batches.length; at += batchBytesOf(batches, at)) {
    const left = batches.length - at;
    const isWhole = left >= BATCH_HEADER_BYTES && isPlausibleHeader(batches, at) && batchBytesOf(batches, at) <= left;
    if (!isWhole || !hasValidCrc(batches, at)) {
      return refuse(ErrorCode.CORRUPT_MESSAGE, `The batch at offset ${offset} is damaged.`);
    }
    if (leaderEpochOf(batches, at) > maxEpoch) break;
    // The leader has compacted away a stretch of which this log has the beginning.
    if (isFiller(batches, at) && baseOffsetOf(batches, at) < offset && offset < nextOffsetOf(batches, at)) {
      spanFiller(batches.subarray(at), offset, nextOffsetOf(batches, at), leaderEpochOf(batches, at));
    }
    if (baseOffsetOf(batches, at) !== offset || leaderEpochOf(batches, at) < epoch) {
      const found = `offset ${baseOffsetOf(batches, at)} of epoch ${leaderEpochOf(batches, at)}`;
      return refuse(
        ErrorCode.OFFSET_OUT_OF_RANGE,
        `A batch at ${found} cannot follow offset ${offset} of epoch ${epoch}.`,
      );
    }
    offset = nextOffsetOf(batches, at);
    epoch = leaderEpochOf(batches, at);
  }
  return accept(batches.subarray(0, at));
}
