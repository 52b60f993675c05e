import type { OrRefusal } from '../protocol/error-codes.ts';
import type { ClassicMemberApi, JoinAnswer, JoinRequest } from './classic/contract.ts';
import type { HeartbeatAnswer, HeartbeatRequest } from './consumer/contract.ts';
import type { GroupMembership } from './group-membership.ts';
import type { GroupRecord, RecordCodec } from './record-codec.ts';
import type { GroupServices } from './services.ts';

/** A group as a kind sees it. Its id and its offsets stay when its membership becomes one of another kind. */
export interface ConvertibleGroup {
  readonly id: string;
  readonly services: GroupServices;
  readonly membership: GroupMembership;
  /** Stops the present membership. It does not start the next. */
  become(next: GroupMembership): void;
}

/** Adds up one group's records of one kind. They come in any order of their keys, and must be copied to be kept. */
export interface GroupLoader<Own extends GroupMembership, OwnRecord extends GroupRecord> {
  apply(record: OwnRecord): void;
  /** All that it was given has been deleted again. */
  readonly isBlank: boolean;
  finish(group: ConvertibleGroup): Own;
}

/**
 * All that sets one kind of group apart, beside its membership. Any client may send any protocol's request to any
 * group, so each kind says how it answers each protocol: it serves the request, refuses it, or converts the group.
 */
export interface GroupKind<Own extends GroupMembership, OwnRecord extends GroupRecord> {
  /** All of them, so that the metrics can show those that no group is in. */
  readonly states: readonly Own['state'][];
  /**
   * The admin API's `protocol`: `classic` if the members assign, and `consumer` if the coordinator does. The command of
   * release 0.1.0 refuses any other value.
   */
  readonly adminProtocol: 'classic' | 'consumer';
  readonly codec: RecordCodec<OwnRecord>;
  newLoader(groupId: string, services: GroupServices): GroupLoader<Own, OwnRecord>;
  /** JoinGroup. */
  classicJoin(own: Own, request: JoinRequest, group: ConvertibleGroup): JoinAnswer | Promise<JoinAnswer>;
  /** SyncGroup, Heartbeat and LeaveGroup. */
  classicMembers(own: Own): ClassicMemberApi;
  /** ConsumerGroupHeartbeat. */
  consumerHeartbeat(own: Own, request: HeartbeatRequest, group: ConvertibleGroup): OrRefusal<HeartbeatAnswer>;
}
