import type { WithGroups } from '../../groups/part.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { LeaveGroup } from '../../protocol/messages/leave-group.ts';
import { memberAccess } from '../access/group-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

export const leaveGroup = defineHandler(
  LeaveGroup,
  memberAccess,
  async (request, { context, version }: Call<WithGroups>) => {
    const { groupId } = request;
    if (groupId === '') return { errorCode: ErrorCode.INVALID_GROUP_ID };
    const members = version >= 3 ? request.members : [{ memberId: request.memberId, groupInstanceId: null }];
    const leaving = members.map(({ memberId, groupInstanceId }) => ({ memberId, instanceId: groupInstanceId }));
    const left = await context.groups.durably(groupId, (table) =>
      table.groups.get(groupId)?.classicMembers.leave(leaving),
    );
    if (!left.ok) return { errorCode: left.errorCode };
    const errorCodeAt = (index: number): number => left.value?.[index] ?? ErrorCode.UNKNOWN_MEMBER_ID;
    if (version < 3) return { errorCode: errorCodeAt(0) };
    return { members: members.map((member, index) => ({ ...member, errorCode: errorCodeAt(index) })) };
  },
);
