import { type ClusterImage, type TopicState, topicNamed } from '../metadata/image.ts';
import { ZERO_UUID } from '../protocol/codec/schema.ts';
import type { GroupMembership } from './group.ts';
import type { CommittedOffset } from './records.ts';

/** The topic that an offset was committed for. Undefined once that is deleted, even if another has taken its name. */
export function topicOfOffset(image: ClusterImage, name: string, { topicId }: CommittedOffset): TopicState | undefined {
  return topicId === ZERO_UUID ? topicNamed(image, name) : image.topics.get(topicId);
}

/** Gives the time at which each of a group's offsets expires: it is kept while a member may need it, and for the retention time after that. */
export function expiryTimesMs(
  group: GroupMembership,
  retentionMs: number,
): (topic: string, committed: CommittedOffset) => number {
  const { state } = group;
  const consumed = state === 'Stable' ? group.consumedTopics() : undefined;
  const emptySinceMs = state === 'Empty' && group.protocolType !== '' ? group.stateChangedAtMs : 0;
  return (topic, { expiresAtMs, committedAtMs }) => {
    if (state !== 'Empty' && consumed?.has(topic) !== false) return Infinity;
    return expiresAtMs === -1 ? Math.max(emptySinceMs, committedAtMs) + retentionMs : expiresAtMs;
  };
}
