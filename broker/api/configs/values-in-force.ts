// What a broker describes for the settings whose value no default states. Tools parse these, and fail on null.

import type { ClusterImage } from '../../metadata/image.ts';
import { intendedBrokerCount } from '../../metadata/layout.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';
import { PROTOCOLS } from '../../settings/security-settings.ts';
import type { ConfigValues, Setting, Settings } from '../../settings/setting.ts';
import { defaultMinInSyncReplicas, defaultReplicationFactor } from '../../settings/topic-config.ts';
import { flag, int, listOf, long, plainText, type ValueType } from '../../settings/value-types.ts';

/** The values that unset settings amount to in this cluster. */
export function derivedDefaults(image: ClusterImage, config: BrokerConfig): ConfigValues {
  const factor = defaultReplicationFactor(intendedBrokerCount(image, config));
  const minIsrOf = (replicas: number | null): string => String(defaultMinInSyncReplicas(replicas ?? factor));
  const protocolOf = (name: string): string => PROTOCOLS.find((each) => each === name) ?? 'PLAINTEXT';
  return {
    'authorizer.class.name': '',
    'default.replication.factor': String(factor),
    'listener.security.protocol.map': [...config.security.keys()]
      .map((name) => `${name}:${protocolOf(name)}`)
      .join(','),
    'min.insync.replicas': minIsrOf(config['default.replication.factor']),
    'offsets.topic.replication.factor': String(factor),
    'transaction.state.log.min.isr':
      image.topicDefaults['min.insync.replicas'] ?? minIsrOf(config['transaction.state.log.replication.factor']),
    'transaction.state.log.replication.factor': String(factor),
  };
}

/** Settings of Kafka's that tools look up to learn how a broker works. Here they are facts, and cannot be set. */
export function fixedSettings(config: BrokerConfig): Settings {
  const list = listOf(plainText, 'a list');
  const fixed = (type: ValueType<unknown>, value: string | number | boolean, doc: string): Setting => ({
    type,
    default: String(value),
    doc,
  });
  return {
    'broker.id': fixed(int(0), config['node.id'], 'The same as node.id.'),
    'connections.max.reauth.ms': fixed(long(0), 0, 'A session has no time limit.'),
    'controlled.shutdown.enable': fixed(flag, true, 'A stopping broker hands over its leaderships.'),
    'group.coordinator.rebalance.protocols': fixed(list, 'classic,consumer', 'The protocols that groups may use.'),
    'log.cleaner.enable': fixed(flag, true, 'Compaction always runs.'),
    'log.dir': fixed(list, config['log.dirs'], 'The same as log.dirs.'),
    'process.roles': fixed(list, 'broker,controller', 'Every broker can be the controller.'),
    'remote.log.storage.system.enable': fixed(flag, false, 'There is no remote storage.'),
    'transaction.partition.verification.enable': fixed(flag, true, 'A write is checked against its transaction.'),
    'transaction.two.phase.commit.enable': fixed(flag, false, 'Transactions take no part in two-phase commits.'),
  };
}
