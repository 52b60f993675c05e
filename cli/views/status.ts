import type { ClusterInfo, TopicInfo } from '../../admin-api/contract.ts';
import type { Place, Troubles } from '../connect/target.ts';
import type { Finding } from '../doctor/finding.ts';
import type { Size } from '../terminal/full-screen.ts';
import { accent, bad, bold, good, wary } from '../terminal/style.ts';
import { tidemark } from '../terminal/suggest.ts';
import { counted, number, present, printable } from '../terminal/text.ts';
import { wrapped } from '../terminal/wrap.ts';
import { renderBrokers, type ShownBroker } from './brokers.ts';
import { headline } from './findings.ts';
import { replicaMap } from './replica-map.ts';

export interface Status {
  readonly healthy: boolean;
  readonly cluster: ClusterInfo;
  readonly brokers: readonly ShownBroker[];
  /** Those on the map: the most troubled first, and not all if there are many. */
  readonly topics: readonly TopicInfo[];
  /** Only on Kubernetes. */
  readonly listeners?: Troubles['listeners'];
  readonly findings: readonly Finding[];
}

/** What is wrong matters more than the map, so that gets only the rows that are left. */
export function renderStatus(status: Status, place: Place, { columns, rows }: Size): string[] {
  const { healthy, cluster, brokers, topics, findings } = status;
  const { total, underReplicated, underMinIsr, offline } = cluster.partitions;
  const counts = present(
    counted(cluster.topics, 'topic'),
    counted(total, 'partition'),
    underReplicated > 0 && wary(`${number(underReplicated)} under-replicated`),
    underMinIsr > 0 && bad(`${number(underMinIsr)} under min ISR`),
    offline > 0 && bad(`${number(offline)} offline`),
  );
  const verdict = `${bold(printable(place.title))} is ${healthy ? good('healthy') : bad('not healthy')}: ${counts.join(', ')}`;
  const above = [
    wrapped(verdict, columns),
    brokers.length > 0 ? renderBrokers(status, columns) : [],
    renderListeners(status, columns),
  ];
  const below = present(
    // The lines under the table have told of those.
    ...findings.filter(({ code }) => code !== 'OnProbation').map(headline),
    !healthy && `For causes and remedies: ${accent(printable(tidemark(place, 'doctor')))}`,
  ).flatMap((line) => wrapped(line, columns));
  const rowsLeft = rows - joined([...above, below]).length - 1;
  const map = replicaMap({ brokers, topics, total: cluster.topics }, { columns, rows: rowsLeft });
  return joined([...above, map, below]);
}

/** A cluster with one listener has its address where its name says. */
function renderListeners({ listeners = [] }: Status, columns: number): string[] {
  if (listeners.length < 2) return [];
  return listeners.flatMap(({ name, bootstrap }) =>
    wrapped(`Listener ${printable(name)}: ${bootstrap ? printable(bootstrap) : wary('no address yet')}`, columns),
  );
}

function joined(sections: readonly string[][]): string[] {
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}
