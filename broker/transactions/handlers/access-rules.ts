import { ALLOWED, denialOf, forEach, topicDenial } from '../../api/access/rule.ts';
import type { AccessRule } from '../../api/handler.ts';
import { CLUSTER } from '../../metadata/acls.ts';
import type { ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import type { AddOffsetsToTxn } from '../../protocol/messages/add-offsets-to-txn.ts';
import type { AddPartitionsToTxn } from '../../protocol/messages/add-partitions-to-txn.ts';
import { DescribeTransactions } from '../../protocol/messages/describe-transactions.ts';
import type { EndTxn } from '../../protocol/messages/end-txn.ts';
import type { ListTransactions } from '../../protocol/messages/list-transactions.ts';
import { TxnOffsetCommit } from '../../protocol/messages/txn-offset-commit.ts';

/** Version 4 and later are for Kafka's brokers. Partitions are added all together or not at all. */
export const addPartitionsAccess: AccessRule<typeof AddPartitionsToTxn> = (request, call) => {
  if (call.version >= 4) {
    const denial = denialOf(call, 'ClusterAction', 'Cluster', CLUSTER);
    return denial === undefined ? ALLOWED : { kind: 'refused', reply: denial };
  }
  const topics = request.v3AndBelowTopics;
  const ofId = denialOf(call, 'Write', 'TransactionalId', request.v3AndBelowTransactionalId);
  const denials = topics.map(({ name }) => ofId ?? denialOf(call, 'Write', 'Topic', name));
  if (ofId === undefined && denials.every((denial) => denial === undefined)) return ALLOWED;
  const resultsByTopicV3AndBelow = topics.map(({ name, partitions }, index) => {
    const partitionErrorCode = denials[index]?.errorCode ?? ErrorCode.OPERATION_NOT_ATTEMPTED;
    return { name, resultsByPartition: partitions.map((partitionIndex) => ({ partitionIndex, partitionErrorCode })) };
  });
  return { kind: 'refused', reply: { resultsByTopicV3AndBelow } };
};

export const addOffsetsAccess: AccessRule<typeof AddOffsetsToTxn> = ({ transactionalId, groupId }, call) => {
  const denial =
    denialOf(call, 'Write', 'TransactionalId', transactionalId) ?? denialOf(call, 'Read', 'Group', groupId);
  return denial === undefined ? ALLOWED : { kind: 'refused', reply: denial };
};

export const endTxnAccess: AccessRule<typeof EndTxn> = ({ transactionalId }, call) => {
  const denial = denialOf(call, 'Write', 'TransactionalId', transactionalId);
  return denial === undefined ? ALLOWED : { kind: 'refused', reply: denial };
};

export const txnOffsetCommitAccess = forEach(
  [TxnOffsetCommit, 'topics', 'topics'],
  ({ name, topicId }, call, { transactionalId, groupId }) =>
    denialOf(call, 'Write', 'TransactionalId', transactionalId) ??
    denialOf(call, 'Read', 'Group', groupId) ??
    (call.version >= 6 ? topicDenial(call, 'Read', 'id', topicId) : topicDenial(call, 'Read', 'name', name)),
  ({ name, topicId, partitions }, { errorCode }) => ({
    name,
    topicId,
    partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode })),
  }),
);

const describableIds = forEach(
  [DescribeTransactions, 'transactionalIds', 'transactionStates'],
  (transactionalId, call) => denialOf(call, 'Describe', 'TransactionalId', transactionalId),
  (transactionalId, denial) => ({ transactionalId, ...denial }),
);

export const describeTransactionsAccess: AccessRule<typeof DescribeTransactions> = (request, call) => {
  const verdict = describableIds(request, call);
  if (verdict.kind === 'refused') return verdict;
  return {
    kind: 'narrowed',
    request: verdict.kind === 'narrowed' ? verdict.request : request,
    complete(response): ResponseOf<typeof DescribeTransactions> {
      const transactionStates = response.transactionStates?.map((state) => ({
        ...state,
        topics: state.topics?.filter(({ topic = '' }) => call.rights.may('Describe', 'Topic', topic)),
      }));
      return verdict.kind === 'narrowed' ? verdict.complete({ transactionStates }) : { transactionStates };
    },
  };
};

export const listTransactionsAccess: AccessRule<typeof ListTransactions> = (request, { rights }) => ({
  kind: 'narrowed',
  request,
  complete: (response) => ({
    ...response,
    transactionStates: response.transactionStates?.filter(({ transactionalId = '' }) =>
      rights.may('Describe', 'TransactionalId', transactionalId),
    ),
  }),
});
