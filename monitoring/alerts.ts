import { stringify } from 'yaml';
import { REFUSING_ACCOUNTS } from '../admin-api/contract/survey.ts';
import { ENDANGERED_SHARE } from '../admin-api/endangered-share.ts';
import { firstStepsOf, RUNBOOK } from './runbook.ts';

export interface Alert {
  readonly name: string;
  readonly expr: string;
  /** How long the expression must hold. Longer than one broker's restart, wherever a restart makes it true. */
  readonly lasting?: string;
  readonly severity: 'critical' | 'warning';
  readonly summary: string;
  readonly description: string;
}

/**
 * The external label that tells Kubernetes clusters apart, where one store has several. Every `by` and `on` begins with it,
 * and there the chart replaces it by `monitoring.externalLabel`. A scrape configuration of 0.1.0 has the Cluster's name in it.
 */
const KUBERNETES = 'cluster';
const CLUSTER = `${KUBERNETES}, namespace, tidemark_cluster`;
const UP = 'up{job="tidemark-broker"}';
const UNPLANNED_SHRINKS = 'tidemark_isr_shrinks_total{reason!~"shutdown|reassigned|slow"}';
const UNCLEAN_ELECTIONS = 'tidemark_leader_elections_total{kind="unclean"}';
const RECORDED_UNCLEAN = 'tidemark_recorded_unclean_elections';
const MEMORY_REFUSALS = `tidemark_limit_hits_total{limit=~"memory.max.bytes:(${REFUSING_ACCOUNTS.join('|')})"}`;
const STARTED = 'process_start_time_seconds{job="tidemark-broker"}';

const FOLLOWER = `${CLUSTER}, follower`;
const asFollower = (series: string): string => `label_replace(${series}, "follower", "$1", "broker", "(.*)")`;
const asBroker = (series: string): string => `label_replace(${series}, "broker", "$1", "follower", "(.*)")`;

const EXPECTED = 'tidemark_broker_expected';
const PROBATION = 'tidemark_broker_on_probation';
/** It explains what follows from it, so those alerts give way to its own. A broker that has died since is simply down. */
const ON_PROBATION = `(
  max by (${FOLLOWER}, reason) (${PROBATION}) == 1
  and on (${FOLLOWER}) ${asFollower(`max_over_time(${UP}[3m]) == 1`)}
)`;
const OUT_OF_SYNC = `sum by (${FOLLOWER}) (tidemark_out_of_sync_replicas) > 0
unless on (${FOLLOWER}) ${ON_PROBATION}`;

const clusterName = '{{ or $labels.tidemark_cluster $labels.cluster }}';
const cluster = `{{ $labels.namespace }}/${clusterName}`;
const broker = `Broker {{ $labels.broker }} of ${cluster}`;
const follower = `Broker {{ $labels.follower }} of ${cluster}`;

/** In how many scrapes a counter rose. One fault moves it once, however many partitions it strikes. */
const risesOf = (counter: string): string => `changes(${counter}[15m]) - resets(${counter}[15m])`;

/** A broker that has just started may count before it was ever scraped at zero. */
const roseWithin = (counter: string, minutes: number): string => `increase(${counter}[${minutes}m]) > 0
  or (${counter} > 0 and on (${CLUSTER}, broker) time() - ${STARTED} < ${60 * minutes})`;

const PARTITION_ALERTS: readonly Alert[] = [
  {
    name: 'TidemarkOfflinePartitions',
    expr: `sum by (${CLUSTER}) (tidemark_offline_partitions) > 0`,
    lasting: '1m',
    severity: 'critical',
    summary: 'Partitions have no leader.',
    description: `{{ $value }} partitions of ${cluster} can be neither read nor written.`,
  },
  {
    name: 'TidemarkUnderMinIsrPartitions',
    expr: `sum by (${CLUSTER}) (tidemark_under_min_isr_partitions) > 0`,
    lasting: '2m',
    severity: 'critical',
    summary: 'Partitions have too few in-sync replicas to take writes.',
    description: `{{ $value }} partitions of ${cluster} refuse writes with acks=all.`,
  },
  {
    name: 'TidemarkUnderReplicatedPartitions',
    // By follower, since a roll of many brokers leaves some partition under-replicated all along.
    expr: OUT_OF_SYNC,
    lasting: '10m',
    severity: 'warning',
    summary: "A broker's replicas are out of sync.",
    description: `${follower} is missing from the ISR of {{ $value }} partitions.`,
  },
  {
    name: 'TidemarkIsrFlapping',
    expr: `sum by (${FOLLOWER}, reason) (${risesOf(UNPLANNED_SHRINKS)}) >= 3
and on (${FOLLOWER})
sum by (${FOLLOWER}) (${risesOf('tidemark_isr_expands_total')}) >= 3
unless on (${FOLLOWER}) max_over_time(${PROBATION}[15m]) == 1`,
    severity: 'warning',
    summary: 'A broker keeps leaving and rejoining ISRs.',
    description: `${follower} left ISRs {{ $value }} times in 15 minutes, with the reason {{ $labels.reason }}.`,
  },
  {
    name: 'TidemarkReplicaLag',
    expr: `max by (${FOLLOWER}) (tidemark_follower_max_lag_seconds) > 10
unless on (${FOLLOWER}) ${ON_PROBATION}`,
    lasting: '10m',
    severity: 'warning',
    summary: 'A follower stays behind its leaders.',
    description: `${follower} is {{ $value | humanizeDuration }} behind.`,
  },
  {
    name: 'TidemarkUncleanElection',
    // A controller that stops before its next scrape leaves only the count in the metadata.
    expr: `count by (${CLUSTER}) (
  ${roseWithin(UNCLEAN_ELECTIONS, 15)}
)
or max by (${CLUSTER}) (${RECORDED_UNCLEAN}) > (
  max by (${CLUSTER}) (max_over_time(${RECORDED_UNCLEAN}[1d] offset 15m))
  or min by (${CLUSTER}) (min_over_time(${RECORDED_UNCLEAN}[15m]))
)`,
    severity: 'critical',
    summary: 'Acknowledged writes may have been lost.',
    description: `In ${cluster}, a replica that was not in sync became a leader.`,
  },
  {
    name: 'TidemarkRecordsLost',
    // Read from the volume, so it fires however long before the first scrape the loss was.
    expr: `max by (${CLUSTER}, topic, partition) (tidemark_lost_offsets) > 0`,
    severity: 'critical',
    summary: 'Records were damaged, and no replica had a sound copy.',
    description: `{{ $labels.topic }}/{{ $labels.partition }} of ${cluster} has lost the records at {{ $value }} offsets.`,
  },
  {
    name: 'TidemarkLeaderSkew',
    // A restart, a lost replica and a reassignment each explain a skew, and it ends with them.
    // A probation does not, since a broker on probation is not the preferred one.
    expr: `sum by (${CLUSTER}) (tidemark_non_preferred_leader_partitions)
  / sum by (${CLUSTER}) (tidemark_leader_partitions) > 0.1
unless on (${CLUSTER}) (${OUT_OF_SYNC})
unless sum by (${CLUSTER}) (tidemark_reassigning_partitions) > 0
unless time() - max by (${CLUSTER}) (${STARTED}) < 600`,
    lasting: '15m',
    severity: 'warning',
    summary: 'Leaderships have not returned to their preferred brokers.',
    description: `{{ $value | humanizePercentage }} of the partitions of ${cluster} are led by another broker than the preferred one.`,
  },
  {
    name: 'TidemarkReplicasShareNode',
    expr: `max by (${CLUSTER}) (tidemark_partitions_sharing_node) > 0`,
    lasting: '30m',
    severity: 'warning',
    summary: 'One node holds several replicas of a partition.',
    description: `{{ $value }} partitions of ${cluster} have two or more replicas on one node.`,
  },
];

const BROKER_ALERTS: readonly Alert[] = [
  {
    name: 'TidemarkNoController',
    // A broker that cannot be scraped counts as 0, so that this also fires when all are down.
    expr: `sum by (${CLUSTER}) (tidemark_active_controller or 0 * ${UP}) == 0`,
    lasting: '2m',
    severity: 'critical',
    summary: 'A cluster has no controller.',
    description: `No broker of ${cluster} is the controller, so no leader can change.`,
  },
  {
    name: 'TidemarkLeaseNotRenewed',
    expr: `min by (${CLUSTER}) (tidemark_lease_age_seconds) > 30`,
    lasting: '2m',
    severity: 'critical',
    summary: 'The controller cannot reach the Kubernetes API server.',
    description: `The Lease of ${cluster} was last renewed {{ $value | humanizeDuration }} ago, so no leader can change.`,
  },
  {
    name: 'TidemarkBrokerDown',
    // A Pod that is not scheduled has no target, and once its replicas are rebuilt no partition misses it.
    // A drained broker may stop, but only a controller can say which that is.
    expr: `max by (${CLUSTER}, broker) (${UP}) == 0
unless on (${CLUSTER}, broker) (
  (${UP} unless on (${CLUSTER}, broker) ${asBroker(EXPECTED)}) and on (${CLUSTER}) ${EXPECTED}
)
or max by (${CLUSTER}, broker) (${asBroker('tidemark_broker_overdue == 1')} unless on (${CLUSTER}, broker) ${UP})`,
    lasting: '10m',
    severity: 'warning',
    summary: 'A broker cannot be scraped.',
    description: `${broker} does not answer on its admin port.`,
  },
  {
    name: 'TidemarkCannotRebuild',
    expr: `max by (${FOLLOWER}) (tidemark_broker_overdue) == 1
and max by (${FOLLOWER}) (tidemark_healing_blocked) == 1
unless max by (${FOLLOWER}) (tidemark_healing_replicas) > 0`,
    lasting: '15m',
    severity: 'warning',
    summary: 'The replicas of a broker that stays down cannot be rebuilt elsewhere.',
    description: `${follower} has stayed down, and the cluster cannot replace its replicas by itself.`,
  },
  {
    name: 'TidemarkBrokerOnProbation',
    // Counts minutes rather than having to last, or a broker that keeps relapsing would never be told of.
    // A full disk has its own alert.
    expr: `${ON_PROBATION}
and on (${FOLLOWER}) sum_over_time(max by (${FOLLOWER}) (${PROBATION})[1h:1m]) > 5
unless on (${FOLLOWER}) ${asFollower('max_over_time(tidemark_disk_full[10m]) == 1')}`,
    severity: 'warning',
    summary: 'A broker is kept from leading and from ISRs, since it would hold clients back.',
    description: `${follower} is on probation, with the reason {{ $labels.reason }}. It returns by itself once it has been healthy for its hold. "tidemark doctor" gives the evidence and the hold.`,
  },
  {
    name: 'TidemarkDiskFilling',
    expr: `max by (${CLUSTER}, broker) (
  (tidemark_disk_free_bytes / tidemark_disk_size_bytes < 0.1)
  or (tidemark_disk_free_bytes / tidemark_disk_size_bytes < 0.4 and predict_linear(tidemark_disk_free_bytes[1h], 4 * 3600) < 0)
)
unless on (${CLUSTER}, broker) tidemark_disk_full == 1`,
    lasting: '15m',
    severity: 'warning',
    summary: 'A volume is nearly full, or will be full within four hours.',
    description: `${broker} has {{ $value | humanizePercentage }} of its volume free.`,
  },
  {
    name: 'TidemarkDiskFull',
    expr: `max by (${CLUSTER}, broker) (tidemark_disk_full) == 1`,
    lasting: '1m',
    severity: 'critical',
    summary: 'A volume is full.',
    description: `${broker} stores nothing until it has space, and refuses writes to what it could not hand over.`,
  },
  {
    name: 'TidemarkDamageUnrepaired',
    expr: `max by (${CLUSTER}, broker) (tidemark_damaged_ranges) > 0`,
    lasting: '10m',
    severity: 'warning',
    summary: 'Damaged records wait for a sound copy.',
    description: `${broker} has {{ $value }} damaged ranges that it could not yet repair.`,
  },
  {
    name: 'TidemarkDamageRepaired',
    expr: `count by (${CLUSTER}, broker) (
  ${roseWithin('tidemark_repaired_ranges_total', 15)}
)`,
    severity: 'warning',
    summary: 'A volume has damaged data, which was repaired.',
    description: `${broker} has replaced damaged records by another replica's. Its disk may be failing.`,
  },
  {
    name: 'TidemarkCertificateExpiring',
    expr: `min by (${CLUSTER}, broker, listener) (tidemark_certificate_expiry_timestamp_seconds) - time() < 7 * 86400`,
    lasting: '15m',
    severity: 'warning',
    summary: 'A certificate expires within a week.',
    description: `${broker} has a certificate for {{ $labels.listener }} with {{ $value | humanizeDuration }} left.`,
  },
  {
    name: 'TidemarkClockSkew',
    expr: `max by (${CLUSTER}, broker) (abs(tidemark_clock_skew_seconds)) > 10`,
    lasting: '5m',
    severity: 'warning',
    summary: "A broker's clock is wrong.",
    description: `${broker} has a clock that is {{ $value | humanizeDuration }} off the cluster's time.`,
  },
];

/** For a rule with a longer `lasting`, which one burst therefore never meets. */
const lately = (counter: string): string => `increase(${counter}[5m])`;

/** A broker that is merely busy, or whose budgets are full of what can give way, fires none of these. */
const LOAD_ALERTS: readonly Alert[] = [
  {
    name: 'TidemarkBrokerStalling',
    expr: `round(
  sum by (${CLUSTER}, broker) (${lately('tidemark_turn_duration_seconds_count')})
  - sum by (${CLUSTER}, broker) (${lately('tidemark_turn_duration_seconds_bucket{le="0.5"}')})
) >= 3
unless on (${CLUSTER}, broker) ${asBroker(ON_PROBATION)}`,
    lasting: '10m',
    severity: 'warning',
    summary: 'A broker keeps stalling.',
    description: `${broker} has served nobody for over half a second {{ $value }} times in 5 minutes.`,
  },
  {
    name: 'TidemarkMemoryShort',
    expr: `sum by (${CLUSTER}, broker, limit) (${lately(MEMORY_REFUSALS)}) > 0`,
    lasting: '10m',
    severity: 'warning',
    summary: 'A broker refuses clients for want of memory.',
    description: `${broker} keeps refusing clients at {{ $labels.limit }}.`,
  },
  {
    name: 'TidemarkDescriptorsShort',
    expr: `sum by (${CLUSTER}, broker) (${lately('tidemark_limit_hits_total{limit="ulimit -n"}')}) > 0`,
    lasting: '10m',
    severity: 'warning',
    summary: 'A broker closes new connections for want of file descriptors.',
    description: `${broker} has as many connections as its ulimit -n allows.`,
  },
  {
    name: 'TidemarkMetadataChurn',
    expr: `sum by (${CLUSTER}) (${lately('tidemark_client_commit_throttles_total')}) > 0`,
    lasting: '30m',
    severity: 'warning',
    summary: 'A client keeps changing the metadata as fast as it may.',
    description: `The controller of ${cluster} keeps throttling a client's changes of topics, settings or ACLs.`,
  },
  {
    name: 'TidemarkApiServerRefuses',
    expr: `sum by (${CLUSTER}, reason) (${lately('tidemark_store_failures_total{reason!~"throttled|unanswered"}')}) > 0`,
    lasting: '6m',
    severity: 'critical',
    summary: "The Kubernetes API server refuses the brokers' calls.",
    description: `Calls of ${cluster} keep failing as {{ $labels.reason }}, so leaders may not be able to change.`,
  },
  {
    name: 'TidemarkApiServerThrottles',
    expr: `sum by (${CLUSTER}) (${lately('tidemark_store_failures_total{reason="throttled"}')}) >= 10`,
    lasting: '15m',
    severity: 'warning',
    summary: "The Kubernetes API server throttles the brokers' calls.",
    description: `Calls of ${cluster} keep getting 429, so a failover would be slow.`,
  },
];

const GROUP = `${CLUSTER}, group`;
/** Without the broker, so that a change of coordinator restarts no clock. */
const ofTopic = (series: string): string => `max by (${GROUP}, topic) (${series})`;
const LAG_SECONDS = 'tidemark_consumer_group_topic_lag_seconds';
const IS_ACTIVE = `${ofTopic('tidemark_consumer_group_active')} == 1`;
const group = `Group {{ $labels.group }} of ${cluster}`;

/** Lag alone fires none of these, and neither does a group that nobody runs. */
const CONSUMER_ALERTS: readonly Alert[] = [
  {
    name: 'TidemarkConsumerGroupStalled',
    expr: `${ofTopic('tidemark_consumer_group_stalled_partitions')} > 0`,
    lasting: '10m',
    severity: 'warning',
    summary: 'A consumer group does not get past a record.',
    description: `${group} is stalled on {{ $value }} partitions of {{ $labels.topic }}. "tidemark doctor" names the record and the member.`,
  },
  {
    name: 'TidemarkConsumerGroupRebalancing',
    expr: `max by (${GROUP}) (tidemark_consumer_group_rebalancing_seconds) > 0`,
    lasting: '20m',
    severity: 'warning',
    summary: 'A consumer group rebalances without end.',
    description: `${group} has been rebalancing for {{ $value | humanizeDuration }}.`,
  },
  {
    name: 'TidemarkConsumerGroupNearRetention',
    // A group that reads a topic from its start begins at the edge, and moves away from it.
    expr: `${ofTopic('tidemark_consumer_group_retention_used_ratio')} >= ${ENDANGERED_SHARE}
and ${IS_ACTIVE}
unless ${ofTopic(LAG_SECONDS)} < ${ofTopic(`${LAG_SECONDS} offset 10m`)}`,
    lasting: '15m',
    severity: 'warning',
    summary: 'A consumer group is about to lose unread records to retention.',
    description: `${group} has unread records in {{ $labels.topic }} that have used up {{ $value | humanizePercentage }} of their retention.`,
  },
  {
    name: 'TidemarkConsumerGroupLostRecords',
    // A consumer soon resets an offset that is out of range, which ends the evidence.
    expr: `${ofTopic('max_over_time(tidemark_consumer_group_expired_records[15m])')} > 0
and ${IS_ACTIVE}`,
    severity: 'critical',
    summary: 'Records were deleted before a consumer group had read them.',
    description: `${group} has missed {{ $value }} records of {{ $labels.topic }}.`,
  },
];

const OPERATOR_UP = 'up{job="tidemark-operator"}';

const OPERATOR_ALERTS: readonly Alert[] = [
  {
    name: 'TidemarkReconcileStuck',
    expr: `max by (${KUBERNETES}, kind, resource_namespace, resource) (tidemark_operator_unsettled_seconds) > 900`,
    severity: 'warning',
    summary: 'The operator cannot bring a resource to its spec.',
    description:
      '{{ $labels.kind }} {{ $labels.resource_namespace }}/{{ $labels.resource }} has made no progress for {{ $value | humanizeDuration }}.',
  },
  {
    name: 'TidemarkClusterUnreachable',
    expr: `max by (${KUBERNETES}, resource_namespace, tidemark_cluster) (tidemark_cluster_reachable) == 0`,
    lasting: '10m',
    severity: 'critical',
    summary: 'The operator reaches no broker of a cluster.',
    description: `No broker of {{ $labels.resource_namespace }}/${clusterName} answers the operator.`,
  },
  {
    name: 'TidemarkOperatorCacheStale',
    expr: `max by (${KUBERNETES}, namespace) (tidemark_operator_cache_stale_seconds) > 0`,
    lasting: '5m',
    severity: 'warning',
    summary: 'The operator cannot watch its resources.',
    description: 'A replica of the operator in {{ $labels.namespace }} has a stale cache, and changes nothing by it.',
  },
  {
    name: 'TidemarkOperatorDown',
    // With no Pod there is no target. One that was there names its place. Brokers outside Kubernetes need no operator.
    expr: `sum by (${KUBERNETES}, namespace) (tidemark_operator_leader or 0 * ${OPERATOR_UP}) == 0
or (0 * max by (${KUBERNETES}, namespace) (max_over_time(${OPERATOR_UP}[1d])) unless on (${KUBERNETES}) ${OPERATOR_UP})
or on () (absent(sum(${OPERATOR_UP})) unless on () up{job="tidemark-broker", pod=""})`,
    lasting: '10m',
    severity: 'warning',
    summary: 'No operator is at work.',
    description:
      'No replica of the operator{{ with $labels.namespace }} in {{ . }}{{ end }} leads, so changes to resources wait.',
  },
];

const GROUPS = {
  partitions: PARTITION_ALERTS,
  brokers: BROKER_ALERTS,
  load: LOAD_ALERTS,
  consumers: CONSUMER_ALERTS,
  operator: OPERATOR_ALERTS,
};

export const ALERTS: readonly Alert[] = Object.values(GROUPS).flat();

export function runbookUrl({ name }: Alert): string {
  return `${RUNBOOK}#${name.toLowerCase()}`;
}

/** A Prometheus rule file, which is also the `spec` of a PrometheusRule. */
export function ruleFile(): string {
  const groups = Object.entries(GROUPS).map(([name, alerts]) => ({
    name: `tidemark-${name}`,
    rules: alerts.map((alert) => ({
      alert: alert.name,
      expr: alert.expr,
      for: alert.lasting,
      labels: { severity: alert.severity },
      annotations: {
        summary: alert.summary,
        description: `${alert.description}\n\n${firstStepsOf(alert.name)}`,
        runbook_url: runbookUrl(alert),
      },
    })),
  }));
  return `# Generated from monitoring/alerts.ts.\n${stringify({ groups }, { lineWidth: 0 })}`;
}
