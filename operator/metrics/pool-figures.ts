import type { PoolStatus } from '../../crds/cluster-pools.ts';
import type { OperatorMetricName } from './catalogue.ts';

export interface PoolReading {
  readonly pools: readonly PoolStatus[];
  /** Undefined while no broker answers. */
  readonly replicasToDrain: number | undefined;
  /** The ids of the drained brokers that hold nothing. */
  readonly drained: readonly number[];
}

/** Each with the values of the labels that follow the cluster's. */
export function poolSamples(metric: OperatorMetricName, reading: PoolReading): [string[], number | undefined][] {
  const byPool = (field: 'brokers' | 'readyBrokers' | 'replicas'): [string[], number | undefined][] =>
    reading.pools.map((pool) => [[pool.name], pool[field]]);
  switch (metric) {
    case 'tidemark_cluster_pool_brokers':
      return byPool('brokers');
    case 'tidemark_cluster_pool_ready_brokers':
      return byPool('readyBrokers');
    case 'tidemark_cluster_pool_replicas':
      return reading.replicasToDrain === undefined ? [] : byPool('replicas');
    case 'tidemark_cluster_replicas_to_drain':
      return [[[], reading.replicasToDrain]];
    case 'tidemark_cluster_broker_drained':
      return reading.drained.map((id) => [[String(id)], 1]);
    default:
      return [];
  }
}
