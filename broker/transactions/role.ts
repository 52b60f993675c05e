import type { NewTopic } from '../controller-api/requests.ts';
import type { Role } from '../coordination/role.ts';
import { StateBudget } from '../coordination/state-budget.ts';
import { intendedBrokerCount } from '../metadata/layout.ts';
import { defaultReplicationFactor } from '../settings/topic-config.ts';
import { TRANSACTIONS_TOPIC, type TransactionContext } from './context.ts';
import { deliverMarkers } from './markers.ts';
import { decodeState } from './records.ts';
import { type TableServices, TransactionTable } from './transaction-table.ts';

const WRITE_TIMEOUT_MS = 5000;

export function roleOf(context: TransactionContext, count: TableServices['count']): Role<TransactionTable> {
  const { host, config } = context;
  const services: TableServices = { host, config, count, deliver: (...markers) => deliverMarkers(context, ...markers) };
  return {
    topic: TRANSACTIONS_TOPIC,
    writeTimeoutMs: WRITE_TIMEOUT_MS,
    expiryIntervalMs: config['transaction.remove.expired.transaction.cleanup.interval.ms'],
    newTopic: () => newTopic(context),
    newTable(journal, partition): TransactionTable {
      const budget = new StateBudget(config['transaction.state.partition.max.memory.bytes'], () =>
        context.limits.note('transaction.state.partition.max.memory.bytes', { partition }),
      );
      return new TransactionTable(services, journal, budget);
    },
    load(table, { key, value, position }): void {
      const record = decodeState(key, value);
      if (record !== undefined) table.replay(...record, position);
    },
  };
}

function newTopic({ config, image }: TransactionContext): NewTopic {
  const minIsr = config['transaction.state.log.min.isr'];
  return {
    name: TRANSACTIONS_TOPIC,
    partitions: config['transaction.state.log.num.partitions'],
    replicas:
      config['transaction.state.log.replication.factor'] ??
      defaultReplicationFactor(intendedBrokerCount(image, config)),
    config: {
      'cleanup.policy': 'compact',
      'compression.type': 'uncompressed',
      'segment.bytes': String(config['transaction.state.log.segment.bytes']),
      'unclean.leader.election.enable': 'false',
      ...(minIsr !== null && { 'min.insync.replicas': String(minIsr) }),
    },
  };
}
