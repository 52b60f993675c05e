import type { SetAsideKind } from '../../../admin-api/contract.ts';
import type { ElectionKind, ShrinkReason } from '../../controller-api/events.ts';

export interface MetricDefinition {
  readonly type: 'gauge' | 'counter' | 'histogram';
  readonly labels: readonly string[];
  readonly help: string;
}

const REPLICA_LABELS = ['topic', 'partition', 'follower'];

export const METRICS = {
  tidemark_under_replicated_partitions: {
    type: 'gauge',
    labels: [],
    help: 'Partitions with fewer in-sync replicas than their replication factor.',
  },
  tidemark_at_min_isr_partitions: {
    type: 'gauge',
    labels: [],
    help: 'Partitions with exactly min.insync.replicas in sync. One more loss stops acks=all writes.',
  },
  tidemark_under_min_isr_partitions: {
    type: 'gauge',
    labels: [],
    help: 'Partitions with fewer than min.insync.replicas in sync. They refuse acks=all writes.',
  },
  tidemark_offline_partitions: {
    type: 'gauge',
    labels: [],
    help: 'Partitions without a leader. They also count as under-replicated and under min ISR.',
  },
  tidemark_leader_partitions: { type: 'gauge', labels: [], help: 'Partitions that this broker leads.' },
  tidemark_non_preferred_leader_partitions: {
    type: 'gauge',
    labels: [],
    help: 'Partitions that this broker leads in place of their preferred leader.',
  },
  tidemark_load_bytes_per_second: {
    type: 'gauge',
    labels: [],
    help: 'What clients produce to and fetch from this broker, averaged as the balancing by load does.',
  },
  tidemark_load_requests_per_second: {
    type: 'gauge',
    labels: [],
    help: 'The same in writes to partitions, and fetches that find records in them.',
  },
  tidemark_auto_balance: { type: 'gauge', labels: [], help: '1 if the cluster balances by load unasked.' },
  tidemark_balance_moves_total: {
    type: 'counter',
    labels: ['kind'],
    help: 'Partitions that the controller has begun to move unasked to even out the load. The kind is leader or replica.',
  },
  tidemark_partitions_sharing_node: {
    type: 'gauge',
    labels: [],
    help: 'Partitions with two or more replicas on one node. The controller counts them.',
  },
  tidemark_broker_down_seconds: {
    type: 'gauge',
    labels: ['follower'],
    help: 'How long a broker has been down, as far as that counts towards its replacement. The controller reports it.',
  },
  tidemark_broker_expected: {
    type: 'gauge',
    labels: ['follower'],
    help: '1 for each broker that should be up, which a drained one that has stopped is not. The controller reports it.',
  },
  tidemark_broker_overdue: {
    type: 'gauge',
    labels: ['follower'],
    help: '1 once a broker has been down for broker.replace.after.ms. The controller reports it.',
  },
  tidemark_volume_filling: {
    type: 'gauge',
    labels: ['follower'],
    help: "1 while a broker's volume is to shed replicas. The controller reports it.",
  },
  tidemark_healing_replicas: {
    type: 'gauge',
    labels: ['follower'],
    help: 'Replicas of an overdue broker or a filling volume that are being copied to other brokers. The controller reports it.',
  },
  tidemark_healing_blocked: {
    type: 'gauge',
    labels: ['follower'],
    help: '1 if replicas of an overdue broker or a filling volume have nowhere to go. The controller reports it.',
  },
  tidemark_active_controller: { type: 'gauge', labels: [], help: '1 on the controller, 0 on other brokers.' },
  tidemark_isr_shrinks_total: {
    type: 'counter',
    labels: ['follower', 'reason'],
    help: 'Times that a replica left an ISR.',
  },
  tidemark_isr_expands_total: { type: 'counter', labels: ['follower'], help: 'Times that a replica joined an ISR.' },
  tidemark_leader_elections_total: { type: 'counter', labels: ['kind'], help: 'Partition leaders elected.' },
  tidemark_recorded_unclean_elections: {
    type: 'gauge',
    labels: [],
    help: 'Unclean elections that the metadata has recorded, which no restart forgets. Only the controller has this series.',
  },
  tidemark_converted_records_total: {
    type: 'counter',
    labels: ['api'],
    help: 'Records converted for clients of message format v1: up for Produce, down for Fetch.',
  },
  tidemark_replica_lag_records: {
    type: 'gauge',
    labels: REPLICA_LABELS,
    help: "Offsets between a follower's log end and its leader's.",
  },
  tidemark_replica_lag_bytes: {
    type: 'gauge',
    labels: REPLICA_LABELS,
    help: "Bytes between a follower's log end and its leader's, to within index.interval.bytes and a batch.",
  },
  tidemark_replica_lag_seconds: {
    type: 'gauge',
    labels: REPLICA_LABELS,
    help: 'Time since a follower that is behind was last caught up.',
  },
  tidemark_out_of_sync_replicas: {
    type: 'gauge',
    labels: ['follower'],
    help: "A broker's replicas that are missing from their ISR.",
  },
  tidemark_follower_lag_records: {
    type: 'gauge',
    labels: ['follower'],
    help: "The sum of a follower's lag in offsets, over the partitions that this broker leads.",
  },
  tidemark_follower_lag_bytes: {
    type: 'gauge',
    labels: ['follower'],
    help: "The sum of a follower's lag in bytes, over the partitions that this broker leads.",
  },
  tidemark_follower_max_lag_seconds: {
    type: 'gauge',
    labels: ['follower'],
    help: "The greatest of a follower's lags in time, over the partitions that this broker leads.",
  },
  tidemark_reassigning_partitions: {
    type: 'gauge',
    labels: [],
    help: 'Partitions whose reassignment is not yet complete.',
  },
  tidemark_reassignment_remaining_bytes: {
    type: 'gauge',
    labels: [],
    help: 'Bytes that new replicas have yet to copy.',
  },
  tidemark_consumer_group_lag_records: {
    type: 'gauge',
    labels: ['group', 'topic', 'partition'],
    help: "Offsets between a group's committed offset and the high watermark.",
  },
  tidemark_consumer_group_topic_lag_records: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: "A group's lag, summed over a topic's partitions.",
  },
  tidemark_consumer_group_lag_seconds: {
    type: 'gauge',
    labels: ['group', 'topic', 'partition'],
    help: 'The age of the oldest record that a group has not read, by when it reached the cluster.',
  },
  tidemark_consumer_group_topic_lag_seconds: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: "The greatest such age among a topic's partitions.",
  },
  tidemark_consumer_group_last_commit_timestamp_seconds: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: 'When a group last committed an offset of a topic.',
  },
  tidemark_consumer_group_active: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: '1 while a group has members on a topic, commits there without any, or is in a crash loop.',
  },
  tidemark_consumer_group_stalled_partitions: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: 'Partitions in which an active group has left a record unread, and its offset unmoved, for group.stall.timeout.ms.',
  },
  tidemark_consumer_group_rebalancing_seconds: {
    type: 'gauge',
    labels: ['group'],
    help: 'For how long a group has kept rebalancing. It is 0 before group.stall.timeout.ms.',
  },
  tidemark_consumer_group_retention_used_ratio: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: "How much of retention.ms or retention.bytes a group's unread records have used up, at most. At 1 they are deleted.",
  },
  tidemark_consumer_group_expired_records: {
    type: 'gauge',
    labels: ['group', 'topic'],
    help: "Offsets after a group's committed ones that were deleted before it read them.",
  },
  tidemark_consumer_groups: {
    type: 'gauge',
    labels: ['protocol', 'state'],
    help: 'The groups that this broker coordinates. The protocol is classic or consumer.',
  },
  tidemark_produced_records_total: {
    type: 'counter',
    labels: ['topic'],
    help: 'Records that clients appended. A retry that wrote nothing does not count.',
  },
  tidemark_produced_bytes_total: {
    type: 'counter',
    labels: ['topic'],
    help: 'Bytes of the batches that clients appended.',
  },
  tidemark_fetched_bytes_total: {
    type: 'counter',
    labels: ['topic'],
    help: 'Bytes of the batches that clients fetched. Replication does not count.',
  },
  tidemark_request_duration_seconds: {
    type: 'histogram',
    labels: ['api'],
    help: 'Time from the start of a request until its answer was ready, waits included.',
  },
  tidemark_request_errors_total: {
    type: 'counter',
    labels: ['api', 'error'],
    help: 'Error codes in answers. An answer about many partitions can hold many.',
  },
  tidemark_client_connections: { type: 'gauge', labels: [], help: 'Open connections of clients, logged in or not.' },
  tidemark_limit_hits_total: {
    type: 'counter',
    labels: ['limit'],
    help: 'How often a client met a limit, by the name of its setting. That of memory has the account after a colon.',
  },
  tidemark_memory_budget_bytes: { type: 'gauge', labels: [], help: 'What all accounts of memory may hold together.' },
  tidemark_memory_heap_budget_bytes: {
    type: 'gauge',
    labels: [],
    help: "How much of the budget may lie on V8's heap.",
  },
  tidemark_memory_used_bytes: { type: 'gauge', labels: ['account'], help: 'The memory that an account holds.' },
  tidemark_memory_room_bytes: {
    type: 'gauge',
    labels: ['account'],
    help: 'How much more an account may take without another giving way. Most of it is shared, so do not sum it.',
  },
  tidemark_descriptors_budget: {
    type: 'gauge',
    labels: [],
    help: "How many descriptors clients' connections and the logs' files may hold together.",
  },
  tidemark_descriptors_used: { type: 'gauge', labels: ['account'], help: 'The descriptors that an account holds.' },
  tidemark_descriptors_room: {
    type: 'gauge',
    labels: ['account'],
    help: 'How many more an account may take without another giving way. Files give way to connections.',
  },
  tidemark_authentication_failures_total: {
    type: 'counter',
    labels: [],
    help: 'TLS handshakes and SASL logins that failed.',
  },
  tidemark_authorization_denials_total: {
    type: 'counter',
    labels: [],
    help: 'Resources that clients named and had no right to.',
  },
  tidemark_throttled_seconds_total: {
    type: 'counter',
    labels: ['api'],
    help: 'Time for which quotas held clients back, by the API whose answer told them so.',
  },
  tidemark_certificate_expiry_timestamp_seconds: {
    type: 'gauge',
    labels: ['listener'],
    help: "When a TLS listener's certificate expires, since 1970.",
  },
  tidemark_hosted_replicas: { type: 'gauge', labels: [], help: 'Replicas on this broker, leaders included.' },
  tidemark_log_size_bytes: { type: 'gauge', labels: ['topic'], help: "Bytes of a topic's replicas on this broker." },
  tidemark_disk_size_bytes: { type: 'gauge', labels: [], help: "The size of this broker's volume." },
  tidemark_disk_free_bytes: {
    type: 'gauge',
    labels: [],
    help: 'The space on the volume that this broker can still use.',
  },
  tidemark_disk_full: {
    type: 'gauge',
    labels: [],
    help: '1 while less than log.reserved.bytes is free, and writes are refused.',
  },
  tidemark_damaged_ranges: {
    type: 'gauge',
    labels: [],
    help: "Damaged ranges in this broker's logs that wait for a sound copy.",
  },
  tidemark_repaired_ranges_total: {
    type: 'counter',
    labels: [],
    help: "Damaged ranges that this broker replaced by another replica's bytes.",
  },
  tidemark_lost_offsets: {
    type: 'gauge',
    labels: ['topic', 'partition'],
    help: 'Offsets whose records were damaged, with no sound copy. Each replica reports them until its files of the kind lost are removed.',
  },
  tidemark_set_aside_files: {
    type: 'gauge',
    labels: ['kind'],
    help: 'Files that this broker has set aside. A whole log counts as one.',
  },
  tidemark_set_aside_bytes: { type: 'gauge', labels: ['kind'], help: 'Bytes that this broker has set aside.' },
  tidemark_broker_ready: { type: 'gauge', labels: [], help: '1 while /readyz succeeds.' },
  tidemark_cluster_format: {
    type: 'gauge',
    labels: [],
    help: 'The stored format that the cluster writes. Only the controller has this series.',
  },
  tidemark_volume_format: {
    type: 'gauge',
    labels: [],
    help: "The stored format that this broker's volume is marked with.",
  },
  tidemark_newest_format: {
    type: 'gauge',
    labels: [],
    help: "The newest stored format that this broker's release reads.",
  },
  tidemark_client_commit_writes_total: {
    type: 'counter',
    labels: [],
    help: 'Writes to the API server for changes that clients asked for. See controller.client.writes.per.second.',
  },
  tidemark_client_commit_bytes_total: {
    type: 'counter',
    labels: [],
    help: 'The bytes of those writes. See controller.client.bytes.per.second.',
  },
  tidemark_client_commit_throttles_total: {
    type: 'counter',
    labels: [],
    help: 'Requests that the controller throttled or refused because clients had used up their budget for changes.',
  },
  tidemark_metadata_commit_duration_seconds: {
    type: 'histogram',
    labels: [],
    help: 'Time that the controller took to commit a change of the metadata.',
  },
  tidemark_lease_age_seconds: {
    type: 'gauge',
    labels: [],
    help: 'Time since the Lease was renewed. Only its holder has this series.',
  },
  tidemark_store_failures_total: {
    type: 'counter',
    labels: ['reason'],
    help: "This broker's calls to the API server that failed.",
  },
  tidemark_session_timeout_seconds: {
    type: 'gauge',
    labels: [],
    help: 'The session timeout in force. It is above broker.session.timeout.ms after failovers in quick succession.',
  },
  tidemark_busy_broker_pulses_total: {
    type: 'counter',
    labels: [],
    help: 'Pulses that showed this broker that a silent one was only busy, and so gave that one more time.',
  },
  tidemark_clock_skew_seconds: {
    type: 'gauge',
    labels: [],
    help: "How far this machine's clock is ahead of the time that the brokers agree on. A lone broker has no such series.",
  },
  tidemark_turn_duration_seconds: {
    type: 'histogram',
    labels: [],
    help: 'How long each turn of the event loop took. Whatever arrives during one waits for its end.',
  },
  tidemark_long_turns_total: {
    type: 'counter',
    labels: ['work', 'cause'],
    help: 'Turns of over 50 ms, by the work that took most of each. The cause is work, garbage collection, or not running.',
  },
  tidemark_long_turn_seconds_total: {
    type: 'counter',
    labels: ['work', 'cause'],
    help: 'How long those turns took.',
  },
  tidemark_work_seconds_total: {
    type: 'counter',
    labels: ['work', 'priority'],
    help: "The event loop's time, by what it went to. The priority is cluster, client, background or unscheduled.",
  },
  tidemark_work_waits_total: {
    type: 'counter',
    labels: ['work', 'priority'],
    help: 'Requests and jobs that had to queue for the event loop.',
  },
  tidemark_work_wait_seconds_total: {
    type: 'counter',
    labels: ['work', 'priority'],
    help: 'How long they waited for their first step in the queue.',
  },
  tidemark_scheduler_queued: {
    type: 'gauge',
    labels: [],
    help: 'Requests and jobs that wait for the event loop now.',
  },
  tidemark_event_loop_delay_seconds: {
    type: 'histogram',
    labels: [],
    help: 'How late a timer ran, sampled ten times a second. Every request waits as long.',
  },
} satisfies Record<string, MetricDefinition>;

export type MetricName = keyof typeof METRICS;

export const SHRINK_REASONS: Readonly<Record<ShrinkReason, string>> = {
  lagging: 'It fetched, but did not catch up within replica.lag.time.max.ms.',
  silent: 'Its leader heard nothing from it for broker.session.timeout.ms.',
  fenced: 'The controller lost its broker.',
  shutdown: 'Its broker stopped in good order.',
  unclean_restart: 'Its broker came back after a crash, or with another volume.',
  storage: 'Its log failed, or its volume is full.',
  reassigned: 'A reassignment moved it away.',
  slow: 'Its broker is on probation, and the partition can do without it.',
};

export const ELECTION_KINDS: Readonly<Record<ElectionKind, string>> = {
  isr: 'An in-sync replica took over.',
  elr: 'The ISR was empty, and a replica that was sure to hold every acknowledged write took over.',
  remembered: 'Every safe replica had crashed, and the longest of their logs took over.',
  preferred: "Leadership returned to the partition's first replica.",
  unclean: 'A replica that may lack acknowledged writes took over.',
};

export const STORE_FAILURES: Readonly<Record<string, string>> = {
  throttled: '429: the API server is overloaded.',
  unauthorized: "401: it does not accept the broker's token.",
  forbidden: '403: RBAC, a quota or an admission policy forbids the call.',
  too_large: '413: the object is too large.',
  invalid: '400 or 422: a schema or an admission policy rejects the object.',
  unanswered: 'No answer came, or one that leaves the outcome unknown, such as 500.',
};

export const SET_ASIDE_KINDS: Readonly<Record<SetAsideKind, string>> = {
  lost: 'The bytes of a damaged range of which no replica had a sound copy. The name gives its offsets.',
  damaged: 'Other bytes that were taken out of a damaged log. Release 0.1.0 put all that followed the damage there.',
  log: "A whole log that belongs to none of the broker's partitions, under its own name or as `aside+*`.",
};
