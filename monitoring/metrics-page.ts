import {
  ELECTION_KINDS,
  type MetricDefinition,
  SET_ASIDE_KINDS,
  SHRINK_REASONS,
  STORE_FAILURES,
} from '../broker/admin/metrics/catalogue.ts';
import { catalogueOf } from '../broker/admin/metrics.ts';
import { PARTS } from '../broker/parts.ts';
import { OPERATOR_METRICS } from '../operator/metrics/catalogue.ts';

function metricTable(metrics: Readonly<Record<string, MetricDefinition>>): string {
  const rows = Object.entries(metrics).map(
    ([name, { type, labels, help }]) =>
      `| \`${name}\` | ${type} | ${labels.map((label) => `\`${label}\``).join(', ')} | ${help} |`,
  );
  return ['| Metric | Type | Labels | Meaning |', '|---|---|---|---|', ...rows].join('\n');
}

function valueTable(label: string, meanings: Readonly<Record<string, string>>): string {
  const rows = Object.entries(meanings).map(([value, meaning]) => `| \`${value}\` | ${meaning} |`);
  return [`| \`${label}\` | Meaning |`, '|---|---|', ...rows].join('\n');
}

/** docs/metrics.md */
export function metricsPage(): string {
  return `<!-- Generated from monitoring/metrics-page.ts and the catalogues that it imports, by \`npx vitest run test/unit/monitoring --update\`. -->

# Metrics

Each broker serves Prometheus text at \`/metrics\` on its admin port, with no token. Summed over a cluster, each metric
counts a thing once: a partition is reported by its leader, or by the controller if it has none, a change by the
controller that committed it, and a group by its coordinator. Node's process metrics are served too.
[Monitoring](monitoring.md) has the dashboards and the alerts.

${metricTable(catalogueOf(PARTS.parts))}

A broker's counters start anew with its process. So Prometheus misses what a controller counted after its last scrape,
such as the shrinks of its own shutdown. Unclean elections are also counted in the metadata, so their alert misses none.

## Lag

- A replica's lag is measured on its leader, so that of a dead follower grows. One that has not fetched from this
  leader yet is taken to be where it left the ISR. If the leader did not see it leave, its records and bytes are unknown,
  and those series and their sums are left out. Its seconds count from the start of the leadership.
- Replicas that a reassignment is filling count as remaining bytes, and not as out of sync or in \`tidemark_follower_*\`.
- A group's coordinator asks the leaders for their high watermarks in each scrape. A partition whose leader does not
  answer within a second is left out, and so is its topic's sum.

## The number of series

A series ends with its partition, leadership, topic or group. Each follower of a partition has three, and each
partition that a group reads has two. \`metrics.partition.series\` turns these down: \`lagging\` serves only those that are
behind, and \`none\` serves none. The totals by follower and by topic stay, and no alert needs more.

A page is written in turns of 2 ms, with the traffic in between, and scrapes that overlap share it. It reads no log,
not even for [lag in seconds](consumer-lag.md#lag-in-seconds). \`npm run bench -- doctor\` times a scrape of 1,000 groups on
10,000 partitions.

## Why a replica left an ISR

${valueTable('reason', SHRINK_REASONS)}

## Why a call to the API server failed

${valueTable('reason', STORE_FAILURES)}

## Kinds of election

${valueTable('kind', ELECTION_KINDS)}

## What is set aside

${valueTable('kind', SET_ASIDE_KINDS)}

These are counted on the volume, so a restart forgets none. A broker looks again as soon as it has set something aside,
and otherwise spends at most a fiftieth of its time on looking, with a look at least every five minutes while it is scraped.
Of over 100 folders it reads only those in which it has found or put such files, so it sees one that you put there at its next start.
[\`tidemark set-aside\`](command-line.md#files-that-were-set-aside) lists and removes them.

## The operator

It serves \`/metrics\` on its own port 9644. Only the replica that works has series about resources. Their namespace is
in \`resource_namespace\`, since Prometheus gives \`namespace\` to the Pod that it scrapes. The chart's PodMonitor renames
their label \`cluster\` to [\`tidemark_cluster\`](monitoring.md#labels).

${metricTable(OPERATOR_METRICS)}
`;
}
