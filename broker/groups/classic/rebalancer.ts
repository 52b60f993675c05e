import { Timeout } from '../../coordination/timeout.ts';
import type { Timer } from '../../host/clock.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { MemberHistory } from '../member-history.ts';
import type { ClassicServices, ClassicState, JoinAnswer, SyncAnswer } from './contract.ts';
import { readAssignment } from './embedded-protocol.ts';
import { type Member, NO_BYTES } from './member.ts';
import { electProtocol } from './protocols.ts';
import type { StoredClassicGroup } from './records.ts';
import { Roster } from './roster.ts';

const MIN_JOIN_WAIT_MS = 100;

/**
 * Takes a group from one generation to the next: gathers the joins, stores the leader's assignment, hands it out.
 *
 * The coordinator does not read assignments, so keeping partitions apart within one is the leader's job. What the
 * coordinator ensures is that only one assignment is in force. A generation begins only when each member has joined
 * again, which a client does after giving up what it must, or has missed the deadline. One that missed it is removed,
 * or if static stays in an earlier generation, and either way its commits are refused until it joins again.
 *
 * An assignment is handed out only once the journal has acknowledged it. So a later coordinator loads at least the
 * last generation in which anyone was given partitions, and goes on from there. It may use again the number of a
 * generation that was never stored, but nobody was given anything in that one.
 */
export class Rebalancer {
  state: ClassicState = 'Empty';
  /** By the wall clock. */
  stateChangedAtMs = -1;
  generation = 0;
  protocolType = '';
  protocolName: string | null = null;
  leader: Member | undefined;
  readonly roster: Roster;
  readonly #groupId: string;
  readonly #services: ClassicServices;
  /** For the joins, or for the syncs that follow them. */
  #deadline: Timer | undefined;
  #isGatheringFirstMembers = false;
  #isStoringAssignment = false;
  /** Counts the changes of state, so that an acknowledgement can tell that the group has moved on since its write. */
  #stateChanges = 0;

  constructor(groupId: string, services: ClassicServices) {
    this.#groupId = groupId;
    this.#services = services;
    this.roster = new Roster(services);
  }

  /** Starts a rebalance, or sees whether the one under way was waiting only for this change. */
  rebalance(reason: string): void {
    if (this.state === 'PreparingRebalance') {
      this.completeJoinIfAllAreIn();
      return;
    }
    this.#services.host.logger.info({ group: this.#groupId, generation: this.generation, reason }, 'rebalancing');
    if (this.roster.size > 0) this.#history?.noteRebalance(reason);
    for (const member of this.roster.members) member.answerSync({ errorCode: ErrorCode.REBALANCE_IN_PROGRESS });
    this.#isGatheringFirstMembers = this.state === 'Empty';
    this.#enter('PreparingRebalance');
    if (this.#isGatheringFirstMembers) this.#gatherFirstMembers(this.roster.rebalanceTimeoutMs);
    else this.#setDeadline(this.roster.rebalanceTimeoutMs, () => this.#completeJoin());
    this.completeJoinIfAllAreIn();
  }

  /** For a member that has left, or is taken to be gone. */
  dismiss(member: Member, hasLeft = false): void {
    const { id, instanceId, profile, assignment } = member;
    const assigned = this.protocolType === 'consumer' ? readAssignment(assignment)?.assigned : undefined;
    const { clientId, clientHost } = profile;
    this.#history?.noteDeparture({ id, instanceId, clientId, clientHost }, assigned ?? [], hasLeft);
    this.roster.remove(member);
  }

  isWaitingFor(member: Member): boolean {
    if (this.state === 'PreparingRebalance') return !member.isJoining;
    return this.state === 'CompletingRebalance' && member === this.leader;
  }

  completeJoinIfAllAreIn(): void {
    if (this.state !== 'PreparingRebalance' || this.#isGatheringFirstMembers || this.roster.hasPendingMembers) return;
    if (this.roster.areAllJoining) this.#completeJoin();
  }

  /** Nobody learns of an assignment that a new coordinator might not know. */
  assign(assignments: ReadonlyMap<string, Buffer>): void {
    if (this.#isStoringAssignment) return;
    const { members } = this.roster;
    const assignmentOf = (member: Member): Buffer => assignments.get(member.id) ?? NO_BYTES;
    const growthBytes = members.reduce((sum, each) => sum + assignmentOf(each).length - each.assignment.length, 0);
    const finish = (errorCode: number): void => {
      const isStored = errorCode === ErrorCode.NONE;
      if (isStored) this.#enter('Stable');
      for (const member of members) member.answerSync(isStored ? this.syncAnswer(member) : { errorCode });
      if (!isStored) this.rebalance('the assignment could not be stored');
    };
    if (!this.#services.budget.admits(growthBytes)) {
      finish(ErrorCode.UNKNOWN_SERVER_ERROR);
      return;
    }
    for (const member of members) this.roster.update(member, { assignment: assignmentOf(member) });
    this.#isStoringAssignment = true;
    this.store(finish);
  }

  /** Writes the group as it is. `done` gets the error code, unless the group has changed its state by then. */
  store(done: (errorCode: number) => void): void {
    const stateChanges = this.#stateChanges;
    const { journal } = this.#services;
    const appended = journal.append([{ kind: 'classic', groupId: this.#groupId, value: this.#stored() }]);
    const acknowledged = appended === ErrorCode.NONE ? journal.acknowledged() : Promise.resolve(appended);
    void acknowledged.then((errorCode) => {
      if (this.#stateChanges === stateChanges) done(errorCode);
    });
  }

  joinAnswer(member: Member): JoinAnswer {
    const { generation: generationId, protocolType, protocolName, leader } = this;
    const members = (member === leader ? this.roster.members : []).map((each) => ({
      memberId: each.id,
      groupInstanceId: each.instanceId,
      metadata: each.metadataFor(protocolName),
    }));
    return { generationId, protocolType, protocolName, leader: leader?.id, memberId: member.id, members };
  }

  syncAnswer({ assignment }: Member): SyncAnswer {
    return { protocolType: this.protocolType, protocolName: this.protocolName, assignment };
  }

  /** Those who wait for an answer get the error. */
  stop(errorCode: number): void {
    this.#stateChanges++;
    this.#deadline?.cancel();
    this.roster.clear(errorCode);
  }

  get #history(): MemberHistory | undefined {
    return this.#services.historyOf(this.#groupId);
  }

  /** Members tend to start together, so the first rebalance waits for as long as more keep coming. */
  #gatherFirstMembers(remainingMs: number): void {
    const delayMs = Math.min(this.#services.config['group.initial.rebalance.delay.ms'], remainingMs);
    const sizeBefore = this.roster.size;
    this.#setDeadline(delayMs, () => {
      const mayGetMore = this.roster.size > sizeBefore && delayMs > 0 && remainingMs > delayMs;
      if (mayGetMore) this.#gatherFirstMembers(remainingMs - delayMs);
      else this.#completeJoin();
    });
  }

  #completeJoin(): void {
    this.#isGatheringFirstMembers = false;
    // A static member keeps its place until its session ends.
    for (const member of this.roster.members) if (!member.isJoining && member.instanceId === null) this.dismiss(member);
    const { members } = this.roster;
    if (this.leader?.isJoining !== true) this.leader = members.find((member) => member.isJoining);
    if (this.leader === undefined && members.length > 0) {
      this.#setDeadline(Math.max(MIN_JOIN_WAIT_MS, this.roster.rebalanceTimeoutMs), () => this.#completeJoin());
      return;
    }
    this.generation++;
    this.protocolName = electProtocol(members);
    this.#enter(members.length === 0 ? 'Empty' : 'CompletingRebalance');
    if (members.length === 0) {
      this.#history?.noteEmpty();
      this.#deadline?.cancel();
      // Should this fail, a later coordinator loads the former members, and removes them when their sessions time out.
      this.store(() => undefined);
      return;
    }
    for (const member of members) {
      member.hasSynced = false;
      member.answerJoin(this.joinAnswer(member));
    }
    this.#setDeadline(this.roster.rebalanceTimeoutMs, () => this.#removeUnsynced());
  }

  #removeUnsynced(): void {
    const unsynced = this.roster.members.filter((member) => !member.hasSynced);
    for (const member of unsynced) this.dismiss(member);
    if (unsynced.length > 0) this.rebalance('a member did not ask for its assignment');
  }

  #enter(state: ClassicState): void {
    this.state = state;
    this.stateChangedAtMs = this.#services.host.clock.wallMs();
    this.#isStoringAssignment = false;
    this.#stateChanges++;
  }

  #setDeadline(delayMs: number, action: () => void): void {
    this.#deadline?.cancel();
    this.#deadline = new Timeout(this.#services.host, delayMs, action);
  }

  #stored(): StoredClassicGroup {
    const { protocolType, generation, protocolName, stateChangedAtMs } = this;
    const members = this.roster.members.map((member) => ({
      ...member.profile,
      id: member.id,
      instanceId: member.instanceId,
      subscription: member.metadataFor(protocolName),
      assignment: member.assignment,
    }));
    return { protocolType, generation, protocolName, leaderId: this.leader?.id ?? null, stateChangedAtMs, members };
  }
}
