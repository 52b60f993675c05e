import { minInSyncReplicas } from '../../settings/topic-config.ts';
import { topicConfigOf } from '../configs.ts';
import { affectedPartitions, affectedTopics, type MetadataDelta } from '../delta.ts';
import type { TopicState } from '../entities/topics.ts';
import { type ClusterImage, replicationFactor } from '../image.ts';
import { LayeredMap } from '../layered-map.ts';
import { collisionKey } from '../topic-names.ts';
import type { MetadataIndex } from './metadata-index.ts';
import { ShapeCounts } from './shape-counts.ts';

/** The index of `delta.image`, made from that of `delta.before`, which stays as it is. */
export function updateIndex(delta: MetadataDelta): MetadataIndex {
  const { before, image, topics } = delta;
  if (topics.size === 0 && before.topicDefaults === image.topicDefaults) return before.index;
  return { shapes: updateShapes(delta), ...updateTopics(delta) };
}

function updateShapes(delta: MetadataDelta): MetadataIndex['shapes'] {
  const counts = new ShapeCounts(delta.before.index.shapes);
  const tally = (image: ClusterImage, topic: TopicState, partitions: readonly number[], step: 1 | -1): void => {
    const config = topicConfigOf(image, topic);
    for (const partition of partitions) {
      const shape = topic.partitions[partition];
      if (shape !== undefined) counts.add(topic.id, shape, minInSyncReplicas(config, replicationFactor(shape)), step);
    }
  };
  for (const change of affectedTopics(delta)) {
    const partitions = affectedPartitions(delta, change);
    if (change.before !== undefined) tally(delta.before, change.before, partitions, -1);
    if (change.after !== undefined) tally(delta.image, change.after, partitions, 1);
  }
  return counts.finish();
}

function updateTopics({ before: { index }, topics }: MetadataDelta): Omit<MetadataIndex, 'shapes'> {
  const ranks = new LayeredMap(index.ranks);
  const withGoals = new LayeredMap(index.withGoals);
  const names = new LayeredMap(index.namesByCollisionKey);
  let { nextRank } = index;
  // First, since a new topic may have the name of one that is gone.
  for (const { before, after } of topics.values()) {
    if (before !== undefined && before.name !== after?.name) names.delete(collisionKey(before.name));
  }
  for (const [id, { before, after }] of topics) {
    if (after === undefined) ranks.delete(id);
    else if (before === undefined) ranks.set(id, nextRank++);
    if (after?.wantedReplicas || after?.leaderZones) withGoals.set(id, true);
    else withGoals.delete(id);
    if (after === undefined || after.name === before?.name) continue;
    const key = collisionKey(after.name);
    if (key !== after.name) names.set(key, after.name);
  }
  return { ranks: ranks.finish(), nextRank, withGoals: withGoals.finish(), namesByCollisionKey: names.finish() };
}
