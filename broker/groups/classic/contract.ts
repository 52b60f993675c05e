// What goes into and comes out of a group that rebalances by JoinGroup and SyncGroup.

import type { ResponseOf } from '../../protocol/codec/schema.ts';
import type { JoinGroup } from '../../protocol/messages/join-group.ts';
import type { SyncGroup } from '../../protocol/messages/sync-group.ts';
import type { MemberClaim, MemberName, Viewer } from '../claims.ts';
import type { GroupServices } from '../services.ts';
import type { ClassicRecord } from './records.ts';

export type ClassicServices = GroupServices<ClassicRecord>;

export const CLASSIC_STATES = ['Empty', 'PreparingRebalance', 'CompletingRebalance', 'Stable'] as const;
export type ClassicState = (typeof CLASSIC_STATES)[number];

/** What a member says of itself each time that it joins. */
export interface Profile {
  readonly clientId: string;
  readonly clientHost: string;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  /** Its metadata for each protocol, the preferred one first. */
  readonly protocols: ReadonlyMap<string, Buffer>;
}

export interface JoinRequest extends MemberName {
  readonly viewer: Viewer;
  readonly protocolType: string;
  readonly profile: Profile;
  /** The client can be given its id first and join with it then, so a lost answer leaves no ghost in the group. */
  readonly takesIdFirst: boolean;
  /** The client can be told that it leads but must not assign. */
  readonly canSkipAssignment: boolean;
}

export interface SyncRequest extends MemberClaim {
  readonly viewer: Viewer;
  readonly protocolType: string | null;
  readonly protocolName: string | null;
  /** From the leader, by member id. */
  readonly assignments: ReadonlyMap<string, Buffer>;
}

export type JoinAnswer = ResponseOf<typeof JoinGroup>;
export type SyncAnswer = ResponseOf<typeof SyncGroup>;

/** The requests of the classic protocol that follow a join. */
export interface ClassicMemberApi {
  sync(request: SyncRequest): SyncAnswer | Promise<SyncAnswer>;
  /** Gives an error code. */
  heartbeat(claim: MemberClaim): number;
  /** Gives an error code for each. */
  leave(leaving: readonly MemberName[]): number[];
}

export function failedJoin(errorCode: number, memberId: string): JoinAnswer {
  return { errorCode, memberId };
}
