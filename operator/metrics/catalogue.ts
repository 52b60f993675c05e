export interface OperatorMetric {
  readonly type: 'gauge' | 'counter' | 'histogram';
  readonly labels: readonly string[];
  readonly help: string;
}

// Prometheus gives `namespace` to the Pod that it scrapes, which is the operator's.
const CLUSTER_LABELS = ['resource_namespace', 'cluster'];

export const OPERATOR_METRICS = {
  tidemark_operator_reconciles_total: {
    type: 'counter',
    labels: ['kind'],
    help: 'Reconciliations, whatever their outcome.',
  },
  tidemark_operator_reconcile_errors_total: {
    type: 'counter',
    labels: ['kind'],
    help: 'Reconciliations that ended in an error, and will be tried again.',
  },
  tidemark_operator_reconcile_duration_seconds: {
    type: 'histogram',
    labels: ['kind'],
    help: 'How long reconciliations take.',
  },
  tidemark_operator_queue_depth: {
    type: 'gauge',
    labels: ['kind'],
    help: 'Resources that wait for their turn to be reconciled.',
  },
  tidemark_operator_leader: {
    type: 'gauge',
    labels: [],
    help: '1 on the replica of the operator that works, and 0 on those that stand by.',
  },
  tidemark_operator_unsettled_seconds: {
    type: 'gauge',
    labels: ['kind', 'resource_namespace', 'resource'],
    help: 'For a resource that is failing or changing, the time since it last made progress.',
  },
  tidemark_operator_cache_stale_seconds: {
    type: 'gauge',
    labels: ['kind'],
    help: "For how long this replica's copy of a kind of object has not been kept current. Above 0, it changes nothing.",
  },
  tidemark_operator_cache_lists_total: {
    type: 'counter',
    labels: ['kind', 'reason'],
    help: 'Full lists: at the `start`, after a watch has `failed` or `expired`, when the API server has `rewound`, or to `refresh`.',
  },
  tidemark_operator_cache_objects: {
    type: 'gauge',
    labels: ['kind'],
    help: "Objects in this replica's copy.",
  },
  tidemark_cluster_reachable: {
    type: 'gauge',
    labels: CLUSTER_LABELS,
    help: '1 if a broker with current metadata answers the operator. At 0, the series that need an answer are absent.',
  },
  tidemark_cluster_under_replicated_partitions: {
    type: 'gauge',
    labels: CLUSTER_LABELS,
    help: 'Partitions with fewer in-sync replicas than their replication factor.',
  },
  tidemark_cluster_offline_partitions: {
    type: 'gauge',
    labels: CLUSTER_LABELS,
    help: 'Partitions without a leader.',
  },
  tidemark_cluster_isr_shrinks_total: {
    type: 'counter',
    labels: CLUSTER_LABELS,
    help: "Replicas that have left an ISR. A broker's restart does not reset it.",
  },
  tidemark_cluster_isr_expands_total: {
    type: 'counter',
    labels: CLUSTER_LABELS,
    help: "Replicas that have joined an ISR. A broker's restart does not reset it.",
  },
  tidemark_cluster_max_replica_lag_records: {
    type: 'gauge',
    labels: CLUSTER_LABELS,
    help: 'The most records by which any follower is behind its leader.',
  },
  tidemark_cluster_max_replica_lag_seconds: {
    type: 'gauge',
    labels: CLUSTER_LABELS,
    help: 'The longest that any follower has been behind its leader.',
  },
  tidemark_cluster_pool_brokers: {
    type: 'gauge',
    labels: [...CLUSTER_LABELS, 'pool'],
    help: "A pool's brokers that have a Pod. The top-level fields of a Cluster are the pool `default`.",
  },
  tidemark_cluster_pool_ready_brokers: {
    type: 'gauge',
    labels: [...CLUSTER_LABELS, 'pool'],
    help: "A pool's brokers that are ready.",
  },
  tidemark_cluster_pool_replicas: {
    type: 'gauge',
    labels: [...CLUSTER_LABELS, 'pool'],
    help: "Replicas on a pool's brokers.",
  },
  tidemark_cluster_replicas_to_drain: {
    type: 'gauge',
    labels: CLUSTER_LABELS,
    help: 'Replicas that are still on brokers which are being drained or removed.',
  },
  tidemark_cluster_broker_drained: {
    type: 'gauge',
    labels: [...CLUSTER_LABELS, 'broker'],
    help: '1 for each broker in `spec.drainedBrokers` that holds nothing.',
  },
} as const satisfies Record<string, OperatorMetric>;

export type OperatorMetricName = keyof typeof OPERATOR_METRICS;
