import type { ConfigValues } from '../../settings/setting.ts';
import type { BrokerState } from '../image.ts';
import type { Entity } from './entity.ts';

type BrokerRecord =
  { readonly type: 'broker'; readonly broker: BrokerState } | { readonly type: 'brokerRemoved'; readonly id: number };

type BrokerConfigRecord =
  | { readonly type: 'brokerConfig'; readonly brokerId: number; readonly config: ConfigValues }
  | Extract<BrokerRecord, { type: 'brokerRemoved' }>;

/** By id. */
export const BROKERS: Entity<number, BrokerState, BrokerRecord> = {
  fields: { broker: { broker: true }, brokerRemoved: { id: true } },
  apply(record, brokers): void {
    if (record.type === 'broker') brokers.set(record.broker.id, record.broker);
    else brokers.delete(record.id);
  },
  snapshot: (broker) => [{ type: 'broker', broker }],
};

/** Broker settings that were changed at run time, by broker id or ALL_BROKERS. They go when their broker does. */
export const BROKER_CONFIGS: Entity<number, ConfigValues, BrokerConfigRecord> = {
  fields: { brokerConfig: { brokerId: true, config: true }, brokerRemoved: { id: true } },
  apply(record, configs): void {
    if (record.type === 'brokerRemoved') configs.delete(record.id);
    else if (Object.keys(record.config).length === 0) configs.delete(record.brokerId);
    else configs.set(record.brokerId, record.config);
  },
  snapshot: (config, brokerId) => [{ type: 'brokerConfig', brokerId, config }],
};
