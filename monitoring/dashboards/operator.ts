import { dashboard, OPERATORS_VARIABLE, someOf } from './frame.ts';
import { BAD_IF_ANY, EXACTLY_ONE, graph, stat, table, WARN_IF_ANY } from './panels.ts';
import { ofOperator, perMinute, perSecond, quantile, sum } from './queries.ts';

const CLUSTER = 'cluster, resource_namespace, tidemark_cluster';
const NAME = '{{resource_namespace}}/{{tidemark_cluster}} {{cluster}}';
const IN_NAMESPACES = 'resource_namespace=~"$namespace"';
const UNSETTLED = `max by (cluster, kind, resource_namespace, resource) (${ofOperator('tidemark_operator_unsettled_seconds', IN_NAMESPACES)})`;

const chosen = (name: string): string =>
  ofOperator(`tidemark_cluster_${name}`, IN_NAMESPACES, 'tidemark_cluster=~"$cluster"');
const byCluster = (name: string): string => `max by (${CLUSTER}) (${chosen(name)})`;

const RECONCILES = [
  [
    stat({
      title: 'Leading replicas',
      description: 'One replica of the operator works, and the others stand by.',
      unit: 'short',
      levels: EXACTLY_ONE,
      query: `min(${sum(ofOperator('tidemark_operator_leader'), 'cluster')})`,
    }),
    stat({
      title: 'Unreachable clusters',
      description: 'Clusters of which no broker answers the operator.',
      unit: 'short',
      levels: BAD_IF_ANY,
      query: sum(`1 - ${byCluster('reachable')}`),
    }),
    stat({
      title: 'Unsettled resources',
      description: 'Resources whose reconcile fails, or whose change makes no progress.',
      unit: 'short',
      levels: WARN_IF_ANY,
      query: `count(${UNSETTLED}) or vector(0)`,
    }),
  ],
  [
    graph({
      title: 'Reconciles',
      description: 'By kind of resource.',
      unit: 'cps',
      queries: { '{{kind}}': perSecond(ofOperator('tidemark_operator_reconciles_total'), 'kind') },
    }),
    graph({
      title: 'Errors',
      description: "Reconciles that failed and will be tried again. The resource's conditions name the cause.",
      unit: 'cps',
      queries: { '{{kind}}': perSecond(ofOperator('tidemark_operator_reconcile_errors_total'), 'kind') },
    }),
    graph({
      title: 'Duration, p99',
      description: 'The time that one reconcile takes.',
      unit: 's',
      queries: {
        '{{kind}}': quantile(0.99, ofOperator('tidemark_operator_reconcile_duration_seconds_bucket'), 'kind'),
      },
    }),
  ],
  [
    graph({
      title: 'Queue',
      description: 'Resources that wait for a reconcile.',
      unit: 'short',
      queries: { '{{kind}}': sum(ofOperator('tidemark_operator_queue_depth'), 'kind') },
    }),
    table({
      title: 'Time without progress',
      description: 'For each unsettled resource. kubectl describe shows why.',
      unit: 's',
      levels: ['orange', [900, 'red']],
      column: 'unsettled for',
      query: UNSETTLED,
    }),
  ],
];

const CACHES = [
  [
    graph({
      title: 'Stale for',
      description: 'While its copy of a kind of object is stale, a replica of the operator changes nothing.',
      unit: 's',
      queries: { '{{kind}}': `max by (kind) (${ofOperator('tidemark_operator_cache_stale_seconds')})` },
    }),
    graph({
      title: 'Full lists a minute',
      description: 'By their reason. A steady rate of failed ones means that something cuts watches short.',
      unit: 'short',
      queries: { '{{reason}}': perMinute(ofOperator('tidemark_operator_cache_lists_total'), 'reason') },
    }),
    graph({
      title: 'Cached objects',
      description: 'What each replica of the operator holds in memory.',
      unit: 'short',
      queries: { '{{kind}}': `max by (kind) (${ofOperator('tidemark_operator_cache_objects')})` },
    }),
  ],
];

const CLUSTERS = [
  [
    graph({
      title: 'Reachable',
      description: "1 while a broker answers the operator. At 0, the cluster's other lines end.",
      unit: 'short',
      queries: { [NAME]: byCluster('reachable') },
    }),
    graph({
      title: 'Under-replicated partitions',
      description: 'Partitions with a replica that is out of sync.',
      unit: 'short',
      levels: WARN_IF_ANY,
      queries: { [NAME]: byCluster('under_replicated_partitions') },
    }),
    graph({
      title: 'Offline partitions',
      description: 'Partitions without a leader.',
      unit: 'short',
      levels: BAD_IF_ANY,
      queries: { [NAME]: byCluster('offline_partitions') },
    }),
  ],
  [
    graph({
      title: 'ISR churn',
      description: 'Replicas that left and joined ISRs. The replication dashboard says which, and why.',
      unit: 'cpm',
      queries: {
        [`${NAME} shrinks`]: perMinute(chosen('isr_shrinks_total'), CLUSTER),
        [`${NAME} expands`]: perMinute(chosen('isr_expands_total'), CLUSTER),
      },
    }),
    graph({
      title: 'Worst replica lag, by time',
      description: 'The longest time since a replica was caught up.',
      unit: 's',
      levels: ['green', [10, 'orange'], [30, 'red']],
      queries: { [NAME]: byCluster('max_replica_lag_seconds') },
    }),
    graph({
      title: 'Worst replica lag, by records',
      description: 'The most records that one replica lacks.',
      unit: 'short',
      queries: { [NAME]: byCluster('max_replica_lag_records') },
    }),
  ],
];

const POOL = `${NAME} {{pool}}`;
const byPool = (name: string): string => `max by (${CLUSTER}, pool) (${chosen(`pool_${name}`)})`;

const POOLS = [
  [
    graph({
      title: 'Brokers by pool',
      description: 'Those that have a Pod, and those that are ready.',
      unit: 'short',
      queries: { [`${POOL} Pods`]: byPool('brokers'), [`${POOL} ready`]: byPool('ready_brokers') },
    }),
    graph({
      title: 'Replicas by pool',
      description: 'In a move to another pool, one line falls as the other rises.',
      unit: 'short',
      queries: { [POOL]: byPool('replicas') },
    }),
    graph({
      title: 'Draining',
      description:
        'Replicas that are still on brokers which are being drained or removed, and brokers that are drained.',
      unit: 'short',
      queries: {
        [`${NAME} replicas left`]: byCluster('replicas_to_drain'),
        [`${NAME} broker {{broker}}`]: `max by (${CLUSTER}, broker) (${chosen('broker_drained')})`,
      },
    }),
  ],
];

export const OPERATOR = dashboard({
  uid: 'tidemark-operator',
  title: 'Operator',
  description: "The operator's work, and every cluster as the operator sees it.",
  variables: [
    OPERATORS_VARIABLE,
    someOf('namespace', ofOperator('tidemark_cluster_reachable'), 'resource_namespace'),
    someOf('cluster', ofOperator('tidemark_cluster_reachable', IN_NAMESPACES), 'tidemark_cluster'),
  ],
  sections: { Reconciles: RECONCILES, Clusters: CLUSTERS, Pools: POOLS, Caches: CACHES },
});
