import { createHash } from 'node:crypto';
import { readableFormat, refuseNewerJson } from '../protocol/formats.ts';
import { type ClusterImage, EMPTY_IMAGE, type EpochStart } from './image.ts';
import { ImageBuilder } from './image-builder.ts';
import { type MetadataRecord, refuseUnknownContent, toRow } from './records.ts';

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

/** `source` says where the text is from, for a NewerFormatError. */
export function applyCommit(image: ClusterImage, text: string, source = 'a metadata commit'): ClusterImage {
  const commit = parse<Commit & { previous: string }>(text, source);
  const { format, version, controllerEpoch } = commit;
  if (commit.previous !== image.hash) throw new Error(`commit ${version} does not follow version ${image.version}`);
  if (format < image.format) throw new Error(`commit ${version} lowers the format from ${image.format} to ${format}`);
  const hash = createHash('sha256').update(text).digest('hex').slice(0, 32);
  const epochStarts =
    controllerEpoch === image.controllerEpoch
      ? image.epochStarts
      : [...image.epochStarts, { controllerEpoch, version, hash }].slice(-MAX_EPOCH_STARTS);
  return { ...withRecords(image, commit.records), format, version, controllerEpoch, hash, epochStarts };
}

export function encodeSnapshot(image: ClusterImage): string {
  const { format, version, controllerEpoch, hash, epochStarts } = image;
  const snapshot: Snapshot = { format, version, controllerEpoch, hash, epochStarts, records: [...recordsOf(image)] };
  return JSON.stringify(snapshot);
}

export function decodeSnapshot(text: string, source = 'a metadata snapshot'): ClusterImage {
  const snapshot = parse<Snapshot>(text, source);
  const { format, version, controllerEpoch, hash, epochStarts } = snapshot;
  return { ...withRecords(EMPTY_IMAGE, snapshot.records), format, version, controllerEpoch, hash, epochStarts };
}

function parse<Content extends Commit | Snapshot>(text: string, source: string): Content {
  refuseNewerJson(source, text);
  const content = JSON.parse(text) as Content;
  readableFormat(source, content.format);
  for (const record of content.records) refuseUnknownContent(source, record);
  return content;
}

function withRecords(image: ClusterImage, records: readonly MetadataRecord[]): ClusterImage {
  const imageBuilder = new ImageBuilder(image);
  for (const record of records) imageBuilder.add(record);
  return imageBuilder.image;
}

function* recordsOf(image: ClusterImage): Iterable<MetadataRecord> {
  yield { type: 'controller', clusterId: image.clusterId, brokerId: image.controllerId, rebuilds: image.rebuilds };
  yield { type: 'topicDefaults', config: image.topicDefaults };
  yield { type: 'layout', layout: image.layout };
  yield { type: 'producerIds', next: image.nextProducerId };
  for (const broker of image.brokers.values()) yield { type: 'broker', broker };
  for (const [brokerId, config] of image.brokerConfigs) yield { type: 'brokerConfig', brokerId, config };
  for (const { id, name, config, partitions, wantedReplicas, leaderZones } of image.topics.values()) {
    yield { type: 'topic', id, name, config };
    if (wantedReplicas || leaderZones) yield { type: 'topicGoal', id, wantedReplicas, leaderZones };
    yield { type: 'partitions', topicId: id, rows: partitions.map((state, index) => [index, toRow(state)]) };
  }
  for (const user of image.users.values()) yield { type: 'user', user };
  for (const acl of image.acls.values()) yield { type: 'acl', acl };
  for (const quota of image.quotas.values()) yield { type: 'quota', quota };
  for (const tombstone of image.tombstones.values()) yield { type: 'tombstone', tombstone };
}
