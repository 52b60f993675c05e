import { ENTRY_BYTES } from '../../coordination/state-budget.ts';
import type { Timer } from '../../host/clock.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { MemberName } from '../claims.ts';
import type { ClassicServices, Profile } from './contract.ts';
import type { Member } from './member.ts';

const PENDING_MEMBER_BYTES = 4 * ENTRY_BYTES;
const MAX_ID_PREFIX_LENGTH = 255;

/** Who is in a group. A pending member has been given an id, and has yet to join with it. */
export class Roster {
  readonly #services: ClassicServices;
  readonly #members = new Map<string, Member>();
  readonly #byInstance = new Map<string, Member>();
  readonly #pending = new Map<string, Timer>();

  constructor(services: ClassicServices) {
    this.#services = services;
  }

  /** The longest-standing first. */
  get members(): Member[] {
    return [...this.#members.values()];
  }

  get size(): number {
    return this.#members.size;
  }

  get hasPendingMembers(): boolean {
    return this.#pending.size > 0;
  }

  get rebalanceTimeoutMs(): number {
    return this.members.reduce((longest, { profile }) => Math.max(longest, profile.rebalanceTimeoutMs), 0);
  }

  instance(instanceId: string | null): Member | undefined {
    return instanceId === null ? undefined : this.#byInstance.get(instanceId);
  }

  /** The member, or an error code. */
  identify({ memberId, instanceId }: MemberName): Member | number {
    const member = instanceId === null ? this.#members.get(memberId) : this.#byInstance.get(instanceId);
    if (member === undefined) return ErrorCode.UNKNOWN_MEMBER_ID;
    return member.id === memberId ? member : ErrorCode.FENCED_INSTANCE_ID;
  }

  newId(prefix: string): string {
    const hex = this.#services.host.random.bytes(16).toString('hex');
    // Through UTF-8, so that a character that was cut in half comes back from the client as it was stored.
    const shortened = Buffer.from(prefix.slice(0, MAX_ID_PREFIX_LENGTH)).toString();
    return `${shortened}-${hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}`;
  }

  add(member: Member): void {
    this.#members.set(member.id, member);
    if (member.instanceId !== null) this.#byInstance.set(member.instanceId, member);
    this.#services.budget.usedBytes += member.bytes;
  }

  remove(member: Member, errorCode: number = ErrorCode.UNKNOWN_MEMBER_ID): void {
    member.dismiss(errorCode);
    this.#members.delete(member.id);
    if (member.instanceId !== null) this.#byInstance.delete(member.instanceId);
    this.#services.budget.usedBytes -= member.bytes;
  }

  update(member: Member, change: { profile: Profile } | { assignment: Buffer }): void {
    const before = member.bytes;
    Object.assign(member, change);
    this.#services.budget.usedBytes += member.bytes - before;
  }

  addPendingMember(memberId: string, timeoutMs: number, onTimeout: () => void): void {
    const timer = this.#services.host.clock.after(timeoutMs, () => {
      this.removePendingMember(memberId);
      onTimeout();
    });
    this.#pending.set(memberId, timer);
    this.#services.budget.usedBytes += PENDING_MEMBER_BYTES;
  }

  /** Whether it was pending. */
  removePendingMember(memberId: string): boolean {
    this.#pending.get(memberId)?.cancel();
    const wasPending = this.#pending.delete(memberId);
    if (wasPending) this.#services.budget.usedBytes -= PENDING_MEMBER_BYTES;
    return wasPending;
  }

  clear(errorCode: number): void {
    for (const member of this.members) this.remove(member, errorCode);
    for (const memberId of this.#pending.keys()) this.removePendingMember(memberId);
  }
}
