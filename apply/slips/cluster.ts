import { ALL_BROKER_SETTINGS, TOPIC_DEFAULT_SETTINGS } from '../../broker/settings/broker-settings.ts';
import { brokerDefault, spellingInForce } from '../../broker/settings/keeps-less.ts';
import { own } from '../../broker/settings/setting.ts';
import { formatBytes } from '../../broker/settings/units.ts';
import type { ClusterSpec } from '../../crds/cluster.ts';
import { brokerCountOf, mayHaveBroker, memberCountOf, type PoolSpec } from '../../crds/cluster-pools.ts';
import type { Problem } from '../../crds/problems.ts';
import { amountOf } from '../quantities.ts';
import { validSettings } from '../settings.ts';
import { listenerSlips } from './listeners.ts';
import { settingSlip, unitSlips } from './settings.ts';
import { defaultFactorOf, minIsrRemedy, requestSizeRemedy } from './topic.ts';

const FACTOR_KEYS = [
  'default.replication.factor',
  'offsets.topic.replication.factor',
  'transaction.state.log.replication.factor',
];
const LEAST_LIKELY_MEMORY = 16 * 1024 * 1024;
const LEAST_UNLIKELY_CORES = 100;

export function clusterSlips(spec: ClusterSpec): Problem[] {
  return [
    ...settingSlips(spec),
    ...sizeSlips(spec, spec.config),
    ...poolSlips(spec),
    ...demotionSlips(spec),
    ...strayIdSlips(spec, 'drainedBrokers'),
    ...listenerSlips(spec),
  ];
}

function slip(field: string, value: unknown, remedy: string | false): Problem[] {
  return remedy ? [{ field: `spec.${field}`, value, remedy }] : [];
}

function settingSlips(spec: ClusterSpec): Problem[] {
  const [brokers, config] = [memberCountOf(spec), spec.config ?? {}];
  const few = brokers === spec.brokers ? `spec.brokers is only ${brokers}` : `only ${brokers} brokers hold replicas`;
  const valid = validSettings(ALL_BROKER_SETTINGS, config);
  const topicKeyOf = (key: string): string => own(TOPIC_DEFAULT_SETTINGS, key)?.topicKey ?? key;
  const factor = Math.min(brokers, defaultFactorOf(brokers, valid));
  const overridden = Object.keys(valid).flatMap((key) => {
    const winner = spellingInForce(valid, topicKeyOf(key)) ?? key;
    return settingSlip(
      config,
      key,
      winner !== key && `it has no effect, since ${winner} is set too. Remove one of them`,
    );
  });
  return [
    ...unitSlips(config, valid, topicKeyOf),
    ...overridden,
    ...FACTOR_KEYS.filter((key) => Number(valid[key]) > brokers).flatMap((key) =>
      settingSlip(config, key, `${few}. Lower it, or remove it to have up to 3 replicas`),
    ),
    ...settingSlip(config, 'min.insync.replicas', minIsrRemedy(Number(valid['min.insync.replicas']), factor)),
    ...settingSlip(config, 'message.max.bytes', requestSizeRemedy(valid['message.max.bytes'], valid)),
  ];
}

function poolSlips({ pools = [], config }: ClusterSpec): Problem[] {
  return pools.flatMap((pool, at) =>
    sizeSlips(pool, config).map((each) => ({ ...each, field: each.field.replace('spec', `spec.pools[${at}]`) })),
  );
}

function sizeSlips(
  { resources = {}, storage }: Pick<PoolSpec, 'resources' | 'storage'>,
  config: ClusterSpec['config'],
): Problem[] {
  const valid = validSettings(ALL_BROKER_SETTINGS, config);
  const reserved = Number(valid['log.reserved.bytes'] ?? brokerDefault('log.reserved.bytes'));
  const ofResources = Object.entries(resources).flatMap(([part, { cpu = 0, memory = 0 } = {}]) => [
    ...slip(
      `resources.${part}.cpu`,
      cpu,
      amountOf(cpu) >= LEAST_UNLIKELY_CORES &&
        `that counts whole cores. For thousandths, write ${parseFloat(`${cpu}`)}m`,
    ),
    ...slip(
      `resources.${part}.memory`,
      memory,
      amountOf(memory) > 0 &&
        amountOf(memory) < LEAST_LIKELY_MEMORY &&
        'no broker runs in that: a bare number counts bytes, and m thousandths of one. Write a size such as 512Mi or 2Gi',
    ),
  ]);
  const isTooSmall = storage?.size !== undefined && amountOf(storage.size) <= reserved;
  const remedy = `brokers refuse writes with less than ${formatBytes(reserved)} free. Write a size such as 10Gi`;
  return [...ofResources, ...slip('storage.size', storage?.size, isTooSmall && remedy)];
}

function strayIdSlips(spec: ClusterSpec, field: 'demotedBrokers' | 'drainedBrokers'): Problem[] {
  const stray = spec[field]?.find((id) => !mayHaveBroker(spec, id));
  const ids = spec.pools?.length ? "status.pools has each pool's first id" : `the ids go from 0 to ${spec.brokers - 1}`;
  return slip(field, spec[field], stray !== undefined && `there is no broker ${stray}: ${ids}`);
}

function demotionSlips(spec: ClusterSpec): Problem[] {
  const strays = strayIdSlips(spec, 'demotedBrokers');
  const isEvery = brokerCountOf(spec) > 1 && new Set(spec.demotedBrokers).size === brokerCountOf(spec);
  const remedy = isEvery && 'that is every broker, so none is spared from leading. Leave some out';
  return strays.length > 0 ? strays : slip('demotedBrokers', spec.demotedBrokers, remedy);
}
