import { expect, test } from 'vitest';
import { ALERTS, type Alert, runbookUrl } from '../../../monitoring/alerts.ts';
import { firstStepsOf } from '../../../monitoring/runbook.ts';
import {
  BROKERS,
  between,
  from,
  inputSeries,
  MINUTES,
  probation,
  risingAt,
  risingFrom,
  rollingRestart,
  type Story,
  together,
} from './stories.ts';
import { promtool, promtoolOn, RULE_FILE } from './tools.ts';

interface Case {
  /** Each makes it fire in minute 40. */
  readonly fires: readonly Partial<Story>[];
  readonly labels: Record<string, string>;
  readonly description: string;
  /** Near misses, in which no alert at all ever fires. */
  readonly quiet: readonly Partial<Story>[];
}

const EVENTS = { namespace: 'shop', tidemark_cluster: 'events' };
const OUT_OF_SYNC = 'tidemark_out_of_sync_replicas{follower="2"}';
const LAG = 'tidemark_follower_max_lag_seconds{follower="2"}';
const EXPANDS = 'tidemark_isr_expands_total{follower="2"}';
const UNCLEAN = 'tidemark_leader_elections_total{kind="unclean"}';
const RECORDED = 'tidemark_recorded_unclean_elections';
const STALE = 'tidemark_operator_cache_stale_seconds{kind="Pod"}';
const UNSETTLED = 'tidemark_operator_unsettled_seconds{kind="Topic",resource_namespace="shop",resource="orders"}';
const REACHABLE = 'tidemark_cluster_reachable{resource_namespace="shop",tidemark_cluster="events"}';
const EXPIRY = 'tidemark_certificate_expiry_timestamp_seconds{listener="PEER"}';
const LOST = 'tidemark_lost_offsets{topic="orders",partition="3"}';
const OVERDUE = 'tidemark_broker_overdue{follower="2"}';
const BLOCKED = 'tidemark_healing_blocked{follower="2"}';
const HEALING = 'tidemark_healing_replicas{follower="2"}';
const THROTTLES = 'tidemark_client_commit_throttles_total';
const BILLING = { ...EVENTS, group: 'billing', topic: 'orders' };
const ofBilling = (name: string) => `tidemark_consumer_group_${name}{group="billing",topic="orders"}`;
const [STALLED, ACTIVE, USED, EXPIRED] = [
  'stalled_partitions',
  'active',
  'retention_used_ratio',
  'expired_records',
].map(ofBilling);
const BEHIND = ofBilling('topic_lag_seconds');
const REBALANCING = 'tidemark_consumer_group_rebalancing_seconds{group="billing"}';
const SKEW = { tidemark_non_preferred_leader_partitions: from(20, 90) };

const shrinks = (reason: string) => `tidemark_isr_shrinks_total{follower="2",reason="${reason}"}`;
const hits = (limit: string) => `tidemark_limit_hits_total{limit="${limit}"}`;
const storeFailures = (reason: string) => `tidemark_store_failures_total{reason="${reason}"}`;

/** Of a million turns a minute, these many take over half a second. */
const stalls = (counter: (minute: number) => number) => ({
  tidemark_turn_duration_seconds_count: (minute: number) => 1e6 * minute + counter(minute),
  'tidemark_turn_duration_seconds_bucket{le="0.5"}': (minute: number) => 1e6 * minute,
});

const CASES: Record<string, Case> = {
  TidemarkOfflinePartitions: {
    fires: [{ 0: { tidemark_offline_partitions: from(39, 3) } }],
    labels: EVENTS,
    description: '3 partitions of shop/events can be neither read nor written.',
    quiet: [{ 0: { tidemark_offline_partitions: between(39, 40, 3) } }],
  },
  TidemarkUnderMinIsrPartitions: {
    fires: [
      { 0: { tidemark_under_min_isr_partitions: from(38, 3) }, 1: { tidemark_under_min_isr_partitions: from(39, 2) } },
    ],
    labels: EVENTS,
    description: '5 partitions of shop/events refuse writes with acks=all.',
    quiet: [{ 0: { tidemark_under_min_isr_partitions: between(38, 40, 3) } }],
  },
  TidemarkUnderReplicatedPartitions: {
    fires: [{ 0: { [OUT_OF_SYNC]: from(30, 4) }, 1: { [OUT_OF_SYNC]: from(30, 3) } }],
    labels: { ...EVENTS, follower: '2' },
    description: 'Broker 2 of shop/events is missing from the ISR of 7 partitions.',
    quiet: [{ 0: { [OUT_OF_SYNC]: between(30, 40, 4) } }],
  },
  TidemarkIsrFlapping: {
    fires: [{ 0: { [shrinks('lagging')]: risingAt([28, 33, 38]), [EXPANDS]: risingAt([29, 34, 39]) } }],
    labels: { ...EVENTS, follower: '2', reason: 'lagging' },
    description: 'Broker 2 of shop/events left ISRs 3 times in 15 minutes, with the reason lagging.',
    quiet: [
      { 0: { [shrinks('shutdown')]: risingAt([28, 33, 38]), [EXPANDS]: risingAt([29, 34, 39]) } },
      { 0: { [shrinks('lagging')]: risingAt([28, 29, 30]), [EXPANDS]: risingAt([35]) } },
      { 0: { [shrinks('fenced')]: risingAt([28], 5000), [EXPANDS]: risingAt([29, 30, 31]) } },
      // Twice, and then the controller's counters start anew.
      {
        0: {
          [shrinks('silent')]: (minute) => (minute < 38 ? risingAt([28, 33])(minute) : 0),
          [EXPANDS]: risingAt([29, 34, 35]),
        },
      },
    ],
  },
  TidemarkReplicaLag: {
    fires: [{ 0: { [LAG]: from(30, 20) }, 1: { [LAG]: from(30, 1) } }],
    labels: { ...EVENTS, follower: '2' },
    description: 'Broker 2 of shop/events is 20s behind.',
    quiet: [{ 0: { [LAG]: from(0, 6) }, 1: { [LAG]: from(0, 6) } }, { 0: { [LAG]: between(30, 40, 500) } }],
  },
  TidemarkUncleanElection: {
    fires: [
      { 0: { [UNCLEAN]: from(39, 1) } },
      { 0: { [UNCLEAN]: () => 1, up: between(0, 39, 0, 1), process_start_time_seconds: () => 39 * 60 } },
      // The controller elects, and stops before its next scrape. Another takes over at once, or much later.
      { 0: { [RECORDED]: from(39, undefined, 2) }, 1: { [RECORDED]: (minute) => (minute < 39 ? undefined : 3) } },
      { 0: { [RECORDED]: from(10, undefined, 2) }, 1: { [RECORDED]: (minute) => (minute < 39 ? undefined : 3) } },
    ],
    labels: EVENTS,
    description: 'In shop/events, a replica that was not in sync became a leader.',
    quiet: [
      { 0: { [UNCLEAN]: () => 4, 'tidemark_leader_elections_total{kind="elr"}': from(39, 1) } },
      { 0: { [RECORDED]: from(39, undefined, 2) }, 1: { [RECORDED]: (minute) => (minute < 39 ? undefined : 2) } },
    ],
  },
  TidemarkRecordsLost: {
    fires: [
      { 0: { [LOST]: (minute) => (minute < 40 ? undefined : 16) } },
      // Lost before the first scrape, and reported by each replica.
      { 0: { [LOST]: () => 16 }, 1: { [LOST]: () => 16 }, 2: { [LOST]: () => 16, up: from(39, 0, 1) } },
    ],
    labels: { ...EVENTS, topic: 'orders', partition: '3' },
    description: 'orders/3 of shop/events has lost the records at 16 offsets.',
    quiet: [{ 0: { 'tidemark_set_aside_files{kind="damaged"}': from(20, 3) } }],
  },
  TidemarkLeaderSkew: {
    fires: [
      { 1: SKEW },
      together(probation('slow_disk', from(0, 1)), { 1: SKEW, 2: { tidemark_leader_partitions: () => 100 } }),
    ],
    labels: EVENTS,
    description: '15% of the partitions of shop/events are led by another broker than the preferred one.',
    quiet: [
      { 1: { tidemark_non_preferred_leader_partitions: from(0, 60) } },
      // As with a demoted broker or leader zones, whose leaders are the preferred ones.
      { 1: { tidemark_leader_partitions: () => 500 }, 2: { tidemark_leader_partitions: () => 0 } },
      { 1: SKEW, 2: { tidemark_reassigning_partitions: from(20, 1) } },
      { 1: SKEW, 0: { [OUT_OF_SYNC]: (minute) => Number(minute % 10 < 5) } },
      { 1: SKEW, 2: { process_start_time_seconds: (minute) => 60 * (minute - (minute % 20)) } },
    ],
  },
  TidemarkReplicasShareNode: {
    fires: [
      { 0: { tidemark_partitions_sharing_node: from(10, 12) } },
      // The controller changes meanwhile.
      {
        0: { tidemark_partitions_sharing_node: between(10, 26, 12) },
        1: { tidemark_partitions_sharing_node: from(25, 12) },
      },
    ],
    labels: EVENTS,
    description: '12 partitions of shop/events have two or more replicas on one node.',
    quiet: [{ 0: { tidemark_partitions_sharing_node: between(10, 40, 12) } }],
  },
  TidemarkNoController: {
    fires: [
      { 0: { tidemark_active_controller: from(38, 0, 1) } },
      Object.fromEntries(BROKERS.map((id) => [id, { up: from(38, 0, 1) }])),
    ],
    labels: EVENTS,
    description: 'No broker of shop/events is the controller, so no leader can change.',
    quiet: [{ 0: { tidemark_active_controller: from(38, 0, 1) }, 1: { tidemark_active_controller: from(40, 1) } }],
  },
  TidemarkLeaseNotRenewed: {
    fires: [{ 0: { tidemark_lease_age_seconds: (minute) => Math.max(1, 60 * (minute - 37)) } }],
    labels: EVENTS,
    description: 'The Lease of shop/events was last renewed 3m 0s ago, so no leader can change.',
    quiet: [{ 0: { tidemark_lease_age_seconds: between(38, 40, 70, 1) } }],
  },
  TidemarkBrokerDown: {
    fires: [
      { 2: { up: from(30, 0, 1) } },
      { 2: { up: from(30, 0, 1) }, 0: { 'tidemark_broker_expected{follower="2"}': () => 1 } },
      // Its Pod has no address, and so no target.
      { 2: { up: from(5, undefined, 1) }, 0: { [OVERDUE]: from(30, 1) } },
    ],
    labels: { ...EVENTS, broker: '2' },
    description: 'Broker 2 of shop/events does not answer on its admin port.',
    quiet: [
      { 2: { up: between(30, 40, 0, 1) } },
      // It is drained.
      { 2: { up: from(30, 0, 1) }, 0: { 'tidemark_broker_expected{follower="0"}': () => 1 } },
    ],
  },
  TidemarkCannotRebuild: {
    fires: [{ 0: { [OVERDUE]: from(25, 1), [BLOCKED]: from(0, 1), [HEALING]: () => 0 } }],
    labels: { ...EVENTS, follower: '2' },
    description: 'Broker 2 of shop/events has stayed down, and the cluster cannot replace its replicas by itself.',
    quiet: [
      { 0: { [OVERDUE]: () => 0, [BLOCKED]: from(0, 1) } },
      { 0: { [OVERDUE]: from(20, 1), [BLOCKED]: () => 0 } },
      { 0: { [OVERDUE]: from(20, 1), [BLOCKED]: from(20, 1), [HEALING]: from(20, 8) } },
      // The operator gives it a new volume.
      { 0: { [OVERDUE]: between(20, 30, 1), [BLOCKED]: between(20, 30, 1) } },
    ],
  },
  TidemarkBrokerOnProbation: {
    fires: [
      probation('slow_disk', from(35, 1)),
      // It keeps relapsing, and no one probation is long.
      probation('slow_disk', (minute) => Number(minute % 8 < 1)),
      // The reason has just changed.
      together(probation('flapping', between(20, 40, 1)), probation('slow_disk', from(40, 1))),
    ],
    labels: { ...EVENTS, follower: '2', reason: 'slow_disk' },
    description:
      'Broker 2 of shop/events is on probation, with the reason slow_disk. It returns by itself once it has been healthy for its hold. "tidemark doctor" gives the evidence and the hold.',
    quiet: [probation('slow_disk', between(30, 35, 1))],
  },
  TidemarkDiskFilling: {
    fires: [
      { 2: { tidemark_disk_free_bytes: () => 90 } },
      { 2: { tidemark_disk_free_bytes: (minute) => 250 - 4 * minute } },
    ],
    labels: { ...EVENTS, broker: '2' },
    description: 'Broker 2 of shop/events has 9% of its volume free.',
    quiet: [
      { 2: { tidemark_disk_free_bytes: (minute) => 390 - minute } },
      { 2: { tidemark_disk_free_bytes: (minute) => 1000 - 9 * minute } },
    ],
  },
  TidemarkDiskFull: {
    fires: [{ 2: { tidemark_disk_full: from(39, 1) } }],
    labels: { ...EVENTS, broker: '2' },
    description:
      'Broker 2 of shop/events stores nothing until it has space, and refuses writes to what it could not hand over.',
    quiet: [{ 2: { tidemark_disk_full: between(39, 40, 1) } }],
  },
  TidemarkDamageUnrepaired: {
    fires: [{ 2: { tidemark_damaged_ranges: from(30, 2) } }],
    labels: { ...EVENTS, broker: '2' },
    description: 'Broker 2 of shop/events has 2 damaged ranges that it could not yet repair.',
    quiet: [{ 2: { tidemark_damaged_ranges: between(30, 40, 2) } }],
  },
  TidemarkDamageRepaired: {
    fires: [
      { 2: { tidemark_repaired_ranges_total: from(39, 1) } },
      { 2: { tidemark_repaired_ranges_total: () => 1, up: from(39, 1), process_start_time_seconds: () => 39 * 60 } },
    ],
    labels: { ...EVENTS, broker: '2' },
    description: "Broker 2 of shop/events has replaced damaged records by another replica's. Its disk may be failing.",
    quiet: [{ 2: { tidemark_repaired_ranges_total: () => 4 } }],
  },
  TidemarkCertificateExpiring: {
    fires: [{ 2: { [EXPIRY]: () => 40 * 60 + 6 * 86_400 } }],
    labels: { ...EVENTS, broker: '2', listener: 'PEER' },
    description: 'Broker 2 of shop/events has a certificate for PEER with 6d 0h 0m 0s left.',
    quiet: [{ 2: { [EXPIRY]: () => 8 * 86_400 } }, { 2: { [EXPIRY]: from(10, 90 * 86_400, 86_400) } }],
  },
  TidemarkClockSkew: {
    fires: [{ 2: { tidemark_clock_skew_seconds: from(35, 90) } }, { 2: { tidemark_clock_skew_seconds: () => -90 } }],
    labels: { ...EVENTS, broker: '2' },
    description: "Broker 2 of shop/events has a clock that is 1m 30s off the cluster's time.",
    quiet: [
      { 2: { tidemark_clock_skew_seconds: () => -9 } },
      { 2: { tidemark_clock_skew_seconds: between(35, 40, 90) } },
    ],
  },
  TidemarkBrokerStalling: {
    fires: [{ 2: stalls(risingFrom(25, 2)) }],
    labels: { ...EVENTS, broker: '2' },
    description: 'Broker 2 of shop/events has served nobody for over half a second 10 times in 5 minutes.',
    quiet: [{ 2: stalls(risingAt([30, 31], 50)) }, { 2: stalls(risingAt([5, 12, 19, 26, 33, 40], 1)) }],
  },
  TidemarkMemoryShort: {
    fires: [{ 2: { [hits('memory.max.bytes:groups')]: risingFrom(28) } }],
    labels: { ...EVENTS, broker: '2', limit: 'memory.max.bytes:groups' },
    description: 'Broker 2 of shop/events keeps refusing clients at memory.max.bytes:groups.',
    quiet: [
      { 2: { [hits('memory.max.bytes:groups')]: risingAt([30, 31, 32]) } },
      { 2: { [hits('memory.max.bytes:requests')]: risingFrom(0), [hits('max.message.bytes')]: risingFrom(0) } },
    ],
  },
  TidemarkDescriptorsShort: {
    fires: [{ 2: { [hits('ulimit -n')]: risingFrom(28) } }],
    labels: { ...EVENTS, broker: '2' },
    description: 'Broker 2 of shop/events has as many connections as its ulimit -n allows.',
    quiet: [{ 2: { [hits('ulimit -n')]: risingAt([30, 31, 32]) } }],
  },
  TidemarkMetadataChurn: {
    fires: [
      { 0: { [THROTTLES]: risingFrom(8) } },
      // The controller changes meanwhile.
      { 0: { [THROTTLES]: (minute) => risingFrom(8)(Math.min(minute, 20)) }, 1: { [THROTTLES]: risingFrom(21) } },
    ],
    labels: EVENTS,
    description: "The controller of shop/events keeps throttling a client's changes of topics, settings or ACLs.",
    // A migration makes 12,000 topics, one by one.
    quiet: [{ 0: { [THROTTLES]: (minute) => risingFrom(10, 600)(Math.min(minute, 30)) } }],
  },
  TidemarkApiServerRefuses: {
    fires: [{ 0: { [storeFailures('forbidden')]: risingFrom(33) } }],
    labels: { ...EVENTS, reason: 'forbidden' },
    description: 'Calls of shop/events keep failing as forbidden, so leaders may not be able to change.',
    quiet: [
      { 0: { [storeFailures('unauthorized')]: risingAt([30]) } },
      { 0: { [storeFailures('unanswered')]: risingFrom(0) } },
    ],
  },
  TidemarkApiServerThrottles: {
    fires: [{ 0: { [storeFailures('throttled')]: risingFrom(20, 5) } }],
    labels: EVENTS,
    description: 'Calls of shop/events keep getting 429, so a failover would be slow.',
    quiet: [
      { 0: { [storeFailures('throttled')]: risingFrom(0, 1) } },
      { 0: { [storeFailures('throttled')]: risingAt([30, 31, 32, 33]) } },
    ],
  },
  TidemarkConsumerGroupStalled: {
    fires: [
      { 0: { [STALLED]: from(30, 2) } },
      // Its coordinator changes.
      { 0: { [STALLED]: from(35, undefined, 2) }, 1: { [STALLED]: (minute) => (minute < 35 ? undefined : 2) } },
    ],
    labels: BILLING,
    description:
      'Group billing of shop/events is stalled on 2 partitions of orders. "tidemark doctor" names the record and the member.',
    quiet: [
      { 0: { [STALLED]: between(30, 40, 2) } },
      { 0: { [STALLED]: () => 0, [ACTIVE]: () => 1, [BEHIND]: risingFrom(0, 3600) } },
    ],
  },
  TidemarkConsumerGroupRebalancing: {
    fires: [{ 0: { [REBALANCING]: risingFrom(11, 60) } }],
    labels: { ...EVENTS, group: 'billing' },
    description: 'Group billing of shop/events has been rebalancing for 30m 0s.',
    quiet: [{ 0: { [REBALANCING]: between(20, 40, 600) } }],
  },
  TidemarkConsumerGroupNearRetention: {
    fires: [
      // It moves from segment to segment, and falls further behind.
      { 0: { [ACTIVE]: () => 1, [USED]: (minute) => (90 + (minute % 4)) / 100, [BEHIND]: risingFrom(0, 10) } },
      { 0: { [ACTIVE]: from(25, 1), [USED]: () => 0.9 } },
    ],
    labels: BILLING,
    description: 'Group billing of shop/events has unread records in orders that have used up 90% of their retention.',
    quiet: [
      { 0: { [ACTIVE]: () => 0, [USED]: () => 1 } },
      { 0: { [ACTIVE]: () => 1, [USED]: () => 0.7 } },
      // It reads the topic from its start, and gains.
      { 0: { [ACTIVE]: () => 1, [USED]: () => 1, [BEHIND]: (minute) => 600_000 - 100 * minute } },
    ],
  },
  TidemarkConsumerGroupLostRecords: {
    fires: [
      { 0: { [ACTIVE]: () => 1, [EXPIRED]: from(40, 500) } },
      // It returns after a long time, and has reset its offset before the next scrape.
      { 0: { [ACTIVE]: from(39, 1), [EXPIRED]: between(0, 39, 500) } },
    ],
    labels: BILLING,
    description: 'Group billing of shop/events has missed 500 records of orders.',
    quiet: [{ 0: { [ACTIVE]: () => 0, [EXPIRED]: risingFrom(5, 100) } }],
  },
  TidemarkReconcileStuck: {
    fires: [{ operator: { [UNSETTLED]: (minute) => (minute < 24 ? undefined : 60 * (minute - 24)) } }],
    labels: { kind: 'Topic', resource_namespace: 'shop', resource: 'orders' },
    description: 'Topic shop/orders has made no progress for 16m 0s.',
    quiet: [{ operator: { [UNSETTLED]: (minute) => 60 * (minute % 14) } }],
  },
  TidemarkClusterUnreachable: {
    fires: [{ operator: { [REACHABLE]: from(30, 0, 1) } }],
    labels: { resource_namespace: 'shop', tidemark_cluster: 'events' },
    description: 'No broker of shop/events answers the operator.',
    quiet: [{ operator: { [REACHABLE]: between(30, 40, 0, 1) } }],
  },
  TidemarkOperatorCacheStale: {
    fires: [{ operator: { [STALE]: (minute) => 60 * Math.max(0, minute - 34) } }],
    labels: { namespace: 'system' },
    description: 'A replica of the operator in system has a stale cache, and changes nothing by it.',
    // The API server is restarted.
    quiet: [{ operator: { [STALE]: between(30, 33, 60, 0) } }],
  },
  TidemarkOperatorDown: {
    fires: [
      { operator: { up: from(30, 0, 1) } },
      { operator: { tidemark_operator_leader: from(30, 0, 1) } },
      // It has no Pod, and so no target.
      { operator: { up: from(30, undefined, 1) } },
    ],
    labels: { namespace: 'system' },
    description: 'No replica of the operator in system leads, so changes to resources wait.',
    quiet: [{ operator: { up: between(30, 40, 0, 1) } }, { operator: { up: between(30, 40, undefined, 1) } }],
  },
};

async function testRules(tests: readonly object[]): Promise<void> {
  const file = JSON.stringify({ rule_files: [RULE_FILE], evaluation_interval: '1m', tests });
  expect((await promtoolOn(['test', 'rules'], file)).stdout).toContain('SUCCESS');
}

const staysQuiet = (story: Partial<Story>) => ({
  interval: '1m',
  input_series: inputSeries(story),
  promql_expr_test: [
    { expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: `${MINUTES}m`, exp_samples: [] },
  ],
});

/** Exactly one alert of this name fires in minute 40. */
function fires(alert: Alert, series: readonly object[], labels: object, description: string): object {
  const expected = {
    exp_labels: { ...labels, severity: alert.severity },
    exp_annotations: {
      summary: alert.summary,
      description: `${description}\n\n${firstStepsOf(alert.name)}`,
      runbook_url: runbookUrl(alert),
    },
  };
  const check = { eval_time: '40m', alertname: alert.name, exp_alerts: [expected] };
  return { interval: '1m', input_series: series, alert_rule_test: [check] };
}

test.each(ALERTS)('$name fires with its cause, and not for a near miss', async (alert) => {
  const { fires: causes, labels, description, quiet } = CASES[alert.name];
  const firing = causes.map((story) => fires(alert, inputSeries(story), labels, description));
  await testRules([...firing, ...quiet.map(staysQuiet)]);
});

test.each(ALERTS)('$name is hidden by no other Cluster, in its namespace or behind one Thanos', async (alert) => {
  const { fires: causes, labels, description, quiet } = CASES[alert.name];
  const neighbour = inputSeries({}, { kubernetes: 'east', name: 'audit' });
  const others = [
    // It has the same operator.
    ...neighbour.filter(({ series }) => !series.includes('tidemark-operator')),
    ...inputSeries(quiet[0], { kubernetes: 'west' }),
  ];
  const series = [...inputSeries(causes.at(-1), { kubernetes: 'east' }), ...others];
  await testRules([fires(alert, series, { ...labels, cluster: 'east' }, description)]);
});

test('each list of labels in a rule begins with the external one, which the chart may replace', () => {
  const lists = ALERTS.flatMap(({ expr }) => expr.match(/\b(by|on) \([^)]+\)/g) ?? []);
  expect(lists.length).toBeGreaterThan(ALERTS.length);
  expect(lists.filter((list) => !/\(cluster\b/.test(list))).toEqual([]);
});

const alertNamed = (name: string) => ALERTS.find((alert) => alert.name === name);

test("a scrape configuration from the docs of 0.1.0 keeps its Clusters apart, and its alerts' labels", async () => {
  const { fires: causes, description } = CASES.TidemarkNoController;
  const asBefore = [...inputSeries(causes[0]), ...inputSeries({}, { name: 'audit' })].map(({ series, values }) => ({
    series: series.replace('tidemark_cluster=', 'cluster='),
    values,
  }));
  const labels = { namespace: 'shop', cluster: 'events' };
  await testRules([fires(alertNamed('TidemarkNoController'), asBefore, labels, description)]);
});

test('an operator that never had a Pod is missed, but not by brokers outside Kubernetes', async () => {
  const brokers = inputSeries({}).filter(({ series }) => !series.includes('tidemark-operator'));
  const outside = brokers.map(({ series, values }) => ({ series: series.replace(/,pod="[^"]+"/, ''), values }));
  const description = 'No replica of the operator leads, so changes to resources wait.';
  await testRules([
    ...[brokers, []].map((series) => fires(alertNamed('TidemarkOperatorDown'), series, {}, description)),
    { ...staysQuiet({}), input_series: outside },
  ]);
});

const SICK = probation('slow_loop', from(5, 1));
const ON_PROBATION = 'TidemarkBrokerOnProbation';
const FALLS_BEHIND = ['TidemarkUnderReplicatedPartitions', 'TidemarkReplicaLag'];

test.each<[string, Partial<Story>, string[]]>([
  ['a probation', SICK, [ON_PROBATION]],
  [
    'a full disk',
    together(probation('disk_full', between(5, 45, 1)), {
      2: { tidemark_disk_full: between(5, 43, 1), tidemark_disk_free_bytes: between(0, 43, 10, 500) },
    }),
    ['TidemarkDiskFull'],
  ],
  [
    'the same symptoms of another broker',
    together(SICK, {
      1: {
        'tidemark_out_of_sync_replicas{follower="3"}': from(20, 5),
        'tidemark_follower_max_lag_seconds{follower="3"}': from(20, 50),
        'tidemark_isr_shrinks_total{follower="3",reason="lagging"}': risingFrom(20),
        'tidemark_isr_expands_total{follower="3"}': risingFrom(20),
      },
      3: stalls(risingFrom(20, 2)),
    }),
    [ON_PROBATION, ...FALLS_BEHIND, 'TidemarkIsrFlapping', 'TidemarkBrokerStalling'],
  ],
  [
    'a broker that stays behind after its probation',
    together(probation('slow_loop', between(5, 7, 1)), { 0: { [OUT_OF_SYNC]: from(5, 9), [LAG]: from(5, 50) } }),
    FALLS_BEHIND,
  ],
  [
    'a broker that dies on probation',
    together(SICK, { 2: { up: from(6, 0, 1) } }),
    ['TidemarkBrokerDown', ...FALLS_BEHIND],
  ],
])('all that fires within the hour for %s', async (_, story, names) => {
  const fired = {
    expr: 'group by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2h]))',
    eval_time: `${MINUTES}m`,
    exp_samples: names.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
  };
  await testRules([{ interval: '1m', input_series: inputSeries(story), promql_expr_test: [fired] }]);
});

test('a healthy rolling restart fires nothing', async () => {
  await testRules([staysQuiet(rollingRestart())]);
});

test('a roll that stops halfway does fire', async () => {
  const story = rollingRestart();
  await expect(testRules([staysQuiet({ ...story, 3: { ...story[3], up: from(26, 0, 1) } })])).rejects.toThrow(
    'TidemarkBrokerDown',
  );
});

test('promtool finds no fault in the rule file', async () => {
  expect((await promtool(['check', 'rules', '--lint-fatal', RULE_FILE])).stdout).toContain(
    `${ALERTS.length} rules found`,
  );
});
