import type { ElectionKind, ShrinkReason } from '../controller/events.ts';

export interface MetricDefinition {
  readonly type: 'gauge' | 'counter';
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
    help: 'Partitions that this broker leads without being their first replica.',
  },
  tidemark_active_controller: { type: 'gauge', labels: [], help: '1 on the controller, 0 on other brokers.' },
  tidemark_isr_shrinks_total: {
    type: 'counter',
    labels: ['follower', 'reason'],
    help: 'Times that a replica left an ISR.',
  },
  tidemark_isr_expands_total: { type: 'counter', labels: ['follower'], help: 'Times that a replica joined an ISR.' },
  tidemark_leader_elections_total: { type: 'counter', labels: ['kind'], help: 'Partition leaders elected.' },
  tidemark_converted_records_total: {
    type: 'counter',
    labels: ['request'],
    help: 'Records converted for clients of message format v1: up for a produce request, down for a fetch.',
  },
  tidemark_replica_lag_records: {
    type: 'gauge',
    labels: REPLICA_LABELS,
    help: "Offsets between a follower's log end and its leader's.",
  },
  tidemark_replica_lag_bytes: {
    type: 'gauge',
    labels: REPLICA_LABELS,
    help: "Bytes between a follower's log end and its leader's, to within index.interval.bytes.",
  },
  tidemark_replica_lag_seconds: {
    type: 'gauge',
    labels: REPLICA_LABELS,
    help: 'Time since a follower that is behind was last caught up.',
  },
} satisfies Record<string, MetricDefinition>;

export const SHRINK_REASONS: Readonly<Record<ShrinkReason, string>> = {
  lagging: 'It fetched, but did not catch up within replica.lag.time.max.ms.',
  silent: 'Its leader heard nothing from it for broker.session.timeout.ms.',
  fenced: 'The controller lost its broker.',
  shutdown: 'Its broker stopped in good order.',
  unclean_restart: 'Its broker came back after a crash, or with another volume.',
  storage: 'Its log failed, or its volume is full.',
  reassigned: 'A reassignment moved it away.',
};

export const ELECTION_KINDS: Readonly<Record<ElectionKind, string>> = {
  isr: 'An in-sync replica took over.',
  elr: 'The ISR was empty, and a replica that was sure to hold every acknowledged write took over.',
  remembered: 'Every safe replica had crashed, and the longest of their logs took over.',
  preferred: "Leadership returned to the partition's first replica.",
  unclean: 'A replica that may lack acknowledged writes took over.',
};
