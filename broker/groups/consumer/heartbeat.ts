// ConsumerGroupHeartbeat, by which a member joins, learns its partitions, gives them up and leaves.

import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import { quoted } from '../../settings/setting.ts';
import type { ConsumerGroup } from './consumer-group.ts';
import { Epoch, type HeartbeatAnswer, type HeartbeatRequest } from './contract.ts';
import { DONE } from './group-writer.ts';
import { Partitions } from './partitions.ts';
import { acceptsEpoch } from './reconcile.ts';
import { MemberState, type Profile } from './records.ts';

/** While a large group is being assigned, its members come back soon for the result. */
const EAGER_INTERVAL_MS = 500;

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

export function answerHeartbeat(group: ConsumerGroup, request: HeartbeatRequest): OrRefusal<HeartbeatAnswer> {
  if (request.epoch < 0) return leave(group, request);
  const memberId = request.memberId || group.newMemberId();
  const admitted = request.epoch === Epoch.joins ? mayJoin(group, request) : mayContinue(group, request);
  if (!admitted.ok) return admitted;

  const known =
    group.stored.profiles.get(group.stored.memberOfInstance(request.instanceId) ?? memberId) ?? BLANK_PROFILE;
  // A member that joins sends its whole profile, and later only what has changed.
  const base = request.epoch === Epoch.joins ? BLANK_PROFILE : known;
  const instanceId = request.instanceId ?? known.instanceId;
  const added = group.addOrUpdateMember(memberId, { ...base, ...request.profile, instanceId, classic: null });
  if (!added.ok) return added;
  group.renewSession(memberId);
  const resolved = group.resolvePattern(memberId, request.viewer);
  if (!resolved.ok) return resolved;

  const before = group.stored.currentAssignmentOf(memberId).assigned;
  const advanced = group.advance(memberId, request.owned);
  if (!advanced.ok) return advanced;
  group.awaitRevocation(memberId);
  const { epoch, assigned } = advanced.value;
  const hasChanged = isFull(request) || !before.equals(assigned);
  const intervalMs = group.services.config['group.consumer.heartbeat.interval.ms'];
  return accept({
    memberId,
    memberEpoch: epoch,
    heartbeatIntervalMs: group.targets.areBeingMade ? Math.min(intervalMs, EAGER_INTERVAL_MS) : intervalMs,
    assignment: hasChanged ? { topicPartitions: assigned.byTopic() } : undefined,
  });
}

/** Unlike in a classic group, a static member cannot push its earlier self out: that must have left or timed out. */
function mayJoin({ stored }: ConsumerGroup, { memberId, instanceId }: HeartbeatRequest): OrRefusal<null> {
  const holderId = stored.memberOfInstance(instanceId) ?? memberId;
  if (holderId === memberId || stored.profiles.get(holderId)?.classic) return DONE;
  if (stored.currentAssignmentOf(holderId).epoch === Epoch.leavesTemporarily) return DONE;
  const message = `The instance id ${quoted(instanceId ?? '')} is in use by a member that has not left.`;
  return refuse(ErrorCode.UNRELEASED_INSTANCE_ID, message);
}

function mayContinue(group: ConsumerGroup, request: HeartbeatRequest): OrRefusal<unknown> {
  const member = group.identify(request);
  const current = group.stored.currentAssignmentOf(request.memberId);
  if (!member.ok || acceptsEpoch(current, request.epoch, request.owned)) return member;
  const message = `The member's epoch is ${current.epoch}, not ${request.epoch}. It must give up its partitions and join again.`;
  return refuse(ErrorCode.FENCED_MEMBER_EPOCH, message);
}

function leave(group: ConsumerGroup, request: HeartbeatRequest): OrRefusal<HeartbeatAnswer> {
  const { memberId, epoch } = request;
  const member = group.identify(request);
  if (!member.ok) return member;
  const left =
    epoch === Epoch.leavesTemporarily
      ? leaveTemporarily(group, memberId)
      : group.remove([memberId], 'a member left', true);
  return left.ok ? accept({ memberId, memberEpoch: epoch }) : left;
}

/** Its partitions wait for its successor until its session ends. */
function leaveTemporarily(group: ConsumerGroup, name: string): OrRefusal<null> {
  const assigned = group.stored.currentAssignmentOf(name).assigned.since(0);
  const epochs = { epoch: Epoch.leavesTemporarily, previousEpoch: Epoch.leavesTemporarily };
  const value = { ...epochs, state: MemberState.stable, assigned, revoking: Partitions.NONE };
  const written = group.writer.write([{ part: 'currentAssignment', name, value }]);
  if (written.ok) group.sessions.clearDeadline(name);
  return written;
}

/** A client says everything again after any error, since it may have missed an answer. */
function isFull({ epoch, profile, owned }: HeartbeatRequest): boolean {
  const hasSubscription = profile.topics !== undefined || profile.pattern !== undefined;
  return epoch === Epoch.joins || (profile.rebalanceTimeoutMs !== undefined && hasSubscription && owned !== null);
}
