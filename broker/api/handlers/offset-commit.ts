import type { OffsetRecord } from '../../groups/offset-records.ts';
import type { WithGroups } from '../../groups/part.ts';
import type { RequestOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { OffsetCommit } from '../../protocol/messages/offset-commit.ts';
import { offsetCommitAccess } from '../access/group-rules.ts';
import { commitOffsets } from '../commit-offsets.ts';
import type { Call, Handler } from '../handler.ts';

type Request = RequestOf<typeof OffsetCommit>;

export const offsetCommit: Handler<typeof OffsetCommit, WithGroups> = {
  api: OffsetCommit,
  access: offsetCommitAccess,
  pipelined: true,
  handle: (request, call) =>
    commitOffsets(request, call, call.version >= 10 ? 'id' : 'name', (records) => commit(request, records, call)),
};

async function commit(
  request: Request,
  records: readonly OffsetRecord[],
  { context, version }: Call<WithGroups>,
): Promise<number> {
  const { groupId, memberId, groupInstanceId: instanceId, generationIdOrMemberEpoch: generation } = request;
  const claim = { memberId, instanceId, generation, predatesEpochs: version < 9 };
  const outcome = await context.groups.durably(groupId, (table) => table.commit(groupId, claim, records));
  const errorCode = outcome.ok ? outcome.value : outcome.errorCode;
  return errorCode === ErrorCode.GROUP_ID_NOT_FOUND && version < 9 ? ErrorCode.ILLEGAL_GENERATION : errorCode;
}
