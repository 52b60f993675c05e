// What goes into and comes out of a group that rebalances by JoinGroup and SyncGroup.

import type { StateBudget } from '../../coordination/state-budget.ts';
import type { Host } from '../../host/host.ts';
import type { ResponseOf } from '../../protocol/codec/schema.ts';
import type { JoinGroup } from '../../protocol/messages/join-group.ts';
import type { SyncGroup } from '../../protocol/messages/sync-group.ts';
import type { GroupConfig } from '../../settings/group-settings.ts';
import type { StoredGroup } from '../records.ts';

export interface GroupServices {
  readonly host: Pick<Host, 'clock' | 'random' | 'logger'>;
  readonly config: GroupConfig;
  readonly budget: StateBudget;
  /** Resolves to an error code, which is NONE once the write is acknowledged. */
  store(groupId: string, group: StoredGroup): Promise<number>;
}

export type GroupState = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';

export interface MemberName {
  /** Empty if the client has none yet. */
  readonly memberId: string;
  /** A static member's lasting name. */
  readonly instanceId: string | null;
}

export interface MemberClaim extends MemberName {
  readonly generation: number;
}

export interface CommitClaim extends MemberClaim {
  /** The request is of a version that cannot be told of a stale member epoch. */
  readonly predatesEpochs?: boolean;
}

/** What a member says of itself each time that it joins. */
export interface Profile {
  readonly clientId: string;
  readonly clientHost: string;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  /** Its metadata for each protocol, the preferred one first. */
  readonly protocols: ReadonlyMap<string, Buffer>;
}

/** The rights of the client that sent a request. They count only where the coordinator assigns. */
export interface Viewer {
  may(operation: 'Describe', type: 'Topic', name: string): boolean;
}

export interface Joining extends MemberName {
  readonly viewer: Viewer;
  readonly protocolType: string;
  readonly profile: Profile;
  /** The client can be given its id first and join with it then, so a lost answer leaves no ghost in the group. */
  readonly takesIdFirst: boolean;
  /** The client can be told that it leads but must not assign. */
  readonly canSkipAssignment: boolean;
}

export interface Syncing extends MemberClaim {
  readonly viewer: Viewer;
  readonly protocolType: string | null;
  readonly protocolName: string | null;
  /** From the leader, by member id. */
  readonly assignments: ReadonlyMap<string, Buffer>;
}

export type JoinAnswer = ResponseOf<typeof JoinGroup>;
export type SyncAnswer = ResponseOf<typeof SyncGroup>;

export function failedJoin(errorCode: number, memberId: string): JoinAnswer {
  return { errorCode, memberId };
}
