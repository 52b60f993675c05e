import type { Part, RunningPart } from '../lifecycle/part.ts';
import type { TransactionContext } from './context.ts';
import { TransactionCoordinator } from './coordinator.ts';

export const transactionsPart: Part<TransactionContext, { readonly transactions: TransactionCoordinator }> = {
  name: 'transactions',
  start(needs): RunningPart<{ readonly transactions: TransactionCoordinator }> {
    const transactions = new TransactionCoordinator(needs);
    transactions.start();
    return {
      provides: { transactions },
      onMetadata: () => transactions.followLeadership(),
      stop: () => transactions.stop(),
    };
  },
};
