// The chain of commits, and the snapshots that stand for a beginning of it.
//
// Why it is safe. A commit names the hash of the one before it, and its own hash is that of its text. So a commit that
// is repeated, out of order or from another chain is refused, and equal hashes mean equal histories. Applying a commit
// depends on nothing but the image and the text, and the controller too takes its next image from the text, so all who
// stand at one hash hold the same metadata. A snapshot carries the hash of its last commit, and must give the image
// that the commits gave. That is why a record or a field that this release has no place for is refused before anything
// is applied: the next snapshot would drop it unnoticed. An image is never changed, so a commit that fails halfway, or
// is never confirmed, leaves no trace.

import { createHash } from 'node:crypto';
import { readableFormat, refuseNewerJson } from '../protocol/formats.ts';
import type { MetadataDelta } from './delta.ts';
import { type ClusterImage, EMPTY_IMAGE, type EpochStart } from './image.ts';
import { ImageBuilder } from './image-builder.ts';
import { type MetadataRecord, recordsOf, refuseUnknownContent } from './records.ts';

const MAX_EPOCH_STARTS = 256;

export interface Commit {
  /** The cluster's, from this commit on. */
  readonly format: number;
  readonly version: number;
  readonly controllerEpoch: number;
  /** Random, so that no two commits have the same hash. */
  readonly id: string;
  readonly records: readonly MetadataRecord[];
}

interface Snapshot {
  readonly format: number;
  readonly version: number;
  readonly controllerEpoch: number;
  readonly hash: string;
  readonly epochStarts: readonly EpochStart[];
  readonly records: readonly MetadataRecord[];
}

/** Commits travel and rest as text, so that everyone hashes the same bytes. */
export function encodeCommit(previous: ClusterImage, { format, ...commit }: Commit): string {
  return JSON.stringify({ format, previous: previous.hash, ...commit });
}

/** The next image, with what changed. `source` says where the text is from, for a NewerFormatError. */
export function applyCommit(image: ClusterImage, text: string, source = 'a metadata commit'): MetadataDelta {
  const commit = parse<Commit & { previous: string }>(text, source);
  const { format, version, controllerEpoch } = commit;
  if (commit.previous !== image.hash) throw new Error(`commit ${version} does not follow version ${image.version}`);
  if (format < image.format) throw new Error(`commit ${version} lowers the format from ${image.format} to ${format}`);
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 32);
  const epochStarts =
    controllerEpoch === image.controllerEpoch
      ? image.epochStarts
      : [...image.epochStarts, { controllerEpoch, version, hash }].slice(-MAX_EPOCH_STARTS);
  const delta = applyRecords({ ...image, format, version, controllerEpoch, hash, epochStarts }, commit.records);
  return { ...delta, before: image };
}

export function encodeSnapshot(image: ClusterImage): string {
  const { format, version, controllerEpoch, hash, epochStarts } = image;
  const snapshot: Snapshot = { format, version, controllerEpoch, hash, epochStarts, records: [...recordsOf(image)] };
  return JSON.stringify(snapshot);
}

export function decodeSnapshot(text: string, source = 'a metadata snapshot'): ClusterImage {
  const snapshot = parse<Snapshot>(text, source);
  const { format, version, controllerEpoch, hash, epochStarts } = snapshot;
  return applyRecords({ ...EMPTY_IMAGE, format, version, controllerEpoch, hash, epochStarts }, snapshot.records).image;
}

function parse<Content extends Commit | Snapshot>(text: string, source: string): Content {
  refuseNewerJson(source, text);
  const content = JSON.parse(text) as Content;
  readableFormat(source, content.format);
  for (const record of content.records) refuseUnknownContent(source, record);
  return content;
}

function applyRecords(image: ClusterImage, records: readonly MetadataRecord[]): MetadataDelta {
  const builder = new ImageBuilder(image);
  for (const record of records) builder.add(record);
  return builder.build();
}
