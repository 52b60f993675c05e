import type { OffsetRecord } from '../../groups/records.ts';
import type { RequestOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { OffsetCommit } from '../../protocol/messages/offset-commit.ts';
import { offsetCommitAccess } from '../access/group-rules.ts';
import type { Call, Handler } from '../handler.ts';
import { findTopic } from '../topic-lookup.ts';

type Request = RequestOf<typeof OffsetCommit>;

export const offsetCommit: Handler<typeof OffsetCommit> = {
  api: OffsetCommit,
  access: offsetCommitAccess,
  pipelined: true,
  handle,
};

async function handle(request: Request, call: Call): Promise<ResponseOf<typeof OffsetCommit>> {
  const { groupId, retentionTimeMs } = request;
  const { image, config, host } = call.context;
  const committedAtMs = host.clock.wallMs();
  const expiresAtMs = retentionTimeMs === -1 ? -1 : Math.max(0, committedAtMs + retentionTimeMs);
  const records: OffsetRecord[] = [];
  /** The answers for the partitions that exist. */
  const known: { errorCode: number }[] = [];
  const topics = request.topics.map(({ name, topicId, partitions }) => {
    const topic = call.version >= 10 ? findTopic(image, 'id', topicId) : findTopic(image, 'name', name);
    const answers = partitions.map(({ partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata }) => {
      if (typeof topic === 'number') return { partitionIndex, errorCode: topic };
      if (!topic.partitions[partitionIndex]) return { partitionIndex, errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION };
      const metadata = committedMetadata ?? '';
      const fits = metadata.length <= config['offset.metadata.max.bytes'];
      const answer = { partitionIndex, errorCode: fits ? ErrorCode.NONE : ErrorCode.OFFSET_METADATA_TOO_LARGE };
      known.push(answer);
      const value = {
        offset: committedOffset,
        leaderEpoch: committedLeaderEpoch,
        metadata,
        committedAtMs,
        expiresAtMs,
        topicId: topic.id,
      };
      if (fits) records.push({ kind: 'offset', groupId, topic: topic.name, partition: partitionIndex, value });
      return answer;
    });
    return { name, topicId, partitions: answers };
  });
  const errorCode = known.length === 0 ? ErrorCode.NONE : await commit(request, records, call);
  if (errorCode !== ErrorCode.NONE) for (const answer of known) answer.errorCode = errorCode;
  return { topics };
}

async function commit(request: Request, records: readonly OffsetRecord[], { context, version }: Call): Promise<number> {
  const { groupId, memberId, groupInstanceId: instanceId, generationIdOrMemberEpoch: generation } = request;
  const claim = { memberId, instanceId, generation };
  const outcome = await context.groups.durably(groupId, (table) => table.commit(groupId, claim, records));
  const errorCode = outcome.ok ? outcome.value : outcome.errorCode;
  return errorCode === ErrorCode.GROUP_ID_NOT_FOUND && version < 9 ? ErrorCode.ILLEGAL_GENERATION : errorCode;
}
