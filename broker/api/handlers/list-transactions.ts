import { compilePattern } from '../../coordination/pattern.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { ListTransactions } from '../../protocol/messages/list-transactions.ts';
import { STATUSES, type TransactionState } from '../../transactions/state.ts';
import { listTransactionsAccess } from '../access/transaction-rules.ts';
import { defineHandler } from '../handler.ts';

/** Kafka has two more, which never show. */
const KNOWN_STATES: readonly string[] = [...STATUSES, 'Dead', 'PrepareEpochFence'];

export const listTransactions = defineHandler(
  ListTransactions,
  listTransactionsAccess,
  async (request, { context }) => {
    const { durationFilter, transactionalIdPattern } = request;
    const pattern = transactionalIdPattern ? compilePattern(transactionalIdPattern) : undefined;
    if (pattern?.ok === false) return { errorCode: pattern.errorCode };
    const [states, producerIds] = [new Set(request.stateFilters), new Set(request.producerIdFilters)];
    const wallMs = context.host.clock.wallMs();
    const isWanted = (id: string, { status, producerId, startedAtMs }: TransactionState): boolean =>
      (states.size === 0 || states.has(status)) &&
      (producerIds.size === 0 || producerIds.has(producerId)) &&
      (durationFilter < 0 || wallMs - startedAtMs > durationFilter) &&
      (pattern?.value(id) ?? true);
    const tables = await context.transactions.durablyInAll((table) =>
      [...table.entries]
        .filter(([id, { state }]) => isWanted(id, state))
        .map(([transactionalId, { state }]) => ({
          transactionalId,
          producerId: state.producerId,
          transactionState: state.status,
        })),
    );
    // A partition that has just moved away is its new leader's to list.
    for (const table of tables)
      if (!table.ok && table.errorCode !== ErrorCode.NOT_COORDINATOR) return { errorCode: table.errorCode };
    return {
      unknownStateFilters: [...states].filter((state) => !KNOWN_STATES.includes(state)),
      transactionStates: tables.flatMap((table) => (table.ok ? table.value : [])),
    };
  },
);
