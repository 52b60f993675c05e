import { CLUSTER_VARIABLES, dashboard, someOf } from './frame.ts';
import { graph, table } from './panels.ts';
import { of, perSecond, sum } from './queries.ts';

const TOPIC = 'topic=~"$topic"';
const GROUP = 'group=~"$group"';

const top = (query: string): string => `topk(20, ${query})`;

const TRAFFIC = [
  [
    graph({
      title: 'Produced records',
      description: 'The 20 busiest of the chosen topics.',
      unit: 'cps',
      queries: { '{{topic}}': top(perSecond(of('tidemark_produced_records_total', TOPIC), 'topic')) },
    }),
    graph({
      title: 'Produced bytes',
      description: 'As stored, so after compression. The 20 busiest of the chosen topics.',
      unit: 'Bps',
      queries: { '{{topic}}': top(perSecond(of('tidemark_produced_bytes_total', TOPIC), 'topic')) },
    }),
  ],
  [
    graph({
      title: 'Fetched bytes',
      description: 'By clients, not by followers. The 20 busiest of the chosen topics.',
      unit: 'Bps',
      queries: { '{{topic}}': top(perSecond(of('tidemark_fetched_bytes_total', TOPIC), 'topic')) },
    }),
    graph({
      title: 'Size on disk',
      description: 'All replicas together. The 20 largest of the chosen topics.',
      unit: 'bytes',
      queries: { '{{topic}}': top(sum(of('tidemark_log_size_bytes', TOPIC), 'topic')) },
    }),
  ],
];

const GROUPS = [
  [
    graph({
      title: 'Lag by group and topic',
      description:
        'Records between the committed offsets and the high watermarks. A line that keeps rising is a group that cannot keep up.',
      unit: 'short',
      queries: {
        '{{group}}: {{topic}}': top(
          `max by (group, topic) (${of('tidemark_consumer_group_topic_lag_records', TOPIC, GROUP)})`,
        ),
      },
    }),
    table({
      title: 'Most lagging partitions',
      description:
        'One partition far behind the rest points to a stuck consumer or a hot key. Empty if metrics.partition.series is none.',
      unit: 'short',
      column: 'records',
      query: top(`max by (group, topic, partition) (${of('tidemark_consumer_group_lag_records', TOPIC, GROUP)}) > 0`),
    }),
  ],
];

export const TOPICS = dashboard({
  uid: 'tidemark-topics',
  title: 'Topics and consumer groups',
  description: 'Traffic and size by topic, and how far consumers are behind.',
  variables: [
    ...CLUSTER_VARIABLES,
    someOf('topic', of('tidemark_log_size_bytes')),
    someOf('group', of('tidemark_consumer_group_topic_lag_records')),
  ],
  sections: { Topics: TRAFFIC, 'Consumer groups': GROUPS },
});
