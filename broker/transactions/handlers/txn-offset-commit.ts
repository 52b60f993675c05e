import { commitOffsets } from '../../api/commit-offsets.ts';
import { type Call, defineHandler } from '../../api/handler.ts';
import type { OffsetRecord } from '../../groups/offset-records.ts';
import type { WithGroups } from '../../groups/part.ts';
import { OFFSETS_TOPIC } from '../../metadata/topic-names.ts';
import type { RequestOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { TxnOffsetCommit } from '../../protocol/messages/txn-offset-commit.ts';
import type { WithTransactions } from '../transactions.ts';
import { txnOffsetCommitAccess } from './access-rules.ts';

/** From here on a producer does not add the group's partition itself. */
const FIRST_VERSION_THAT_ADDS = 5;

export const txnOffsetCommit = defineHandler(
  TxnOffsetCommit,
  txnOffsetCommitAccess,
  (request, call: Call<WithGroups & WithTransactions>) =>
    commitOffsets({ ...request, retentionTimeMs: -1 }, call, call.version >= 6 ? 'id' : 'name', async (records) =>
      forVersion(await commit(request, records, call), call.version),
    ),
);

async function commit(
  request: RequestOf<typeof TxnOffsetCommit>,
  records: readonly OffsetRecord[],
  call: Call<WithGroups & WithTransactions>,
): Promise<number> {
  const { groups, transactions, config } = call.context;
  const { transactionalId, groupId, producerId, producerEpoch, memberId } = request;
  const partition = groups.partitionOf(groupId);
  if (partition === undefined || groups.locate(groupId) !== config['node.id']) return ErrorCode.NOT_COORDINATOR;
  const admitted = await transactions.admit({
    ...{ transactionalId, producerId, producerEpoch },
    partitions: [[OFFSETS_TOPIC, partition]],
    verifyOnly: call.version < FIRST_VERSION_THAT_ADDS,
  });
  if (!admitted.ok) return isPassing(admitted.errorCode) ? ErrorCode.COORDINATOR_LOAD_IN_PROGRESS : admitted.errorCode;
  const claim = { memberId, instanceId: request.groupInstanceId, generation: request.generationIdOrMemberEpoch };
  const producer = { producerId, producerEpoch, admittedAt: admitted.value };
  const outcome = await groups.durably(groupId, (table) => table.commit(groupId, claim, records, producer));
  return outcome.ok ? outcome.value : outcome.errorCode;
}

/** The trouble is with the transaction's coordinator, so the client must not go looking for the group's. */
function isPassing(errorCode: number): boolean {
  const { NOT_COORDINATOR, COORDINATOR_NOT_AVAILABLE, CONCURRENT_TRANSACTIONS, UNKNOWN_TOPIC_OR_PARTITION } = ErrorCode;
  const passing: number[] = [
    NOT_COORDINATOR,
    COORDINATOR_NOT_AVAILABLE,
    CONCURRENT_TRANSACTIONS,
    UNKNOWN_TOPIC_OR_PARTITION,
  ];
  return passing.includes(errorCode);
}

function forVersion(errorCode: number, version: number): number {
  if (errorCode === ErrorCode.PRODUCER_FENCED) return ErrorCode.INVALID_PRODUCER_EPOCH;
  if (errorCode === ErrorCode.TRANSACTION_ABORTABLE && version < 4) return ErrorCode.INVALID_TXN_STATE;
  const isNewError = errorCode === ErrorCode.GROUP_ID_NOT_FOUND || errorCode === ErrorCode.STALE_MEMBER_EPOCH;
  if (isNewError && version < 6) return ErrorCode.ILLEGAL_GENERATION;
  // Some clients of that time gave up on it (KAFKA-7296).
  return errorCode === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS && version < 2
    ? ErrorCode.COORDINATOR_NOT_AVAILABLE
    : errorCode;
}
