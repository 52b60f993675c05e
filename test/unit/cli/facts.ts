import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { BrokerMap } from '../../../kube/broker-map.ts';

const MAP = new BrokerMap('events', [['fast', 100]]);
/** Of a place in Kubernetes. */
export const BROKER_NAMES = { podOf: (id: number) => MAP.pod(id), placeOf: (id: number) => MAP.place(id) };
const IDS = [0, 1, 2];

export const PARTITION = {
  topic: 'orders',
  partition: 0,
  leader: 0,
  replicas: IDS,
  isr: IDS,
  minIsr: 2,
  adding: [],
  offline: [],
};

interface Differences {
  /** By id. */
  readonly brokers?: Record<number, object>;
  readonly reports?: Record<number, object>;
  readonly [fact: string]: unknown;
}

/** What `doctor` gathers of three brokers on Kubernetes, which are healthy but for the differences. */
export function factsOf({ brokers = {}, reports = {}, ...others }: Differences = {}) {
  const broker = { state: 'active', zone: null, replicas: 30, leaders: 10, outOfSync: 0, dueToLead: 0 };
  const report = {
    answered: true,
    ready: true,
    disk: { full: false, freeBytes: 500, sizeBytes: 1000 },
    control: { hearsController: true, storeFailure: null },
  };
  return {
    place: {
      kind: 'kubernetes',
      ...BROKER_NAMES,
      title: 'events',
      kubectl: 'kubectl',
      cluster: 'events',
      flags: '',
    },
    cluster: { servedBy: { id: 0, registered: true }, topics: 1, partitions: { total: 30 } },
    probes: [],
    brokers: IDS.map((id) => ({ id, ...broker, ...brokers[id] })),
    survey: IDS.map((id) => ({ id, ...report, lagging: [], ...reports[id] })),
    topics: [],
    unhealthy: [],
    ...others,
  };
}

/** Each finding's code, and its broker if it has one. */
export function summaryOf(facts: ReturnType<typeof factsOf>): string[] {
  return diagnose(facts).map(({ code, broker }) => (broker === undefined ? code : `${code} ${broker}`));
}
