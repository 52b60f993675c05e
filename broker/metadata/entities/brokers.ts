import type { Address } from '../../host/network.ts';
import type { ConfigValues } from '../../settings/setting.ts';
import type { Entity } from './entity.ts';

export interface BrokerState {
  readonly id: number;
  /** Rises with each registration. */
  readonly epoch: number;
  /** The run of the process that registered. */
  readonly incarnation: string;
  readonly zone: string | null;
  /** The machine that it runs on, if it names one. */
  readonly node?: string;
  readonly peerAddress: Address;
  /** What clients are told, by listener name. */
  readonly listeners: Readonly<Record<string, Address>>;
  /** The newest stored format that its release reads. The cluster's format is never raised above it. */
  readonly newestFormat: number;
  readonly fenced: boolean;
  readonly shuttingDown: boolean;
}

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
