import { type ClusterImage, type TopicState, topicNamed } from '../metadata/image.ts';
import { ZERO_UUID } from '../protocol/codec/schema.ts';
import type { ClassicGroup } from './classic/classic-group.ts';
import type { CommittedOffset } from './records.ts';

/** The topic that an offset was committed for. Undefined once that is deleted, even if another has taken its name. */
export function topicOfOffset(image: ClusterImage, name: string, { topicId }: CommittedOffset): TopicState | undefined {
  return topicId === ZERO_UUID ? topicNamed(image, name) : image.topics.get(topicId);
}

/** An offset is kept while a member may need it, and for the retention time after that. */
export function expiryTimeMs(
  group: ClassicGroup,
  topic: string,
  committed: CommittedOffset,
  retentionMs: number,
): number {
  const isEmpty = group.state === 'Empty';
  const isUnsubscribed = group.state === 'Stable' && group.consumedTopics()?.has(topic) === false;
  if (!isEmpty && !isUnsubscribed) return Infinity;
  if (committed.expiresAtMs !== -1) return committed.expiresAtMs;
  const emptySinceMs = isEmpty && group.protocolType !== '' ? group.stateChangedAtMs : 0;
  return Math.max(emptySinceMs, committed.committedAtMs) + retentionMs;
}
