import type { BrokerConfig } from '../../settings/broker-config.ts';

export type PartitionSeries = BrokerConfig['metrics.partition.series'];

export function servesPartition(series: PartitionSeries, isLagging: boolean): boolean {
  return series === 'all' || (series === 'lagging' && isLagging);
}
