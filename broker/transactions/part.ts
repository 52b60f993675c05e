import type { ServesMetrics } from '../admin/metrics.ts';
import type { RouteContext, ServesRoutes } from '../admin/route.ts';
import type { ServesKafka } from '../api/handler.ts';
import type { WithStateTopics } from '../coordination/part.ts';
import type { WithGroups } from '../groups/part.ts';
import { optionalPart } from '../lifecycle/optional-part.ts';
import type { Part, RunningPart } from '../lifecycle/part.ts';
import { KeyType } from '../protocol/shared-fields.ts';
import type { WithReplicas } from '../replication/part.ts';
import { TRANSACTIONS_TOPIC, type TransactionContext } from './context.ts';
import { addOffsetsToTxn, addPartitionsToTxn, endTxn } from './handlers/add-and-end.ts';
import { describeTransactions } from './handlers/describe-transactions.ts';
import { initProducerId } from './handlers/init-producer-id.ts';
import { listTransactions } from './handlers/list-transactions.ts';
import { txnOffsetCommit } from './handlers/txn-offset-commit.ts';
import { serveMarkers } from './markers.ts';
import { metrics } from './metrics.ts';
import { OrphanSweep } from './orphans.ts';
import { type ProducerIdSource, ProducerIds, type WithProducerIds } from './producer-ids.ts';
import { listOpenTransactions, serveOpenTransactions } from './route.ts';
import { Transactions, type WithTransactionCoordinator, type WithTransactions } from './transactions.ts';

/** Idempotent producers need ids too, so this is never off. */
export const producerIdsPart: Part<ProducerIdSource, WithProducerIds> = {
  name: 'producer ids',
  start(needs): RunningPart<WithProducerIds> {
    const producerIds = new ProducerIds(needs);
    producerIds.start();
    return { provides: { producerIds }, stop: () => producerIds.close() };
  },
};

export const transactionCoordinatorPart = optionalPart({
  name: 'transactionCoordinator',
  isWanted: (image) => image.topicIdsByName.has(TRANSACTIONS_TOPIC),
  load: () => import('./coordinator.ts'),
});

type Needs = TransactionContext &
  RouteContext &
  WithGroups &
  WithProducerIds &
  WithReplicas &
  WithStateTopics &
  WithTransactionCoordinator;
type Context = Needs & WithTransactions;

/** What every broker does for transactions, whether it coordinates any or not. */
export const transactionsPart: Part<Needs, WithTransactions> &
  ServesKafka<Context> &
  ServesRoutes<Context> &
  ServesMetrics<Context> = {
  name: 'transactions',
  start(needs): RunningPart<WithTransactions> {
    const transactions = new Transactions(needs);
    needs.stateTopics.set(KeyType.transaction, transactions);
    transactions.servePeers();
    serveMarkers(needs);
    serveOpenTransactions(needs);
    // It runs without __transaction_state too, since the loss of that topic is what leaves orphans.
    const sweep = new OrphanSweep(needs);
    const sweeping = needs.host.clock.every(
      needs.config['transaction.orphan.check.interval.ms'],
      () => void sweep.run(),
    );
    return { provides: { transactions }, stop: () => sweeping.cancel() };
  },
  handlers: [
    initProducerId,
    addPartitionsToTxn,
    addOffsetsToTxn,
    endTxn,
    txnOffsetCommit,
    describeTransactions,
    listTransactions,
  ],
  routes: { 'GET /v1/transactions': listOpenTransactions },
  metrics,
};
