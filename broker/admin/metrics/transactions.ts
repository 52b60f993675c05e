import { ageSecondsOf, openTransactionsIn } from '../../transactions/open-transactions.ts';
import type { BrokerView } from '../broker-view.ts';
import type { Page } from './page.ts';

export function writeTransactions(page: Page, broker: BrokerView): void {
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
