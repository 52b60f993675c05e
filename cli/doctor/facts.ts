import type {
  BrokerInfo,
  ClusterInfo,
  FormatInfo,
  GroupList,
  GroupSummary,
  LayoutInfo,
  OpenTransaction,
  PartitionDetail,
  ReassignmentList,
  SurveyedBroker,
  TopicSummary,
  UserInfo,
} from '../../admin-api/contract.ts';
import type { Probe, Session } from '../connect/session.ts';
import type { Place, Troubles } from '../connect/target.ts';
import type { LoadFacts } from './load.ts';
import type { ReaderOf } from './readers.ts';

/** Each waits half a second for a broker's count. */
const MAX_REPEATED_SURVEYS = 10;

/** All that `doctor` and `status` go by. */
export interface Facts {
  readonly place: Place;
  readonly cluster: ClusterInfo;
  readonly probes: readonly Probe[];
  readonly survey: readonly SurveyedBroker[];
  /** These are empty if the broker that answered has no current metadata. */
  readonly brokers: readonly BrokerInfo[];
  readonly topics: readonly TopicSummary[];
  /** Only those without a leader are sure to have `replicaStates`. */
  readonly unhealthy: readonly PartitionDetail[];
  readonly layout?: LayoutInfo;
  /** Only `doctor` asks for it, and no broker of release 0.1.0 has it. */
  readonly load?: LoadFacts;
  readonly moves?: ReassignmentList;
  readonly transactions?: readonly OpenTransaction[];
  /** Only `doctor` asks for them. A coordinator of release 0.1.0 tells of no trouble. */
  readonly groups?: GroupList;
  /** Only `doctor` has it, and only for a Cluster with logins. */
  readonly readerOf?: ReaderOf;
  readonly users?: readonly UserInfo[];
  /** Missing if the broker that answered is of release 0.1.0. */
  readonly format?: FormatInfo;
  readonly kubernetes?: Troubles & {
    /** By topic name. */
    readonly topicResources: ReadonlyMap<string, string>;
  };
}

/** What follows from the metadata alone is taken from `earlier`, if the metadata is the same. */
export async function gatherFacts(session: Session, earlier?: Facts): Promise<Facts> {
  const [fromBrokers, kubernetes] = await Promise.all([askBrokers(session, earlier), askKubernetes(session)]);
  const probes = session.probes.map(({ name, cluster, failure }) => ({ name, cluster, failure }));
  return { place: session.place, probes, ...fromBrokers, kubernetes };
}

/** Also reads users, groups and the format, and waits a while for brokers that still search their volumes for a loss. */
export async function gatherWholeFacts(session: Session): Promise<Facts> {
  // They take longest, so they are asked for first. If that fails, they are asked for again below.
  const asked = session.admin.groups().catch(() => undefined);
  let facts = await gatherFacts(session);
  for (
    let count = 0;
    count < MAX_REPEATED_SURVEYS && reportsOf(facts).some((each) => each.isCountingSetAside);
    count++
  ) {
    facts = { ...facts, survey: (await session.read((admin) => admin.survey())).brokers };
  }
  if (!facts.cluster.servedBy.registered) return facts;
  const first = await asked;
  // A broker that answered the survey was only busy.
  const isWorthRepeating = first !== undefined && hasGaps(first) && facts.survey.every(({ answered }) => answered);
  const early = isWorthRepeating ? undefined : first;
  return session.read(async (admin) => {
    const [users, groups, cluster] = await Promise.all([admin.users(), early ?? admin.groups(), admin.cluster()]);
    return { ...facts, users, groups, format: cluster.format === undefined ? undefined : await admin.format() };
  });
}

/** Whether some coordinator, or some leader that it asked, did not answer. */
export function hasGaps({ groups, unavailablePartitions }: GroupList): boolean {
  return unavailablePartitions > 0 || groups.some(hasUnknownLag);
}

export function hasUnknownLag({ topics, lagSeconds }: GroupSummary): boolean {
  return topics.length > 0 && lagSeconds === null;
}

export function hasSameMetadata(cluster: ClusterInfo, earlier: ClusterInfo): boolean {
  const isCurrent = cluster.servedBy.registered && earlier.servedBy.registered;
  const versionOf = (info: ClusterInfo): string => `${info.clusterId}/${info.controllerEpoch}/${info.metadataVersion}`;
  return isCurrent && versionOf(cluster) === versionOf(earlier);
}

function askBrokers(session: Session, earlier: Facts | undefined): Promise<Omit<Facts, 'place' | 'probes'>> {
  return session.read(async (admin) => {
    const cluster = await admin.cluster();
    if (!cluster.servedBy.registered) {
      return { cluster, survey: (await admin.survey()).brokers, brokers: [], topics: [], unhealthy: [] };
    }
    const known = earlier && hasSameMetadata(cluster, earlier.cluster) ? earlier : undefined;
    // Release 0.1.0 has no formats, and refuses the option.
    const replicaStates = cluster.format === undefined ? undefined : 'offline';
    const [survey, brokers, topics, unhealthy, layout, moves, transactions] = await Promise.all([
      admin.survey(),
      admin.brokers(),
      known?.topics ?? admin.topics(),
      known && cluster.partitions.offline === 0
        ? known.unhealthy
        : admin.partitions({ only: 'unhealthy', replicaStates }),
      admin.layout(),
      known?.moves ?? admin.reassignments(),
      admin.transactions(),
    ]);
    return { cluster, survey: survey.brokers, brokers, topics, unhealthy, layout, moves, transactions };
  });
}

/** It only sharpens the findings, so they do without it if the API server fails or the user may not read it. */
async function askKubernetes({ target: { kubernetes } }: Session): Promise<Facts['kubernetes']> {
  if (kubernetes === undefined) return undefined;
  return Promise.all([kubernetes.troubles(), kubernetes.topicResources()]).then(
    ([troubles, topicResources]) => ({ ...troubles, topicResources }),
    () => undefined,
  );
}

export type Report = Extract<SurveyedBroker, { answered: true }>;

export function reportsOf({ survey }: Facts): Report[] {
  return survey.filter((each) => each.answered);
}
