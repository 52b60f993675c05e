import { NewerFormatError } from '../protocol/formats.ts';
import {
  BATCH_HEADER_BYTES,
  BatchField,
  BatchFlag,
  baseOffsetOf,
  batchBytesOf,
  hasFlag,
  MAGIC,
  magicOf,
} from '../protocol/records/batch-header.ts';
import { RecordCursor } from '../protocol/records/record-cursor.ts';
import type { Segment } from './segment.ts';

/** No CRC covers the magic byte, and a higher value is far likelier to be damage than a format. */
const MAX_PLAUSIBLE_MAGIC = 15;
const MARKER_HEADER = /^tidemark\.(\d+)$/;
const MARKER_VERSION = 1;

/** For a file that goes on where the segment's sound batches end. Recovery would cut off what follows. */
export function refuseNewerBatch(segment: Segment): void {
  const start = Buffer.alloc(BatchField.magic + 1);
  segment.file.use().read(start, segment.sizeBytes);
  const magic = magicOf(start);
  if (baseOffsetOf(start) !== segment.nextOffset || magic <= MAGIC || magic > MAX_PLAUSIBLE_MAGIC) return;
  throw new NewerFormatError(`the batch ${placeAfter(segment)}`, `magic ${magic}`, MAGIC);
}

/** For the segment's next batch. A marker that was passed over would let aborted records count as committed. */
export function refuseNewerMarker(segment: Segment, bytes: Buffer, at: number): void {
  if (!hasFlag(bytes, BatchFlag.control, at)) return;
  const record = new RecordCursor(bytes.subarray(at, at + batchBytesOf(bytes, at)), BATCH_HEADER_BYTES);
  if (!record.next()) return;
  const versions = record.headers().map(({ key }) => Number(MARKER_HEADER.exec(key)?.[1] ?? 0));
  if (versions.includes(MARKER_VERSION)) return;
  const newer = versions.find((version) => version > MARKER_VERSION);
  if (newer === undefined) return;
  throw new NewerFormatError(`the marker ${placeAfter(segment)}`, `version ${newer}`, MARKER_VERSION);
}

function placeAfter(segment: Segment): string {
  return `at byte ${segment.sizeBytes} of ${segment.path('log')}`;
}
