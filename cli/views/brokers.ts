import type { BrokerInfo, SurveyedBroker } from '../../admin-api/contract.ts';
import { onProbationFor } from '../../admin-api/probation-text.ts';
import type { Place } from '../connect/target.ts';
import { describeProbation, isOnProbation } from '../doctor/probation.ts';
import { bad, bar, dim, good, table, wary, widthOf } from '../terminal/style.ts';
import { bytes, counted, duration, number, present } from '../terminal/text.ts';
import { wrapped } from '../terminal/wrap.ts';

export type ShownBroker = BrokerInfo & {
  readonly survey: SurveyedBroker | undefined;
  /** Only if the Cluster has brokers outside its default pool. */
  readonly pool?: string | undefined;
};

export function withSurveys(
  brokers: readonly BrokerInfo[],
  survey: readonly SurveyedBroker[],
  place?: Place,
): ShownBroker[] {
  const pools = place?.kind === 'kubernetes' ? brokers.map(({ id }) => place.placeOf(id).pool) : [];
  const hasPools =
    place?.kind === 'kubernetes' && brokers.some(({ id }) => place.placeOf(id).statefulSet !== place.cluster);
  return brokers.map((broker, at) => ({
    ...broker,
    ...(hasPools && { pool: pools[at] }),
    survey: survey.find(({ id }) => id === broker.id),
  }));
}

export function renderBrokers(
  { brokers }: { readonly brokers: readonly ShownBroker[] },
  columns = Number.POSITIVE_INFINITY,
): string[] {
  const probations = brokers
    .filter(isOnProbation)
    .flatMap((broker) => [
      '',
      wary(`Broker ${broker.id} is ${onProbationFor(broker.probation)}`),
      ...describeProbation(broker).map((line) => `  ${line}`),
    ]);
  return [...brokerTable(brokers, columns), ...probations.flatMap((line) => wrapped(line, columns))];
}

const HEADINGS = {
  id: 'BROKER',
  pool: 'POOL',
  zone: 'ZONE',
  state: 'STATE',
  leads: '>LEADS',
  share: '',
  replicas: '>REPLICAS',
  outOfSync: '>OUT OF SYNC',
  lag: 'WORST LAG',
  lagTime: undefined,
  free: '>DISK FREE',
};
type Column = keyof typeof HEADINGS;
type Headings = Record<Column, string | undefined>;

/** What the table gives up, one step after another, until it fits. A column without a heading is left out. */
const NARROWINGS: readonly Partial<Headings>[] = [
  {},
  { share: undefined },
  { lag: undefined, lagTime: '>LAG' },
  { id: 'ID', free: '>FREE' },
  { replicas: undefined },
  { zone: undefined },
  { pool: undefined },
  { lagTime: undefined },
  { outOfSync: '>BEHIND' },
  { free: undefined },
];

function brokerTable(brokers: readonly ShownBroker[], columns: number): string[] {
  const rows = rowsOf(brokers);
  const headings: Headings = { ...HEADINGS, ...(!brokers.some(({ pool }) => pool) && { pool: undefined }) };
  let lines: string[] = [];
  for (const narrowing of NARROWINGS) {
    const shown = Object.entries(Object.assign(headings, narrowing)).filter(([, heading]) => heading !== undefined);
    lines = table(
      shown.map(([, heading]) => heading as string),
      rows.map((row) => shown.map(([column]) => row[column as Column])),
    );
    if (lines.every((line) => widthOf(line) <= columns)) break;
  }
  return lines;
}

function rowsOf(brokers: readonly ShownBroker[]): Record<Column, string>[] {
  const most = Math.max(...brokers.map(({ leaders }) => leaders));
  const lags = brokers.flatMap(({ survey }) => (survey?.answered ? survey.lagging : []));
  return brokers.map((broker) => {
    const { id, zone, replicas, leaders, survey } = broker;
    const outOfSync = broker.outOfSync + (broker.heldOut ?? 0);
    const [lag] = lags.filter(({ follower }) => follower === id).sort((a, b) => b.seconds - a.seconds);
    const disk = survey?.answered ? survey.disk : undefined;
    const lagTime = lag === undefined ? dim('-') : duration(lag.seconds);
    return {
      id: String(id),
      pool: broker.pool ?? '',
      zone: zone ?? dim('-'),
      state: stateOf(broker),
      leads: number(leaders),
      share: bar(leaders / most, 10),
      replicas: number(replicas),
      outOfSync: outOfSync > 0 ? wary(number(outOfSync)) : '0',
      lag:
        lag === undefined ? lagTime : `${lag.isLowerBound ? '? records' : counted(lag.records, 'record')}, ${lagTime}`,
      lagTime,
      free: disk?.full ? bad('full') : bytes(disk?.freeBytes ?? null),
    };
  });
}

function stateOf({ state, controller, demoted, leaving, replicas, probation, survey }: ShownBroker): string {
  const running = survey?.answered ? (survey.ready ? good('up') : wary('not ready')) : bad('silent');
  const health = { active: running, shuttingDown: wary('stopping'), fenced: bad('down') }[state];
  return present(
    health,
    controller && 'controller',
    probation && wary('on probation'),
    demoted && 'demoted',
    leaving && (replicas > 0 ? 'leaving' : 'drained'),
  ).join(', ');
}
