import {
  BatchField,
  baseOffsetOf,
  batchBytesOf,
  lastOffsetDeltaOf,
  leaderEpochOf,
  MAGIC,
  nextOffsetOf,
  recordCountOf,
} from '../../protocol/records/batch-header.ts';
import type { Recognised, UnprovenCopy } from './copies.ts';
import { holdsItsCrc } from './damaged-bytes.ts';

/** What is left of damaged batches whose epochs are not known. */
export interface Remains {
  readonly bytes: Buffer;
  readonly offset: number;
  /** Undefined if it is only a guess. */
  readonly endOffset: number | undefined;
  /** Of the batch before them. */
  readonly earlierEpoch: number;
  readonly maxEpoch: number;
}

/** As many of the copy's first batches as the remains prove to be theirs, or else as many as they do not contradict. */
export function recognise(remains: Remains, { batches, earlierEpoch }: UnprovenCopy): Recognised | undefined {
  // An offset and an epoch prove that two logs agree up to there. Nothing else in a batch says what came before it.
  const agreesBefore = earlierEpoch === remains.earlierEpoch;
  const { endOffset } = remains;
  let [at, offset, provenBytes] = [0, remains.offset, 0];
  while (at < batches.length) {
    const batch = batches.subarray(at, at + batchBytesOf(batches, at));
    const left = remains.bytes.subarray(at, at + batch.length);
    const epoch = leaderEpochOf(batch);
    if (epoch < remains.earlierEpoch || epoch > remains.maxEpoch) break;
    if (baseOffsetOf(batch) !== offset || nextOffsetOf(batch) > (endOffset ?? Number.POSITIVE_INFINITY)) break;
    const isSame = (from: number, to: number): boolean => left.subarray(from, to).equals(batch.subarray(from, to));
    const isLast = at + batch.length === remains.bytes.length;
    const endsAlike = endOffset === undefined || isLast === (nextOffsetOf(batch) === endOffset);
    // These are other records, even if a damaged epoch makes the headers alike.
    if (!isSame(BatchField.crc, BatchField.attributes) && holdsItsCrc(left)) break;
    // A producer's retry has the same CRC in another epoch, where other batches may come before it.
    const hasSameCrc = agreesBefore && isSame(BatchField.crc, BatchField.attributes);
    if (isSame(0, BatchField.crc) || (hasSameCrc && provenBytes === at)) provenBytes = at + batch.length;
    else if (!hasSameCrc && !(agreesBefore && endsAlike && mayBeErased(left, batch))) break;
    [at, offset] = [at + batch.length, nextOffsetOf(batch)];
  }
  return at === 0 ? undefined : { batches: batches.subarray(0, provenBytes || at), isProven: provenBytes > 0 };
}

/** Whether zeroes, or other bytes that begin no batch, may have taken its place. */
function mayBeErased(left: Buffer, batch: Buffer): boolean {
  const isUncompacted = recordCountOf(batch) > lastOffsetDeltaOf(batch);
  if (!isUncompacted || left.length !== batch.length) return false;
  const magic = left[BatchField.magic];
  const isOverwritten = magic !== MAGIC && magic !== 0 && baseOffsetOf(left) !== baseOffsetOf(batch);
  return isOverwritten || left.every((byte, at) => byte === 0 || byte === batch[at]);
}
