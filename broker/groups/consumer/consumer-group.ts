import { isDeepStrictEqual } from 'node:util';
import type { ClusterImage } from '../../metadata/image.ts';
import { lazily } from '../../protocol/codec/lists.ts';
import { accept, ErrorCode, type OrRefusal, refuse } from '../../protocol/error-codes.ts';
import { quoted } from '../../settings/setting.ts';
import type { CommitClaim, MemberName, Viewer } from '../claims.ts';
import type { GroupMembership, MemberView } from '../group-membership.ts';
import type { MemberHistory } from '../member-history.ts';
import type { OffsetRecord } from '../offset-records.ts';
import { outOfMemory } from '../services.ts';
import type { ConsumerGroupState, ConsumerServices } from './contract.ts';
import { DONE, GroupWriter } from './group-writer.ts';
import { fenceCommit, fenceFetch } from './offset-fence.ts';
import { Partitions, withNames } from './partitions.ts';
import { PatternViews } from './pattern-views.ts';
import { type Owned, reconcile } from './reconcile.ts';
import { type Change, type CurrentAssignment, MemberState, type Profile } from './records.ts';
import { Sessions } from './sessions.ts';
import { NO_ASSIGNMENT, ownedIn, PARTITION_BYTES, type StoredState } from './stored-state.ts';
import { Subscriptions, subscriptionDigest } from './subscriptions.ts';
import { Targets } from './targets.ts';

/**
 * A group whose coordinator assigns (KIP-848). Members reach it through heartbeat.ts or classic-members.ts.
 *
 * No partition is with two members at once. The coordinator computes a target for each member, and a heartbeat moves
 * only its own sender's current assignment towards that. A partition enters a current assignment only while it is in
 * no other. It leaves one only when its member has reported that it no longer consumes it, or has left or been removed.
 * A removed member may not know that yet, but its commits are refused, as are those that carry an epoch from before
 * the member got the partition.
 *
 * The state changes as soon as its records are appended, and a member is told an assignment only once the journal has
 * acknowledged them. So every later coordinator knows each assignment that any member may be acting on.
 */
export class ConsumerGroup implements GroupMembership<'consumer'> {
  readonly type = 'consumer';
  readonly protocolType = 'consumer';
  readonly id: string;
  readonly stored: StoredState;
  readonly services: ConsumerServices;
  readonly writer: GroupWriter;
  readonly targets: Targets;
  readonly sessions: Sessions;
  readonly #views: PatternViews;
  readonly #subscriptions: Subscriptions;
  readonly #onDeparture: () => void;

  /** `onDeparture` is called when members have been removed, and may stop the group. */
  constructor(id: string, stored: StoredState, services: ConsumerServices, onDeparture: () => void) {
    this.id = id;
    this.stored = stored;
    this.services = services;
    this.writer = new GroupWriter(id, stored, services);
    this.#views = new PatternViews(stored, services);
    this.#subscriptions = new Subscriptions(stored, this.#views, services);
    this.targets = new Targets(stored, this.#subscriptions, this.writer, services);
    this.sessions = new Sessions(services.host, (memberId, reason) => this.remove([memberId], reason).ok);
    this.#onDeparture = onDeparture;
  }

  get state(): ConsumerGroupState {
    if (this.isAbandoned) return 'Empty';
    if (this.targets.areOutdated) return 'Assigning';
    return [...this.stored.profiles.keys()].every((id) => this.#isStable(id)) ? 'Stable' : 'Reconciling';
  }

  /** Of use only while the group is empty. */
  get stateChangedAtMs(): number {
    return this.stored.get('targetEpoch')?.changedAtMs ?? 0;
  }

  get isAbandoned(): boolean {
    return this.stored.profiles.size === 0;
  }

  get assignor(): string {
    return this.targets.assignor;
  }

  get memberCount(): number {
    return this.stored.profiles.size;
  }

  describeMembers(image: ClusterImage): Iterable<MemberView> {
    const { stored } = this;
    const members = Array.from(
      stored.profiles,
      ([id, profile]) => [id, profile, stored.currentAssignmentOf(id)] as const,
    );
    return lazily(members, ([id, { instanceId, clientId, clientHost }, current]) => {
      const assigned = withNames(image, ownedIn(current));
      const isAwaited = current.revoking.size > 0 || current.epoch < stored.targetEpoch;
      return { id, instanceId, clientId, clientHost, assigned, isAwaited };
    });
  }

  /** Undefined while there is no telling what a member's regular expression matches. */
  consumedTopics(): ReadonlySet<string> | undefined {
    return this.#views.areResolved ? this.#subscriptions.allTopics() : undefined;
  }

  admitCommit(claim: CommitClaim, isTransactional: boolean, records: readonly OffsetRecord[]): number {
    return fenceCommit(this.stored, claim, records, isTransactional);
  }

  admitFetch(memberId: string | null, epoch: number): number {
    return fenceFetch(this.stored, memberId, epoch);
  }

  erase(): number {
    const written = this.writer.write(this.stored.tombstones());
    return written.ok ? ErrorCode.NONE : written.errorCode;
  }

  start(): void {
    for (const [memberId, { classic }] of this.stored.profiles) {
      this.renewSession(memberId);
      if (classic === null) this.awaitRevocation(memberId);
    }
  }

  stop(): void {
    this.sessions.stop();
    this.targets.stop();
    this.#views.stop();
  }

  newMemberId(): string {
    return this.services.host.random.bytes(16).toString('base64url');
  }

  identify({ memberId, instanceId }: MemberName): OrRefusal<Profile> {
    const knownId = instanceId === null ? memberId : this.stored.memberOfInstance(instanceId);
    const profile = knownId === undefined ? undefined : this.stored.profiles.get(knownId);
    const name = quoted(instanceId ?? memberId);
    if (profile === undefined) return refuse(ErrorCode.UNKNOWN_MEMBER_ID, `The group has no member ${name}.`);
    if (knownId === memberId) return accept(profile);
    return refuse(ErrorCode.FENCED_INSTANCE_ID, `Another member has taken over the instance id ${name}.`);
  }

  /** Adds a member or updates it. It replaces the member that has its instance id, and gets its partitions. */
  addOrUpdateMember(memberId: string, profile: Profile): OrRefusal<null> {
    const formerId = this.stored.memberOfInstance(profile.instanceId) ?? memberId;
    const former = this.stored.profiles.get(formerId);
    if (formerId === memberId && isDeepStrictEqual(former, profile)) return DONE;
    const { 'group.consumer.max.size': maxSize, 'group.consumer.max.regexes': maxPatterns } = this.services.config;
    if (former === undefined && this.stored.profiles.size >= maxSize) {
      return refuse(ErrorCode.GROUP_MAX_SIZE_REACHED, `The group is full: group.consumer.max.size is ${maxSize}.`);
    }
    const newPattern = profile.pattern === former?.pattern ? null : profile.pattern;
    if (newPattern && this.#subscriptions.patternCountWith(formerId, newPattern) > maxPatterns) {
      const message = `The group has too many regular expressions: group.consumer.max.regexes is ${maxPatterns}.`;
      return refuse(ErrorCode.GROUP_MAX_SIZE_REACHED, message);
    }
    const changes: Change[] = [{ part: 'profile', name: memberId, value: profile }];
    if (former === undefined) changes.push({ part: 'currentAssignment', name: memberId, value: NO_ASSIGNMENT });
    if (formerId !== memberId) changes.push(...this.#takeoverChanges(formerId, memberId));
    const wantsSame = former !== undefined && subscriptionDigest(former) === subscriptionDigest(profile);
    const admitted = wantsSame ? DONE : this.#subscriptions.admit(formerId, profile);
    if (!admitted.ok) return admitted;
    const mergesTwoMembers = formerId !== memberId && this.stored.profiles.has(memberId);
    if (!wantsSame || mergesTwoMembers || former.assignor !== profile.assignor) {
      changes.push(
        ...this.#subscriptions.patternsLeftBy([formerId, memberId], profile.pattern),
        this.targets.nextEpoch(),
      );
    }
    if (!this.writer.hasRoomFor(changes, wantsSame ? 0 : this.#assignmentGrowthBytes(profile)))
      return outOfMemory(this.services);
    const written = this.writer.write(changes);
    if (!written.ok) return written;
    if (!wantsSame) this.#history?.noteRebalance(former ? 'a member changed its subscription' : 'a member joined');
    if (formerId !== memberId) this.sessions.end(formerId);
    if (formerId !== memberId || !wantsSame) this.#views.forget(formerId);
    this.renewSession(memberId);
    return DONE;
  }

  resolvePattern(memberId: string, viewer: Viewer): OrRefusal<null> {
    const profile = this.stored.profiles.get(memberId);
    if (profile === undefined) return DONE;
    return this.#views.resolve(memberId, viewer, (resolution) => {
      const admitted = this.#subscriptions.admit(memberId, profile, resolution);
      if (!admitted.ok) return admitted;
      if (!this.writer.hasRoomFor(resolution.changes, resolution.growthBytes)) return outOfMemory(this.services);
      return this.writer.write([...resolution.changes, this.targets.nextEpoch()]);
    });
  }

  /** Takes a member as far towards its target as it can go. */
  advance(memberId: string, owned: Owned): OrRefusal<CurrentAssignment> {
    const refreshed = this.targets.refresh();
    if (!refreshed.ok) return refreshed;
    const current = this.stored.currentAssignmentOf(memberId);
    // It waits for the rest of the targets. But a client tells only once what it has given up, so that cannot wait.
    const waits = this.targets.areHalfWritten && current.epoch > 0;
    if (waits && current.revoking.size === 0) return accept(current);
    if (this.#isStable(memberId) && !this.targets.areOutdated) return accept(current);
    const target = waits ? { epoch: current.epoch, partitions: current.assigned } : this.targets.of(memberId);
    const value = reconcile(current, target, owned, (topicId) => this.stored.owners.freeIn(topicId));
    if (value === current) return accept(current);
    const written = this.writer.write([{ part: 'currentAssignment', name: memberId, value }]);
    if (written.ok) this.sessions.clearDeadline(memberId);
    return written.ok ? accept(value) : written;
  }

  remove(memberIds: readonly string[], reason: string, haveLeft = false): OrRefusal<null> {
    const { host } = this.services;
    const changes = [...memberIds.flatMap(tombstonesOf), ...this.#subscriptions.patternsLeftBy(memberIds)];
    if (memberIds.length === this.stored.profiles.size) {
      const value = { epoch: this.stored.epoch + 1, changedAtMs: host.clock.wallMs() };
      changes.push({ part: 'targetEpoch', name: '', value });
    }
    for (const memberId of memberIds) this.#noteDeparture(memberId, haveLeft);
    const written = this.writer.write([...changes, this.targets.nextEpoch()]);
    if (!written.ok) return written;
    if (this.isAbandoned) this.#history?.noteEmpty();
    else this.#history?.noteRebalance(reason);
    host.logger.info({ group: this.id, epoch: this.stored.epoch, reason }, 'rebalancing');
    for (const memberId of memberIds) {
      this.sessions.end(memberId);
      this.#views.forget(memberId);
    }
    this.#onDeparture();
    return DONE;
  }

  renewSession(memberId: string): void {
    const ownTimeoutMs = this.stored.profiles.get(memberId)?.classic?.sessionTimeoutMs;
    this.sessions.renew(memberId, ownTimeoutMs ?? this.services.config['group.consumer.session.timeout.ms']);
  }

  setDeadline(memberId: string, task: string): void {
    this.sessions.setDeadline(memberId, this.stored.profiles.get(memberId)?.rebalanceTimeoutMs ?? 0, task);
  }

  awaitRevocation(memberId: string): void {
    if (this.stored.currentAssignmentOf(memberId).revoking.size > 0)
      this.setDeadline(memberId, 'give up its partitions');
  }

  get #history(): MemberHistory | undefined {
    return this.services.historyOf(this.id);
  }

  #noteDeparture(id: string, hasLeft: boolean): void {
    const profile = this.stored.profiles.get(id);
    if (profile === undefined) return;
    const { instanceId, clientId, clientHost } = profile;
    const assigned = withNames(this.services.image(), ownedIn(this.stored.currentAssignmentOf(id)));
    this.#history?.noteDeparture({ id, instanceId, clientId, clientHost }, assigned, hasLeft);
  }

  #isStable(memberId: string): boolean {
    const { epoch, state } = this.stored.currentAssignmentOf(memberId);
    return state === MemberState.stable && epoch === this.stored.targetEpoch;
  }

  #takeoverChanges(formerId: string, memberId: string): Change[] {
    return [
      ...tombstonesOf(formerId),
      { part: 'target', name: memberId, value: this.stored.get('target', formerId) ?? Partitions.NONE },
      {
        part: 'currentAssignment',
        name: memberId,
        value: { ...this.stored.currentAssignmentOf(formerId), epoch: 0, previousEpoch: 0 },
      },
    ];
  }

  /** Each partition that is new to the group will be in a target and in a current assignment. */
  #assignmentGrowthBytes(profile: Profile): number {
    if (this.#subscriptions.hasAlike(profile)) return 0;
    const consumed = this.#subscriptions.allTopics();
    const added = this.#subscriptions.existing(profile.topics.filter((name) => !consumed.has(name)));
    return added.reduce((sum, { partitionCount }) => sum + 2 * PARTITION_BYTES * partitionCount, 0);
  }
}

function tombstonesOf(name: string): Change[] {
  return (['currentAssignment', 'target', 'profile'] as const).map((part) => ({ part, name, value: null }));
}
