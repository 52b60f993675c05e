import { BAD_IF_ANY, type Panel, stat, WARN_IF_ANY } from './panels.ts';
import { of, sum } from './queries.ts';

/** The three counts that head both the overview and the replication dashboard. */
export function partitionHealthStats(): Panel[] {
  return [
    stat({
      title: 'Offline',
      description: 'Partitions without a leader. They can be neither read nor written.',
      unit: 'short',
      levels: BAD_IF_ANY,
      query: sum(of('tidemark_offline_partitions')),
    }),
    stat({
      title: 'Under min ISR',
      description: 'Partitions that refuse writes with acks=all, with NOT_ENOUGH_REPLICAS.',
      unit: 'short',
      levels: BAD_IF_ANY,
      query: sum(of('tidemark_under_min_isr_partitions')),
    }),
    stat({
      title: 'Under-replicated',
      description: 'Partitions with a replica that is out of sync. Expected while a broker restarts.',
      unit: 'short',
      levels: WARN_IF_ANY,
      query: sum(of('tidemark_under_replicated_partitions')),
    }),
  ];
}
