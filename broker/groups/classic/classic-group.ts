import { lazily } from '../../protocol/codec/lists.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { MemberClaim, MemberName } from '../claims.ts';
import type { GroupMembership, MemberView } from '../group-membership.ts';
import type { ClassicMemberApi, ClassicServices, ClassicState, Profile, SyncAnswer, SyncRequest } from './contract.ts';
import { readAssignment } from './embedded-protocol.ts';
import { Member } from './member.ts';
import { subscribedTopics } from './protocols.ts';
import { Rebalancer } from './rebalancer.ts';
import type { StoredClassicGroup } from './records.ts';
import type { Roster } from './roster.ts';

/**
 * Answers the members of a group whose leader assigns. They come in through join.ts. Eager and cooperative rebalancing
 * differ only in the clients.
 */
export class ClassicGroup implements GroupMembership<'classic'>, ClassicMemberApi {
  readonly type = 'classic';
  readonly #groupId: string;
  readonly services: ClassicServices;
  readonly rebalancer: Rebalancer;
  readonly roster: Roster;
  #subscribed: { generation: number; topics: Set<string> | undefined } | undefined;

  constructor(groupId: string, services: ClassicServices) {
    this.#groupId = groupId;
    this.services = services;
    this.rebalancer = new Rebalancer(groupId, services);
    this.roster = this.rebalancer.roster;
  }

  get state(): ClassicState {
    return this.rebalancer.state;
  }

  get stateChangedAtMs(): number {
    return this.rebalancer.stateChangedAtMs;
  }

  get generation(): number {
    return this.rebalancer.generation;
  }

  /** Empty if the group only keeps offsets. */
  get protocolType(): string {
    return this.rebalancer.protocolType;
  }

  get protocolName(): string | null {
    return this.rebalancer.protocolName;
  }

  get members(): readonly Member[] {
    return this.roster.members;
  }

  get assignor(): string | null {
    return this.protocolName;
  }

  get memberCount(): number {
    return this.roster.size;
  }

  get isAbandoned(): boolean {
    return this.state === 'Empty' && !this.roster.hasPendingMembers;
  }

  describeMembers(): Iterable<MemberView> {
    const { protocolType } = this;
    const members = this.members.map((member) => {
      const { id, instanceId, assignment, profile } = member;
      return { id, instanceId, assignment, profile, isAwaited: this.rebalancer.isWaitingFor(member) };
    });
    return lazily(members, ({ id, instanceId, assignment, isAwaited, profile: { clientId, clientHost } }) => {
      const assigned = protocolType === 'consumer' ? readAssignment(assignment)?.assigned : undefined;
      return { id, instanceId, clientId, clientHost, assigned: assigned ?? [], isAwaited };
    });
  }

  consumedTopics(): ReadonlySet<string> | undefined {
    const { state, generation, protocolType, protocolName } = this.rebalancer;
    if (state === 'Empty') return new Set();
    if (protocolType !== 'consumer' || protocolName === null) return undefined;
    if (this.#subscribed?.generation !== generation || state !== 'Stable') {
      const topics = subscribedTopics(this.members.map((member) => member.metadataFor(protocolName)));
      this.#subscribed = { generation, topics };
    }
    return this.#subscribed.topics;
  }

  /** Takes on a state from the log. No session runs until `start`. */
  restore(stored: StoredClassicGroup | null): void {
    const rebalancer = this.rebalancer;
    this.roster.clear(ErrorCode.NOT_COORDINATOR);
    for (const { id, instanceId, subscription, assignment, ...rest } of stored?.members ?? []) {
      const protocols = new Map([[stored?.protocolName ?? '', Buffer.from(subscription)]]);
      const member = this.add(id, instanceId, { ...rest, protocols });
      this.roster.update(member, { assignment: Buffer.from(assignment) });
    }
    rebalancer.state = this.roster.size === 0 ? 'Empty' : 'Stable';
    rebalancer.stateChangedAtMs = stored?.stateChangedAtMs ?? -1;
    rebalancer.generation = stored?.generation ?? 0;
    rebalancer.protocolType = stored?.protocolType ?? '';
    rebalancer.protocolName = stored?.protocolName ?? null;
    rebalancer.leader = this.members.find(({ id }) => id === stored?.leaderId);
  }

  start(): void {
    for (const member of this.members) member.renewSession();
    if (this.roster.size > this.services.config['group.max.size']) this.rebalancer.rebalance('group.max.size');
    else if (this.roster.size > 0 && !this.rebalancer.leader) this.rebalancer.rebalance('the group has no leader');
  }

  stop(): void {
    this.rebalancer.stop(ErrorCode.NOT_COORDINATOR);
  }

  /** The group goes on under the consumer protocol, so those who wait are to join again. */
  dissolve(): void {
    this.rebalancer.stop(ErrorCode.REBALANCE_IN_PROGRESS);
  }

  sync(request: SyncRequest): SyncAnswer | Promise<SyncAnswer> {
    const member = this.#current(request);
    if (typeof member === 'number') return { errorCode: member };
    const { protocolType, protocolName } = this;
    if (
      (request.protocolType ?? protocolType) !== protocolType ||
      (request.protocolName ?? protocolName) !== protocolName
    ) {
      return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
    }
    if (this.state === 'PreparingRebalance') return { errorCode: ErrorCode.REBALANCE_IN_PROGRESS };
    member.hasSynced = true;
    member.renewSession();
    if (this.state === 'Stable') return this.rebalancer.syncAnswer(member);
    const answer = member.awaitSync();
    if (member === this.rebalancer.leader) this.rebalancer.assign(request.assignments);
    return answer;
  }

  heartbeat(claim: MemberClaim): number {
    const member = this.#current(claim);
    if (typeof member === 'number') return member;
    member.renewSession();
    return this.state === 'PreparingRebalance' ? ErrorCode.REBALANCE_IN_PROGRESS : ErrorCode.NONE;
  }

  /** Gives an error code for each. An administrator may name a static member by its instance id alone. */
  leave(leaving: readonly MemberName[]): number[] {
    const sizeBefore = this.roster.size;
    const errorCodes = leaving.map(({ memberId, instanceId }) => {
      if (this.roster.removePendingMember(memberId)) return ErrorCode.NONE;
      const member = this.roster.identify({
        memberId: memberId || (this.roster.instance(instanceId)?.id ?? ''),
        instanceId,
      });
      if (typeof member === 'number') return member;
      this.rebalancer.dismiss(member, true);
      return ErrorCode.NONE;
    });
    if (this.roster.size < sizeBefore) this.rebalancer.rebalance('a member left');
    else this.rebalancer.completeJoinIfAllAreIn();
    return errorCodes;
  }

  /** A member's commit counts as a heartbeat. */
  admitCommit(claim: MemberClaim, isTransactional: boolean): number {
    // Producers from before KIP-447 name no member.
    const namesNobody = isTransactional && claim.memberId === '' && claim.instanceId === null;
    if (claim.generation < 0 && (this.state === 'Empty' || namesNobody)) return ErrorCode.NONE;
    const member = this.#current(claim);
    if (typeof member === 'number') return member;
    if (isTransactional) return ErrorCode.NONE;
    if (this.state === 'CompletingRebalance') return ErrorCode.REBALANCE_IN_PROGRESS;
    member.renewSession();
    return ErrorCode.NONE;
  }

  /** The classic protocol's request for offsets names no member. */
  admitFetch(): number {
    return ErrorCode.NONE;
  }

  erase(): number {
    return this.services.journal.append([{ kind: 'classic', groupId: this.#groupId, value: null }]);
  }

  /** The member if it is of this generation, or else an error code. */
  #current(claim: MemberClaim): Member | number {
    const member = this.roster.identify(claim);
    const isStale = typeof member !== 'number' && claim.generation !== this.rebalancer.generation;
    return isStale ? ErrorCode.ILLEGAL_GENERATION : member;
  }

  add(id: string, instanceId: string | null, profile: Profile): Member {
    const member = new Member(id, instanceId, profile, this.services.host, (silent) => {
      this.rebalancer.dismiss(silent);
      this.rebalancer.rebalance("a member's session timed out");
    });
    this.roster.add(member);
    return member;
  }

  /** A member's metadata has changed within the generation. */
  forgetConsumedTopics(): void {
    this.#subscribed = undefined;
  }
}
