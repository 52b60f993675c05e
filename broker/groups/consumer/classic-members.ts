import { accept, ErrorCode, type OrRefusal } from '../../protocol/error-codes.ts';
import type { MemberClaim, MemberName, Viewer } from '../claims.ts';
import {
  type ClassicMemberApi,
  type Profile as ClassicProfile,
  failedJoin,
  type JoinAnswer,
  type JoinRequest,
  type SyncAnswer,
  type SyncRequest,
} from '../classic/contract.ts';
import { readSubscription, type Subscription, writeAssignment } from '../classic/embedded-protocol.ts';
import type { ConsumerGroup } from './consumer-group.ts';
import { MAX_NAMED_TOPICS, TOO_MANY_TOPICS } from './contract.ts';
import { BLANK_PROFILE } from './heartbeat.ts';
import { partitionsNamed, withNames } from './partitions.ts';
import { MemberState, type Profile } from './records.ts';

type Protocols = NonNullable<Profile['classic']>['protocols'];

/**
 * Serves the members that speak the classic protocol in a group of the consumer protocol. Their generation is their
 * epoch, none of them leads, and each is sent to join again whenever it has a step to take towards its target.
 */
export class ClassicMembers implements ClassicMemberApi {
  readonly #group: ConsumerGroup;

  constructor(group: ConsumerGroup) {
    this.#group = group;
  }

  async join(request: JoinRequest): Promise<JoinAnswer> {
    const answer = this.#join(request);
    const errorCode = await this.#group.services.journal.acknowledged();
    return errorCode === ErrorCode.NONE ? answer : failedJoin(errorCode, request.memberId);
  }

  async sync(request: SyncRequest): Promise<SyncAnswer> {
    const answer = this.#sync(request);
    const errorCode = await this.#group.services.journal.acknowledged();
    return errorCode === ErrorCode.NONE ? answer : { errorCode };
  }

  heartbeat(claim: MemberClaim): number {
    const protocols = this.#current(claim);
    if (typeof protocols === 'number') return protocols;
    this.#group.renewSession(claim.memberId);
    // If this cannot be written, the next heartbeat tries again.
    this.#group.targets.refresh();
    return this.#hasStepToTake(claim.memberId) ? this.#askToRejoin(claim.memberId) : ErrorCode.NONE;
  }

  /** An administrator may remove a member of either kind, and may name a static one by its instance id alone. */
  leave(leaving: readonly MemberName[]): number[] {
    const group = this.#group;
    const memberIds = new Set<string>();
    const errorCodes = leaving.map(({ memberId: named, instanceId }) => {
      const memberId = named || (group.stored.memberOfInstance(instanceId) ?? '');
      const member = group.identify({ memberId, instanceId });
      if (member.ok) memberIds.add(memberId);
      return member.ok ? ErrorCode.NONE : member.errorCode;
    });
    if (memberIds.size === 0) return errorCodes;
    const removed = group.remove([...memberIds], 'a member left', true);
    return removed.ok ? errorCodes : errorCodes.map((each) => (each === ErrorCode.NONE ? removed.errorCode : each));
  }

  #join(request: JoinRequest): JoinAnswer {
    const group = this.#group;
    const { instanceId, protocolType, profile } = request;
    const [protocolName, metadata] = [...profile.protocols][0] ?? [];
    const subscription = metadata && readSubscription(metadata);
    if (protocolType !== 'consumer' || subscription === undefined || !this.#sharesProtocol(profile)) {
      return failedJoin(ErrorCode.INCONSISTENT_GROUP_PROTOCOL, '');
    }
    const converted = classicMemberProfile(instanceId, profile, subscription, request.viewer);
    if (!converted.ok) return failedJoin(converted.errorCode, request.memberId);
    const memberId = request.memberId || group.newMemberId();
    if (request.memberId === '' && instanceId === null && request.takesIdFirst) {
      return failedJoin(ErrorCode.MEMBER_ID_REQUIRED, memberId);
    }
    const known = request.memberId !== '' && instanceId !== null ? group.identify(request) : undefined;
    const added = known?.ok === false ? known : group.addOrUpdateMember(memberId, converted.value);
    const owned = partitionsNamed(group.services.image(), subscription.owned);
    const advanced = added.ok ? group.advance(memberId, owned) : added;
    if (!advanced.ok) return failedJoin(advanced.errorCode, request.memberId);
    group.renewSession(memberId);
    group.sessions.clearDeadline(memberId);
    group.setDeadline(memberId, 'ask for its assignment');
    return { generationId: advanced.value.epoch, protocolType, protocolName, memberId };
  }

  #sync(request: SyncRequest): SyncAnswer {
    const group = this.#group;
    const { memberId, protocolType, protocolName } = request;
    const protocols = this.#current(request);
    if (typeof protocols === 'number') return { errorCode: protocols };
    const [first] = protocols;
    if (
      first === undefined ||
      (protocolType ?? 'consumer') !== 'consumer' ||
      (protocolName ?? first.name) !== first.name
    ) {
      return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
    }
    const { epoch, state, assigned } = group.stored.currentAssignmentOf(memberId);
    // One that has partitions to give up stays behind the group until it has been told of that.
    if (epoch < group.stored.targetEpoch && state !== MemberState.unrevokedPartitions)
      return { errorCode: this.#askToRejoin(memberId) };
    group.renewSession(memberId);
    group.sessions.clearDeadline(memberId);
    // Its rights may have changed since it joined, and are unknown if it joined while the group was a classic one.
    const visible = withNames(group.services.image(), assigned).filter(({ topic }) =>
      request.viewer.may('Describe', 'Topic', topic),
    );
    const assignment = writeAssignment(visible, first.metadata);
    return { protocolType, protocolName, assignment };
  }

  /** The member's protocols if it is a classic one and of this epoch, or else an error code. */
  #current(claim: MemberClaim): Protocols | number {
    const member = this.#group.identify(claim);
    if (!member.ok) return member.errorCode;
    if (member.value.classic === null) return ErrorCode.UNKNOWN_MEMBER_ID;
    const isStale = claim.generation !== this.#group.stored.currentAssignmentOf(claim.memberId).epoch;
    return isStale ? ErrorCode.ILLEGAL_GENERATION : member.value.classic.protocols;
  }

  #hasStepToTake(memberId: string): boolean {
    const { stored, targets } = this.#group;
    const { epoch, state } = stored.currentAssignmentOf(memberId);
    if (epoch < stored.targetEpoch || state === MemberState.unrevokedPartitions) return true;
    if (state === MemberState.stable) return false;
    const { partitions } = targets.of(memberId);
    return partitions.filter((topicId) => stored.owners.freeIn(topicId, memberId)).size === partitions.size;
  }

  #askToRejoin(memberId: string): number {
    this.#group.setDeadline(memberId, 'join again');
    return ErrorCode.REBALANCE_IN_PROGRESS;
  }

  /** They will need a protocol in common once the group is theirs again. */
  #sharesProtocol({ protocols }: ClassicProfile): boolean {
    let shared = new Set(protocols.keys());
    for (const { classic } of this.#group.stored.profiles.values()) {
      if (classic) shared = new Set(classic.protocols.map(({ name }) => name).filter((name) => shared.has(name)));
    }
    return shared.size > 0;
  }
}

/** Topics that the viewer may not describe are left out, so that their partitions go to members that can use them. */
export function classicMemberProfile(
  instanceId: string | null,
  profile: ClassicProfile,
  subscription: Subscription,
  viewer?: Viewer,
): OrRefusal<Profile> {
  if (subscription.topics.length > MAX_NAMED_TOPICS) return TOO_MANY_TOPICS;
  const { clientId, clientHost, rebalanceTimeoutMs, sessionTimeoutMs } = profile;
  const protocols = [...profile.protocols].map(([name, metadata]) => ({ name, metadata }));
  return accept({
    ...BLANK_PROFILE,
    instanceId,
    clientId,
    clientHost,
    rebalanceTimeoutMs,
    rackId: subscription.rackId || null,
    topics: [...new Set(subscription.topics)].filter((name) => viewer?.may('Describe', 'Topic', name) ?? true).sort(),
    classic: { sessionTimeoutMs, protocols },
  });
}
