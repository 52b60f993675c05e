import type { Call } from '../../api/handler.ts';
import { defineHandler } from '../../api/handler.ts';
import { compilePattern, type Matcher } from '../../coordination/pattern.ts';
import type { Clock } from '../../host/clock.ts';
import { ErrorCode } from '../../protocol/error-codes.ts';
import { ListTransactions } from '../../protocol/messages/list-transactions.ts';
import { TRANSACTIONS_TOPIC } from '../context.ts';
import { STATUSES, type TransactionState } from '../state.ts';
import type { WithTransactionCoordinator } from '../transactions.ts';
import { listTransactionsAccess } from './access-rules.ts';

/** Kafka has two more, which never show. */
const KNOWN_STATES: readonly string[] = [...STATUSES, 'Dead', 'PrepareEpochFence'];
/** Of a regular expression: about 4 ms and 40 ms. */
const STEPS_PER_TURN = 200_000;
const MAX_STEPS_PER_ID = 2_000_000;

export const listTransactions = defineHandler(
  ListTransactions,
  listTransactionsAccess,
  async (request, { context }: Call<WithTransactionCoordinator>) => {
    const { durationFilter, transactionalIdPattern } = request;
    const pattern = transactionalIdPattern ? compilePattern(transactionalIdPattern) : undefined;
    if (pattern?.ok === false) return { errorCode: pattern.errorCode };
    const [states, producerIds] = [new Set(request.stateFilters), new Set(request.producerIdFilters)];
    const wallMs = context.host.clock.wallMs();
    const isWanted = ({ status, producerId, startedAtMs }: TransactionState): boolean =>
      (states.size === 0 || states.has(status)) &&
      (producerIds.size === 0 || producerIds.has(producerId)) &&
      (durationFilter < 0 || wallMs - startedAtMs > durationFilter);
    const { transactionCoordinator: optional, image } = context;
    // Tools call this on every cluster, and must not load the coordinator where it has nothing to list.
    const coordinator = image.topicIdsByName.has(TRANSACTIONS_TOPIC) ? await optional.load() : optional.current;
    const searches = await coordinator?.durablyInAll((table) =>
      [...table.entries]
        .filter(([, { state }]) => isWanted(state))
        .map(([transactionalId, { state }]) => ({
          transactionalId,
          producerId: state.producerId,
          transactionState: state.status,
        })),
    );
    const tables = searches ?? [];
    // A partition that has just moved away is its new leader's to list.
    for (const table of tables)
      if (!table.ok && table.errorCode !== ErrorCode.NOT_COORDINATOR) return { errorCode: table.errorCode };
    const rows = tables.flatMap((table) => (table.ok ? table.value : []));
    const transactionStates = pattern ? await matching(rows, pattern.value, context.host.clock) : rows;
    if (transactionStates === undefined) return { errorCode: ErrorCode.INVALID_REGULAR_EXPRESSION };
    return { unknownStateFilters: [...states].filter((state) => !KNOWN_STATES.includes(state)), transactionStates };
  },
);

/** Lets other work run between slices. Undefined if a single id would take too long. */
export async function matching<Row extends { transactionalId: string }>(
  rows: readonly Row[],
  matches: Matcher,
  clock: Pick<Clock, 'soon'>,
): Promise<Row[] | undefined> {
  const found: Row[] = [];
  let spent = 0;
  for (const row of rows) {
    const steps = matches.size * row.transactionalId.length;
    if (steps > MAX_STEPS_PER_ID) return undefined;
    if (spent + steps > STEPS_PER_TURN) {
      await new Promise<void>((resolve) => clock.soon(resolve));
      spent = 0;
    }
    spent += steps;
    if (matches(row.transactionalId)) found.push(row);
  }
  return found;
}
