import type { Admission } from '../coordination/admission.ts';
import { NOT_COORDINATOR } from '../coordination/coordinator.ts';
import { StateTopic } from '../coordination/state-topic.ts';
import { within } from '../host/clock.ts';
import type { Optional } from '../lifecycle/optional-part.ts';
import type { PeerCall } from '../peer/calls.ts';
import { ErrorCode, type OrRefusal, refuse } from '../protocol/error-codes.ts';
import type { StatePosition } from '../protocol/records/marker.ts';
import type { TransactionContext } from './context.ts';
import type { TransactionCoordinator } from './coordinator.ts';
import { FIND_OWNERS } from './orphans.ts';
import { transactionsTopic } from './state-topic.ts';

const ADMIT: PeerCall<Admission, OrRefusal<StatePosition>> = { name: 'admitToTransaction' };

export interface WithTransactionCoordinator {
  readonly transactionCoordinator: Optional<TransactionCoordinator>;
}

export interface WithTransactions {
  readonly transactions: Transactions;
}

/** The way to a transactional id's coordinator, on this broker or another. */
export class Transactions extends StateTopic {
  readonly #context: TransactionContext & WithTransactionCoordinator;

  constructor(context: TransactionContext & WithTransactionCoordinator) {
    super(context, transactionsTopic(context));
    this.#context = context;
  }

  /** Acts on this broker's coordinator, after waiting for its code if need be. So no caller can tell that it was off. */
  onCoordinator<Value>(
    act: (coordinator: TransactionCoordinator) => Promise<OrRefusal<Value>>,
  ): Promise<OrRefusal<Value>> {
    const { transactionCoordinator } = this.#context;
    const { current } = transactionCoordinator;
    if (current !== undefined) return act(current);
    return transactionCoordinator.load().then((loaded) => (loaded === undefined ? NOT_COORDINATOR : act(loaded)));
  }

  /** Has the id's coordinator, wherever it is, add partitions to its transaction or confirm that they are in it. */
  async admit(admission: Admission): Promise<OrRefusal<StatePosition>> {
    const { image, calls, config } = this.#context;
    const coordinator = image.brokers.get(this.locate(admission.transactionalId));
    const result = coordinator && (await calls.ask(coordinator, ADMIT, admission, config['broker.session.timeout.ms']));
    return result?.answered
      ? result.answer
      : refuse(ErrorCode.COORDINATOR_NOT_AVAILABLE, 'The transaction coordinator is not available.');
  }

  servePeers(): void {
    const { host, config, calls, transactionCoordinator } = this.#context;
    const answerMs = config['broker.session.timeout.ms'] / 2;
    const late = refuse(ErrorCode.COORDINATOR_NOT_AVAILABLE, 'The transaction coordinator is slow.');
    calls.serve(ADMIT, (admission) => {
      const added = this.onCoordinator((coordinator) => coordinator.add(admission));
      return within(host.clock, answerMs, added, () => late);
    });
    // An answer that speaks for no partition makes the asker conclude nothing.
    calls.serve(
      FIND_OWNERS,
      (open) => transactionCoordinator.current?.findOwners(open) ?? { searched: [], owners: open.map(() => null) },
    );
  }
}
