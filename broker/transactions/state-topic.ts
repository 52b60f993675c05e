import type { NewTopic } from '../controller-api/requests.ts';
import { intendedBrokerCount } from '../metadata/layout.ts';
import { defaultReplicationFactor } from '../settings/topic-config.ts';
import { TRANSACTIONS_TOPIC, type TransactionContext } from './context.ts';

export function transactionsTopic(context: TransactionContext): { topic: string; newTopic(): NewTopic } {
  return { topic: TRANSACTIONS_TOPIC, newTopic: () => newTopic(context) };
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
