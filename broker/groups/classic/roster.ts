import { ENTRY_BYTES } from '../../coordination/state-budget.ts';
import type { Timer } from '../../host/clock.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { GroupServices, MemberName, Profile } from './contract.ts';
import type { Member } from './member.ts';

const PROMISED_ID_BYTES = 4 * ENTRY_BYTES;
const MAX_ID_PREFIX_LENGTH = 255;

/** Who is in a group, and which ids were given out to clients that have yet to join with them. */
export class Roster {
  readonly #services: GroupServices;
  readonly #members = new Map<string, Member>();
  readonly #byInstance = new Map<string, Member>();
  readonly #promised = new Map<string, Timer>();

  constructor(services: GroupServices) {
    this.#services = services;
  }

  /** The longest-standing first. */
  get members(): Member[] {
    return [...this.#members.values()];
  }

  get size(): number {
    return this.#members.size;
  }

  get hasPromises(): boolean {
    return this.#promised.size > 0;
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

  promise(memberId: string, timeoutMs: number, onLapsed: () => void): void {
    const timer = this.#services.host.clock.after(timeoutMs, () => {
      this.withdrawPromise(memberId);
      onLapsed();
    });
    this.#promised.set(memberId, timer);
    this.#services.budget.usedBytes += PROMISED_ID_BYTES;
  }

  /** Whether the id was promised. */
  withdrawPromise(memberId: string): boolean {
    this.#promised.get(memberId)?.cancel();
    const wasPromised = this.#promised.delete(memberId);
    if (wasPromised) this.#services.budget.usedBytes -= PROMISED_ID_BYTES;
    return wasPromised;
  }

  clear(errorCode: number): void {
    for (const member of this.members) this.remove(member, errorCode);
    for (const memberId of this.#promised.keys()) this.withdrawPromise(memberId);
  }
}
