import { classicKind } from './classic/kind.ts';
import { consumerKind } from './consumer/kind.ts';
import type { GroupKind } from './group-kind.ts';
import type { GroupMembership } from './group-membership.ts';

/** Every kind of group, by Kafka's name for its type. If the log holds a group as two kinds, the later one here wins. */
const GROUP_KINDS = {
  classic: classicKind,
  consumer: consumerKind,
};

export type GroupType = keyof typeof GROUP_KINDS;
export type MembershipRecord = ReturnType<(typeof GROUP_KINDS)[GroupType]['codec']['decode']>;

export const GROUP_TYPES = Object.keys(GROUP_KINDS) as GroupType[];

/** Give a kind only memberships and records of its own type. */
export function kindOf(type: GroupType): GroupKind<GroupMembership<GroupType>, MembershipRecord> {
  return GROUP_KINDS[type];
}
