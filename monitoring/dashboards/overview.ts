import { CLUSTER_VARIABLES, dashboard } from './frame.ts';
import { partitionHealthStats } from './health.ts';
import { BAD_IF_ANY, EXACTLY_ONE, graph, stat, table, WARN_IF_ANY } from './panels.ts';
import { of, perMinute, perSecond, quantile, sum } from './queries.ts';

const PRODUCE_BUCKETS = of('tidemark_request_duration_seconds_bucket', 'api="Produce"');

const HEALTH = [
  [
    stat({
      title: 'Brokers not ready',
      description: 'Brokers that cannot be scraped, or whose /readyz fails.',
      unit: 'short',
      levels: WARN_IF_ANY,
      query: `count(${of('up')}) - (${sum(of('tidemark_broker_ready'))} or vector(0))`,
    }),
    stat({
      title: 'Controllers',
      description: 'One broker is the controller. Without one, no leader can change.',
      unit: 'short',
      levels: EXACTLY_ONE,
      query: sum(of('tidemark_active_controller')),
    }),
    stat({
      title: 'Partitions',
      description: 'Partitions of all topics, internal ones included.',
      unit: 'short',
      query: sum(`${of('tidemark_leader_partitions')} + ${of('tidemark_offline_partitions')}`),
    }),
    ...partitionHealthStats(),
  ],
];

const TRAFFIC = [
  [
    graph({
      title: 'Throughput',
      description: 'What clients write and read. Replication is left out.',
      unit: 'Bps',
      queries: {
        produced: perSecond(of('tidemark_produced_bytes_total')),
        fetched: perSecond(of('tidemark_fetched_bytes_total')),
      },
    }),
    graph({
      title: 'Produced by broker',
      description: 'A broker takes the writes of the partitions that it leads.',
      unit: 'Bps',
      queries: { 'broker {{broker}}': perSecond(of('tidemark_produced_bytes_total'), 'broker') },
    }),
    graph({
      title: 'Requests',
      description: 'Answered requests by API.',
      unit: 'reqps',
      queries: { '{{api}}': perSecond(of('tidemark_request_duration_seconds_count'), 'api') },
    }),
  ],
  [
    graph({
      title: 'Produce latency',
      description: 'With acks=all it includes the wait for the slowest follower in the ISR.',
      unit: 's',
      queries: { median: quantile(0.5, PRODUCE_BUCKETS), p99: quantile(0.99, PRODUCE_BUCKETS) },
    }),
    graph({
      title: 'Latency by API, p99',
      description: 'Fetch, JoinGroup and SyncGroup are left out, since they wait by design.',
      unit: 's',
      queries: {
        '{{api}}': quantile(
          0.99,
          of('tidemark_request_duration_seconds_bucket', 'api!~"Fetch|JoinGroup|SyncGroup"'),
          'api',
        ),
      },
    }),
    graph({
      title: 'Errors',
      description: 'Error codes sent to clients. NOT_LEADER_OR_FOLLOWER is normal when a leader changes.',
      unit: 'cpm',
      queries: { '{{api}} {{error}}': perMinute(of('tidemark_request_errors_total'), 'api, error') },
    }),
  ],
];

const CLIENTS = [
  [
    graph({
      title: 'Connections',
      description: 'Open connections of clients. A line that only rises is a client that leaks them.',
      unit: 'short',
      queries: { 'broker {{broker}}': sum(of('tidemark_client_connections'), 'broker') },
    }),
    graph({
      title: 'Refused clients',
      description:
        "Failed handshakes and logins, and resources that an ACL denied. The brokers' logs name the clients.",
      unit: 'cps',
      queries: {
        'not authenticated': perSecond(of('tidemark_authentication_failures_total')),
        denied: perSecond(of('tidemark_authorization_denials_total')),
      },
    }),
    graph({
      title: 'Throttling',
      description: 'Seconds that quotas hold clients back in each second, summed over their connections.',
      unit: 's',
      queries: { '{{api}}': perSecond(of('tidemark_throttled_seconds_total'), 'api') },
    }),
  ],
];

const BROKERS = [
  [
    graph({
      title: 'Disk used',
      description: 'The share of each volume that is not free. A full broker refuses writes.',
      unit: 'percentunit',
      levels: ['green', [0.9, 'red']],
      queries: {
        'broker {{broker}}': `1 - ${sum(of('tidemark_disk_free_bytes'), 'broker')} / ${sum(of('tidemark_disk_size_bytes'), 'broker')}`,
      },
    }),
    graph({
      title: 'CPU',
      description: 'As a share of one core. A broker is one event loop, so more than one core helps it little.',
      unit: 'percentunit',
      levels: ['green', [0.9, 'orange']],
      queries: { 'broker {{broker}}': perSecond(of('process_cpu_seconds_total'), 'broker') },
    }),
    graph({
      title: 'Memory',
      description: 'Resident memory, without the page cache.',
      unit: 'bytes',
      queries: { 'broker {{broker}}': sum(of('process_resident_memory_bytes'), 'broker') },
    }),
    graph({
      title: 'Stored format',
      description:
        'While the cluster writes less than every broker reads, it can be rolled back, or go on by tidemark format upgrade.',
      unit: 'short',
      queries: {
        cluster: `max(${of('tidemark_cluster_format')})`,
        'broker {{broker}}: volume': sum(of('tidemark_volume_format'), 'broker'),
        'broker {{broker}}: reads': sum(of('tidemark_newest_format'), 'broker'),
      },
    }),
  ],
  [
    graph({
      title: 'Event-loop delay, p99',
      description: 'Every request waits this long. A broker that stalls for its session timeout is fenced.',
      unit: 's',
      levels: ['green', [0.1, 'orange']],
      queries: { 'broker {{broker}}': quantile(0.99, of('tidemark_event_loop_delay_seconds_bucket'), 'broker') },
    }),
    graph({
      title: 'Metadata commit latency, p99',
      description:
        'Each commit is a write to the Kubernetes API server, and a failover waits for one. An idle cluster makes none.',
      unit: 's',
      levels: ['green', [1, 'orange']],
      queries: { commit: quantile(0.99, of('tidemark_metadata_commit_duration_seconds_bucket')) },
    }),
    graph({
      title: 'Lease age',
      description:
        'The controller renews its Lease every second. The age grows while it cannot reach the Kubernetes API server.',
      unit: 's',
      levels: ['green', [10, 'red']],
      queries: { 'broker {{broker}}': sum(of('tidemark_lease_age_seconds'), 'broker') },
    }),
    graph({
      title: 'Clock skew',
      description: "How far each machine's clock is off the time that the brokers agree on, in either direction.",
      unit: 's',
      levels: ['green', [10, 'orange']],
      queries: { 'broker {{broker}}': sum(`abs(${of('tidemark_clock_skew_seconds')})`, 'broker') },
    }),
  ],
];

const DAMAGE = [
  [
    graph({
      title: 'Damaged ranges',
      description: 'Those that wait for a sound copy, and those that each broker has repaired since it started.',
      unit: 'short',
      levels: WARN_IF_ANY,
      queries: {
        'broker {{broker}}: waiting': sum(of('tidemark_damaged_ranges'), 'broker'),
        'broker {{broker}}: repaired': sum(of('tidemark_repaired_ranges_total'), 'broker'),
      },
    }),
    table({
      title: 'Lost records',
      description: 'Damaged records of which no replica had a sound copy. tidemark doctor names their offsets.',
      unit: 'short',
      levels: BAD_IF_ANY,
      column: 'offsets',
      query: `max by (topic, partition) (${of('tidemark_lost_offsets')})`,
    }),
    graph({
      title: 'Set aside',
      description: 'Damaged bytes and unused logs. They take space until tidemark set-aside removes them.',
      unit: 'bytes',
      queries: { 'broker {{broker}}: {{kind}}': `${sum(of('tidemark_set_aside_bytes'), 'broker, kind')} > 0` },
    }),
  ],
];

export const OVERVIEW = dashboard({
  uid: 'tidemark-overview',
  title: 'Overview',
  description: "A cluster's health, traffic and resources.",
  variables: CLUSTER_VARIABLES,
  sections: { Health: HEALTH, Traffic: TRAFFIC, Clients: CLIENTS, Brokers: BROKERS, Damage: DAMAGE },
});
