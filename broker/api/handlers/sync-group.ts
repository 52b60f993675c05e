import type { WithGroups } from '../../groups/part.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { SyncGroup } from '../../protocol/messages/sync-group.ts';
import { memberAccess } from '../access/group-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

export const syncGroup = defineHandler(
  SyncGroup,
  memberAccess,
  async (request, { context, version, rights }: Call<WithGroups>) => {
    const {
      groupId,
      memberId,
      groupInstanceId: instanceId,
      generationId: generation,
      protocolType,
      protocolName,
    } = request;
    if (version >= 5 && (protocolType === null || protocolName === null)) {
      return { errorCode: ErrorCode.INCONSISTENT_GROUP_PROTOCOL };
    }
    if (groupId === '') return { errorCode: ErrorCode.INVALID_GROUP_ID };
    const assignments = new Map(request.assignments.map((each) => [each.memberId, Buffer.from(each.assignment)]));
    const syncing = { memberId, instanceId, generation, protocolType, protocolName, assignments, viewer: rights };
    const answer = await context.groups.withTable(groupId, (table) =>
      table.groups.get(groupId)?.classicMembers.sync(syncing),
    );
    if (answer.ok) return answer.value ?? { errorCode: ErrorCode.UNKNOWN_MEMBER_ID };
    // Clients do not expect this request to meet a coordinator that is loading, whose group has to join again anyway.
    const isLoading = answer.errorCode === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS;
    return { errorCode: isLoading ? ErrorCode.REBALANCE_IN_PROGRESS : answer.errorCode };
  },
);
