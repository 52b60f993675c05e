import type { BrokerInfo, ClusterInfo, PartitionInfo, SurveyedBroker, TopicInfo } from '../../admin-api/contract.ts';
import type { Place } from '../connect/target.ts';
import type { Finding } from '../doctor/finding.ts';
import { accent, bad, bar, bold, dim, good, table, wary } from '../terminal/style.ts';
import { tidemark } from '../terminal/suggest.ts';
import { bytes, counted, duration, number, present, printable } from '../terminal/text.ts';
import { headline } from './findings.ts';

export interface Status {
  readonly healthy: boolean;
  readonly cluster: ClusterInfo;
  readonly brokers: readonly (BrokerInfo & { readonly survey: SurveyedBroker | undefined })[];
  /** Those on the map: the most troubled first, and not all if there are many. */
  readonly topics: readonly TopicInfo[];
  readonly findings: readonly Finding[];
}

/** Each has its own shape, so that the map reads without colour. */
const MARKS = {
  leader: accent('●'),
  'in sync': good('○'),
  'out of sync': wary('!'),
  joining: accent('+'),
  'no leader': bad('✗'),
  'no replica': dim('·'),
};
type ReplicaRole = keyof typeof MARKS;

export function renderStatus(status: Status, place: Place, columns: number): string[] {
  const { healthy, cluster, findings } = status;
  const { total, underReplicated, underMinIsr, offline } = cluster.partitions;
  const counts = present(
    counted(cluster.topics, 'topic'),
    counted(total, 'partition'),
    underReplicated > 0 && wary(`${number(underReplicated)} under-replicated`),
    underMinIsr > 0 && bad(`${number(underMinIsr)} under min ISR`),
    offline > 0 && bad(`${number(offline)} offline`),
  );
  const sections = [
    [`${bold(printable(place.title))} is ${healthy ? good('healthy') : bad('not healthy')}: ${counts.join(', ')}`],
    status.brokers.length > 0 ? brokerTable(status) : [],
    status.topics.length > 0 ? replicaMap(status, columns) : [],
    present(
      ...findings.map(headline),
      !healthy && `For causes and remedies: ${accent(printable(tidemark(place, 'doctor')))}`,
    ),
  ];
  return sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}

function brokerTable({ brokers }: Status): string[] {
  const most = Math.max(...brokers.map(({ leaders }) => leaders));
  const lags = brokers.flatMap(({ survey }) => (survey?.answered ? survey.lagging : []));
  const rows = brokers.map((broker) => {
    const { id, zone, replicas, outOfSync, leaders, survey } = broker;
    const [lag] = lags.filter(({ follower }) => follower === id).sort((a, b) => b.seconds - a.seconds);
    const disk = survey?.answered ? survey.disk : undefined;
    return [
      String(id),
      zone ?? dim('-'),
      stateOf(broker),
      number(leaders),
      bar(leaders / most, 10),
      number(replicas),
      outOfSync > 0 ? wary(number(outOfSync)) : '0',
      lag === undefined
        ? dim('-')
        : `${lag.isLowerBound ? '? records' : counted(lag.records, 'record')}, ${duration(lag.seconds)}`,
      disk?.full ? bad('full') : bytes(disk?.freeBytes ?? null),
    ];
  });
  return table(['BROKER', 'ZONE', 'STATE', '>LEADS', '', '>REPLICAS', '>OUT OF SYNC', 'WORST LAG', '>DISK FREE'], rows);
}

function stateOf({ state, controller, demoted, leaving, survey }: Status['brokers'][number]): string {
  const running = survey?.answered ? (survey.ready ? good('up') : wary('not ready')) : bad('silent');
  const health = { active: running, shuttingDown: wary('stopping'), fenced: bad('down') }[state];
  return present(health, controller && 'controller', demoted && 'demoted', leaving && 'leaving').join(', ');
}

/** A row for each topic and a column for each broker, with a mark for each partition, or counts where those do not fit. */
function replicaMap({ cluster, brokers, topics }: Status, columns: number): string[] {
  const room = (columns - Math.max(...topics.map(({ name }) => name.length), 5)) / brokers.length - 2;
  const used = new Set<ReplicaRole>();
  const cell = ({ partitionStates }: TopicInfo, id: number): string => {
    const roles = partitionStates.map((partition) => roleOf(partition, id));
    const fits = roles.length <= Math.max(room, 8);
    const shown = fits ? roles : roles.filter((role) => role !== 'no replica');
    for (const role of shown) used.add(role);
    if (fits) return shown.map((role) => MARKS[role]).join('');
    const counts = Object.entries(MARKS).map(([name, mark]) => [shown.filter((each) => each === name).length, mark]);
    return counts.flatMap(([count, mark]) => (count === 0 ? [] : `${count}${mark}`)).join(' ');
  };
  const rows = topics.map((topic) => [topic.name, ...brokers.map(({ id }) => cell(topic, id))]);
  const hidden = cluster.topics - topics.length;
  const legend = Object.entries(MARKS).filter(([name]) => used.has(name as ReplicaRole));
  return present(
    ...table(['TOPIC', ...brokers.map(({ id }) => `BROKER ${id}`)], rows),
    hidden > 0 && dim(`and ${counted(hidden, 'more topic')}`),
    legend.map(([name, mark]) => `${mark} ${dim(name)}`).join('  '),
  );
}

function roleOf({ replicas, leader, isr, adding }: PartitionInfo, id: number): ReplicaRole {
  if (!replicas.includes(id)) return 'no replica';
  if (leader === null) return 'no leader';
  if (leader === id) return 'leader';
  if (isr.includes(id)) return 'in sync';
  return adding.includes(id) ? 'joining' : 'out of sync';
}
