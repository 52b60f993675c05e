import type { OffsetRecord } from '../groups/offset-records.ts';
import type { RequestOf, ResponseOf } from '../protocol/codec/schema.ts';
import { ErrorCode } from '../protocol/error-codes.ts';
import type { OffsetCommit } from '../protocol/messages/offset-commit.ts';
import type { Call } from './handler.ts';
import { findTopic } from './topic-lookup.ts';

type Request = Pick<RequestOf<typeof OffsetCommit>, 'groupId' | 'topics' | 'retentionTimeMs'>;

/** All that OffsetCommit and TxnOffsetCommit have in common. `commit` gets the offsets that are fit to be stored. */
export async function commitOffsets(
  request: Request,
  call: Call,
  topicsBy: 'id' | 'name',
  commit: (records: readonly OffsetRecord[]) => Promise<number>,
): Promise<ResponseOf<typeof OffsetCommit>> {
  const { groupId, retentionTimeMs } = request;
  const { image, config, host } = call.context;
  const committedAtMs = host.clock.wallMs();
  const expiresAtMs = retentionTimeMs === -1 ? -1 : Math.max(0, committedAtMs + retentionTimeMs);
  const records: OffsetRecord[] = [];
  /** The answers for the partitions that exist. */
  const known: { errorCode: number }[] = [];
  const topics = request.topics.map(({ name, topicId, partitions }) => {
    const topic = findTopic(image, topicsBy, topicsBy === 'id' ? topicId : name);
    const answers = partitions.map(({ partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata }) => {
      if (typeof topic === 'number') return { partitionIndex, errorCode: topic };
      if (!topic.partitions[partitionIndex]) return { partitionIndex, errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION };
      const metadata = committedMetadata ?? '';
      const answer = {
        partitionIndex,
        errorCode: faultOf(committedOffset, metadata, config['offset.metadata.max.bytes']),
      };
      known.push(answer);
      const value = {
        offset: committedOffset,
        leaderEpoch: committedLeaderEpoch,
        metadata,
        committedAtMs,
        expiresAtMs,
        topicId: topic.id,
      };
      if (answer.errorCode === ErrorCode.NONE)
        records.push({ kind: 'offset', groupId, topic: topic.name, partition: partitionIndex, value });
      return answer;
    });
    return { name, topicId, partitions: answers };
  });
  const errorCode = known.length === 0 ? ErrorCode.NONE : await commit(records);
  if (errorCode !== ErrorCode.NONE) for (const answer of known) answer.errorCode = errorCode;
  return { topics };
}

function faultOf(offset: number, metadata: string, maxMetadataBytes: number): number {
  // From 2^53 on it was rounded when it was decoded. No log reaches that far.
  if (!Number.isSafeInteger(offset)) return ErrorCode.OFFSET_OUT_OF_RANGE;
  return metadata.length > maxMetadataBytes ? ErrorCode.OFFSET_METADATA_TOO_LARGE : ErrorCode.NONE;
}
