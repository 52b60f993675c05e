import { failedJoin, type JoinAnswer, type JoinRequest } from '../../groups/classic/contract.ts';
import type { WithGroups } from '../../groups/part.ts';
import type { RequestOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { JoinGroup } from '../../protocol/messages/join-group.ts';
import { joinGroupAccess } from '../access/group-rules.ts';
import { type Call, defineHandler } from '../handler.ts';

type Request = RequestOf<typeof JoinGroup>;

export const joinGroup = defineHandler(JoinGroup, joinGroupAccess, async (request, call: Call<WithGroups>) => {
  const answer = await join(request, call);
  return { ...answer, protocolName: answer.protocolName ?? (call.version >= 7 ? null : '') };
});

async function join(request: Request, call: Call<WithGroups>): Promise<JoinAnswer> {
  const { groupId, memberId, sessionTimeoutMs } = request;
  const { groups, config } = call.context;
  if (groupId === '') return failedJoin(ErrorCode.INVALID_GROUP_ID, memberId);
  if (
    sessionTimeoutMs < config['group.min.session.timeout.ms'] ||
    sessionTimeoutMs > config['group.max.session.timeout.ms']
  ) {
    return failedJoin(ErrorCode.INVALID_SESSION_TIMEOUT, memberId);
  }
  const joining = joiningOf(request, call);
  const answer = await groups.withTable(groupId, (table) => table.classicJoin(groupId, joining));
  return answer.ok ? answer.value : failedJoin(answer.errorCode, memberId);
}

function joiningOf(request: Request, { version, clientId, clientAddress, rights }: Call): JoinRequest {
  const { memberId, groupInstanceId, protocolType, sessionTimeoutMs, rebalanceTimeoutMs } = request;
  const protocols = new Map<string, Buffer>();
  for (const { name, metadata } of request.protocols)
    if (!protocols.has(name)) protocols.set(name, Buffer.from(metadata));
  return {
    memberId,
    instanceId: groupInstanceId,
    protocolType,
    profile: {
      clientId: clientId ?? '',
      // As Java prints an address that has no name.
      clientHost: `/${clientAddress}`,
      sessionTimeoutMs,
      rebalanceTimeoutMs: rebalanceTimeoutMs < 0 ? sessionTimeoutMs : rebalanceTimeoutMs,
      protocols,
    },
    viewer: rights,
    takesIdFirst: version >= 4,
    canSkipAssignment: version >= 9,
  };
}
