import { accept, ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import { ClassicGroup } from './classic/classic-group.ts';
import { failedJoin, type JoinAnswer, type Joining } from './classic/contract.ts';
import { answerJoin } from './classic/join.ts';
import { CommittedOffsets } from './committed-offsets.ts';
import { ClassicGuests } from './consumer/classic-guests.ts';
import { ConsumerGroup } from './consumer/consumer-group.ts';
import { type Beat, type BeatAnswer, type ConsumerServices, Epoch } from './consumer/contract.ts';
import { GroupWriter, OUT_OF_MEMORY } from './consumer/group-writer.ts';
import { answerBeat } from './consumer/heartbeat.ts';
import { downgraded, notUpgradable, upgraded } from './consumer/migration.ts';
import { fenceFetch } from './consumer/offset-fence.ts';
import { StoredState } from './consumer/stored-state.ts';
import type { StoredGroup } from './records.ts';

export type GroupMembership = ClassicGroup | ConsumerGroup;

/** A group's offsets and its members. It changes its protocol as members of either kind come and go. */
export class Group {
  readonly offsets: CommittedOffsets;
  readonly #id: string;
  readonly #services: ConsumerServices;
  #membership: GroupMembership;

  constructor(id: string, services: ConsumerServices) {
    this.#id = id;
    this.#services = services;
    this.offsets = new CommittedOffsets(id, services.budget);
    this.#membership = new ClassicGroup(id, services);
  }

  get membership(): GroupMembership {
    return this.#membership;
  }

  /** What answers the requests of the classic protocol. */
  get classic(): Pick<ClassicGroup, 'sync' | 'heartbeat' | 'leave'> {
    return this.#membership.type === 'classic' ? this.#membership : new ClassicGuests(this.#membership);
  }

  /** Makes it a group of the consumer protocol. No session runs until the membership is started. */
  adopt(stored: StoredState): ConsumerGroup {
    if (this.#membership.type === 'classic') this.#membership.dissolve();
    this.#membership = new ConsumerGroup(this.#id, stored, this.#services, () => this.#downgradeIfAllAreClassic());
    return this.#membership;
  }

  join(joining: Joining): JoinAnswer | Promise<JoinAnswer> {
    const membership = this.#membership;
    if (membership.type === 'classic') return answerJoin(membership, joining);
    if (membership.isAbandoned) {
      if (joining.memberId !== '') return failedJoin(ErrorCode.UNKNOWN_MEMBER_ID, joining.memberId);
      const { host } = this.#services;
      const vacant = { protocolType: 'consumer', generation: 0, protocolName: null, leaderId: null, members: [] };
      const errorCode = this.#downgrade(membership, { ...vacant, stateChangedAtMs: host.clock.wallMs() });
      return errorCode === ErrorCode.NONE ? this.join(joining) : failedJoin(errorCode, '');
    }
    if (this.#services.config['group.consumer.migration.policy'] === 'disabled') {
      return failedJoin(ErrorCode.INCONSISTENT_GROUP_PROTOCOL, joining.memberId);
    }
    const answer = new ClassicGuests(membership).join(joining);
    // A static member may have taken the place of the last one of the other kind.
    this.#downgradeIfAllAreClassic();
    return answer;
  }

  beat(beat: Beat): OrRefusal<BeatAnswer> {
    if (this.#membership.type === 'consumer') return answerBeat(this.#membership, beat);
    if (beat.epoch !== Epoch.joins) return refuse(ErrorCode.GROUP_ID_NOT_FOUND, 'The group is a classic one.');
    const group = this.#upgrade(this.#membership, beat);
    const answer = group.ok ? answerBeat(group.value, beat) : group;
    if (!answer.ok) this.#downgradeIfAllAreClassic();
    return answer;
  }

  admitFetch(memberId: string | null, epoch: number): number {
    return this.#membership.type === 'classic' ? ErrorCode.NONE : fenceFetch(this.#membership.stored, memberId, epoch);
  }

  /** Writes the tombstones of all but its offsets. Gives an error code. */
  erase(): number {
    const membership = this.#membership;
    if (membership.type === 'classic') {
      return this.#services.journal.append([{ kind: 'group', groupId: this.#id, value: null }]);
    }
    const written = membership.writer.write(membership.stored.tombstones());
    return written.ok ? ErrorCode.NONE : written.errorCode;
  }

  #upgrade(classic: ClassicGroup, { instanceId }: Beat): OrRefusal<ConsumerGroup> {
    const { config, budget } = this.#services;
    const { members } = classic;
    if (members.length > 0) {
      const { 'group.consumer.migration.policy': policy, 'group.consumer.max.size': maxSize } = config;
      if (policy === 'disabled' || policy === 'downgrade')
        return notUpgradable(`group.consumer.migration.policy is ${policy}`);
      if (classic.protocolType !== 'consumer') return notUpgradable('its members are no consumers');
      const isSuccessor = instanceId !== null && members.some((member) => member.instanceId === instanceId);
      if (members.length + (isSuccessor ? 0 : 1) > maxSize) {
        return refuse(ErrorCode.GROUP_MAX_SIZE_REACHED, `The group is full: group.consumer.max.size is ${maxSize}.`);
      }
    }
    const changes = upgraded(classic, this.#services.image());
    if (!changes.ok) return changes;
    const stored = new StoredState(budget);
    const writer = new GroupWriter(this.#id, stored, this.#services);
    if (!writer.hasRoomFor(changes.value)) return OUT_OF_MEMORY;
    const written = writer.write(changes.value, null);
    if (!written.ok) return written;
    const group = this.adopt(stored);
    group.start();
    if (members.length > 0) this.#logChange();
    return accept(group);
  }

  /** If that cannot be written, the members go on as guests. */
  #downgradeIfAllAreClassic(): void {
    const { config, host } = this.#services;
    const policy = config['group.consumer.migration.policy'];
    if (this.#membership.type === 'classic' || policy === 'disabled' || policy === 'upgrade') return;
    if (this.#membership.stored.profiles.size > config['group.max.size']) return;
    const stored = downgraded(this.#membership.stored, this.#services.image(), host.clock.wallMs());
    if (stored !== undefined && this.#downgrade(this.#membership, stored) === ErrorCode.NONE) this.#logChange();
  }

  #downgrade(group: ConsumerGroup, stored: StoredGroup): number {
    const written = group.writer.write(group.stored.tombstones(), stored);
    if (!written.ok) return written.errorCode;
    group.stop();
    this.#membership = new ClassicGroup(this.#id, this.#services);
    this.#membership.restore(stored);
    this.#membership.start();
    return ErrorCode.NONE;
  }

  #logChange(): void {
    this.#services.host.logger.info(
      { group: this.#id, protocol: this.#membership.type },
      'a group changed its protocol',
    );
  }
}
