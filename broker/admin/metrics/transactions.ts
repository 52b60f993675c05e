import type { BasicContext } from '../../lifecycle/part.ts';
import type { WithReplicas } from '../../replication/part.ts';
import type { TransactionCoordinator } from '../../transactions/coordinator.ts';
import { ageSecondsOf, openTransactionsIn } from '../../transactions/open-transactions.ts';
import type { Page } from './page.ts';

export function writeTransactions(
  page: Page,
  broker: BasicContext & WithReplicas & { readonly transactions: TransactionCoordinator },
): void {
  const { transactions, host } = broker;
  const { committed, aborted, timedOut } = transactions.ended;
  page.add('tidemark_transactions_total', ['committed'], committed);
  page.add('tidemark_transactions_total', ['aborted'], aborted);
  page.add('tidemark_transaction_timeouts_total', [], timedOut);
  const tables = [...transactions.servingTables().values()];
  page.add(
    'tidemark_open_transactions',
    [],
    tables.reduce((sum, { openCount }) => sum + openCount, 0),
  );
  const ages = openTransactionsIn(broker.replicas()).map((open) => ageSecondsOf(open, host.clock.wallMs()));
  page.add(
    'tidemark_oldest_open_transaction_age_seconds',
    [],
    ages.reduce((oldest, age) => Math.max(oldest, age), 0),
  );
}
