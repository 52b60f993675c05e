import { NewerFormatError } from '../../protocol/formats.ts';
import { BATCH_HEADER_BYTES, BatchFlag, batchBytesOf, hasFlag } from '../../protocol/records/batch-header.ts';
import { RecordCursor } from '../../protocol/records/record-cursor.ts';
import type { Segment } from '../segments/segment.ts';

const MARKER_HEADER = /^tidemark\.(\d+)$/;
const MARKER_VERSION = 1;

/** For the segment's next batch. A marker that was passed over would let aborted records count as committed. */
export function refuseNewerMarker(segment: Segment, bytes: Buffer, at: number): void {
  if (!hasFlag(bytes, BatchFlag.control, at)) return;
  const record = new RecordCursor(bytes.subarray(at, at + batchBytesOf(bytes, at)), BATCH_HEADER_BYTES);
  if (!record.next()) return;
  const versions = record.headers().map(({ key }) => Number(MARKER_HEADER.exec(key)?.[1] ?? 0));
  if (versions.includes(MARKER_VERSION)) return;
  const newer = versions.find((version) => version > MARKER_VERSION);
  if (newer === undefined) return;
  const what = `the marker at byte ${segment.sizeBytes} of ${segment.path('log')}`;
  throw new NewerFormatError(what, `version ${newer}`, MARKER_VERSION);
}
