import type { WithGroups } from '../../groups/part.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { Heartbeat } from '../../protocol/messages/heartbeat.ts';
import { memberAccess } from '../access/group-rules.ts';
import type { Call } from '../handler.ts';
import { defineHandler } from '../handler.ts';

export const heartbeat = defineHandler(Heartbeat, memberAccess, async (request, { context }: Call<WithGroups>) => {
  const { groupId, memberId, groupInstanceId: instanceId, generationId: generation } = request;
  if (groupId === '') return { errorCode: ErrorCode.INVALID_GROUP_ID };
  const answer = await context.groups.withTable(groupId, (table) =>
    table.groups.get(groupId)?.classicMembers.heartbeat({ memberId, instanceId, generation }),
  );
  if (answer.ok) return { errorCode: answer.value ?? ErrorCode.UNKNOWN_MEMBER_ID };
  // Sessions start anew once the group is loaded, so the member need do nothing.
  return { errorCode: answer.errorCode === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS ? ErrorCode.NONE : answer.errorCode };
});
