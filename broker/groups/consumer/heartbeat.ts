// ConsumerGroupHeartbeat, by which a member joins, learns its partitions, gives them up and leaves.

import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import { quoted } from '../../settings/setting.ts';
import type { ConsumerGroup } from './consumer-group.ts';
import { type Beat, type BeatAnswer, Epoch } from './contract.ts';
import { DONE } from './group-writer.ts';
import { byTopic } from './partitions.ts';
import { isCurrent } from './reconcile.ts';
import { type Held, type Profile, Progress } from './records.ts';

export const BLANK_PROFILE: Profile = {
  instanceId: null,
  rackId: null,
  clientId: '',
  clientHost: '',
  topics: [],
  pattern: null,
  rebalanceTimeoutMs: -1,
  assignor: null,
  classic: null,
};

export function answerBeat(group: ConsumerGroup, beat: Beat): OrRefusal<BeatAnswer> {
  if (beat.epoch < 0) return leave(group, beat);
  const memberId = beat.memberId || group.newMemberId();
  const admitted = beat.epoch === Epoch.joins ? mayJoin(group, beat) : mayGoOn(group, beat);
  if (!admitted.ok) return admitted;

  const known = group.stored.profiles.get(group.stored.memberOfInstance(beat.instanceId) ?? memberId) ?? BLANK_PROFILE;
  // A member that joins says all there is to say.
  const base = beat.epoch === Epoch.joins ? BLANK_PROFILE : known;
  const instanceId = beat.instanceId ?? known.instanceId;
  const enrolled = group.enrol(memberId, { ...base, ...beat.profile, instanceId, classic: null });
  if (!enrolled.ok) return enrolled;
  group.renewSession(memberId);
  const resolved = group.resolvePattern(memberId, beat.viewer);
  if (!resolved.ok) return resolved;

  const before = group.stored.holdingOf(memberId).assigned;
  const advanced = group.advance(memberId, beat.owned);
  if (!advanced.ok) return advanced;
  group.awaitRevocation(memberId);
  const { epoch, assigned } = advanced.value;
  const isNews = isFull(beat) || !haveSameKeys(before, assigned);
  return accept({
    memberId,
    memberEpoch: epoch,
    heartbeatIntervalMs: group.services.config['group.consumer.heartbeat.interval.ms'],
    assignment: isNews ? { topicPartitions: byTopic(assigned.keys()) } : undefined,
  });
}

/** Unlike in a classic group, a static member cannot push its earlier self out: that must have left or timed out. */
function mayJoin({ stored }: ConsumerGroup, { memberId, instanceId }: Beat): OrRefusal<null> {
  const holderId = stored.memberOfInstance(instanceId) ?? memberId;
  if (holderId === memberId || stored.profiles.get(holderId)?.classic) return DONE;
  if (stored.holdingOf(holderId).epoch === Epoch.pauses) return DONE;
  const message = `The instance id ${quoted(instanceId ?? '')} is in use by a member that has not left.`;
  return refuse(ErrorCode.UNRELEASED_INSTANCE_ID, message);
}

function mayGoOn(group: ConsumerGroup, beat: Beat): OrRefusal<unknown> {
  const member = group.identify(beat);
  const holding = group.stored.holdingOf(beat.memberId);
  if (!member.ok || isCurrent(holding, beat.epoch, beat.owned)) return member;
  const message = `The member's epoch is ${holding.epoch}, not ${beat.epoch}. It must give up its partitions and join again.`;
  return refuse(ErrorCode.FENCED_MEMBER_EPOCH, message);
}

function leave(group: ConsumerGroup, beat: Beat): OrRefusal<BeatAnswer> {
  const { memberId, epoch } = beat;
  const member = group.identify(beat);
  if (!member.ok) return member;
  const left = epoch === Epoch.pauses ? pause(group, memberId) : group.remove([memberId], 'a member left');
  return left.ok ? accept({ memberId, memberEpoch: epoch }) : left;
}

/** Its partitions wait for its successor until its session ends. */
function pause(group: ConsumerGroup, name: string): OrRefusal<null> {
  const assigned = new Map([...group.stored.holdingOf(name).assigned.keys()].map((key) => [key, 0]));
  const epochs = { epoch: Epoch.pauses, previousEpoch: Epoch.pauses };
  const value = { ...epochs, progress: Progress.settled, assigned, revoking: new Map() };
  const written = group.writer.write([{ part: 'holding', name, value }]);
  if (written.ok) group.sessions.discharge(name);
  return written;
}

/** A client says everything again after any error, since it may have missed an answer. */
function isFull({ epoch, profile, owned }: Beat): boolean {
  const hasSubscription = profile.topics !== undefined || profile.pattern !== undefined;
  return epoch === Epoch.joins || (profile.rebalanceTimeoutMs !== undefined && hasSubscription && owned !== null);
}

function haveSameKeys(a: Held, b: Held): boolean {
  return a === b || (a.size === b.size && [...a.keys()].every((key) => b.has(key)));
}
