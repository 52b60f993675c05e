import type { BrokenRule } from '../rules/broken-rule.ts';

export const BROKEN_TRANSACTION_RULES: Record<string, BrokenRule> = {
  'earlier-epochs-are-fenced': {
    file: 'transactions/transitions.ts',
    sound: 'isSame(producer, state) && producer.producerEpoch <= LAST_EPOCH',
    broken: 'producer.producerId === state.producerId',
    failure: 'fenced write',
  },
  'markers-follow-the-decision': {
    file: 'transactions/transaction-table.ts',
    sound: '(await this.#journal.acknowledged()) !== ErrorCode.NONE',
    broken: 'false',
    failure: 'torn commit',
    faults: ['cutOffFollowers'],
  },
  'completion-follows-the-markers': {
    file: 'transactions/markers.ts',
    sound: '(await endAcknowledged(replica, context.host.clock, timeoutMs)) === ErrorCode.NONE',
    broken: 'true',
    failure: 'torn commit',
    faults: ['cutOffFollowers'],
  },
  'first-writes-are-verified': {
    file: 'api/produce/admissions.ts',
    sound: '!hasOpenTransaction(log.producer(producerIdOf(batch)), producerEpochOf(batch))',
    broken: 'false',
    // Its very point is that no late write opens a transaction which nobody will end.
    failure: 'no progress: a transaction hangs',
  },
  'readers-stop-at-open-transactions': {
    file: 'log/log-content.ts',
    sound: 'Math.min(this.highWatermark, this.producers.firstUnstableOffset)',
    broken: 'this.highWatermark',
    failure: 'aborted read',
  },
};
