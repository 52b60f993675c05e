import { type Call, defineHandler } from '../../api/handler.ts';
import type { ElementOf, ResponseOf } from '../../protocol/codec/schema.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { DescribeTransactions } from '../../protocol/messages/describe-transactions.ts';
import type { WithTransactions } from '../transactions.ts';
import { describeTransactionsAccess } from './access-rules.ts';

type Description = ElementOf<ResponseOf<typeof DescribeTransactions>, 'transactionStates'>;

export const describeTransactions = defineHandler(
  DescribeTransactions,
  describeTransactionsAccess,
  async (request, call: Call<WithTransactions>) => ({
    transactionStates: await Promise.all([...new Set(request.transactionalIds)].map((id) => describe(id, call))),
  }),
);

async function describe(transactionalId: string, { context }: Call<WithTransactions>): Promise<Description> {
  if (transactionalId === '') return { transactionalId, errorCode: ErrorCode.INVALID_REQUEST };
  const found = await context.transactions.onCoordinator((coordinator) =>
    coordinator.durably(transactionalId, (table) => table.entries.get(transactionalId)?.state),
  );
  if (!found.ok) return { transactionalId, errorCode: found.errorCode };
  if (found.value === undefined) return { transactionalId, errorCode: ErrorCode.TRANSACTIONAL_ID_NOT_FOUND };
  const { status, timeoutMs, startedAtMs, producerId, producerEpoch, partitions } = found.value;
  return {
    transactionalId,
    transactionState: status,
    transactionTimeoutMs: timeoutMs,
    transactionStartTimeMs: startedAtMs,
    producerId,
    producerEpoch,
    topics: [...partitions].map(([topic, indexes]) => ({ topic, partitions: [...indexes] })),
  };
}
