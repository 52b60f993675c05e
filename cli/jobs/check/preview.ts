// What applying the files would do to a running cluster, by the operator's own plans.
import { refusedChanges } from '../../../apply/admission/changes.ts';
import type { Resource } from '../../../apply/resource.ts';
import { nameProblem } from '../../../apply/topic-plan.ts';
import { collisionKey, isInternalTopic } from '../../../broker/metadata/topic-names.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import { memberCountOf } from '../../../crds/cluster-pools.ts';
import { type Topic, topicNameOf } from '../../../crds/topic.ts';
import type { Session } from '../../connect/session.ts';
import { recordsAtStake, type Stake } from '../records-at-stake.ts';
import { compareCluster } from './compare-cluster.ts';
import { addsPool } from './compare-pools.ts';
import { compareTopic, type Outlook } from './compare-topic.ts';
import { compareUser } from './compare-user.ts';
import { type Comparison, type Difference, fieldDifferences, withEffects } from './differences.ts';
import { type Entry, type Finding, findingOf, ofKind } from './findings.ts';
import { clusterNameOf, type LiveCluster, type StoredTopic, type StoredUser } from './live.ts';
import { type Pruned, prunedResources } from './prune.ts';
import type { ResourceFiles } from './read.ts';

export interface Change {
  readonly kind: Resource['kind'];
  readonly name: string;
  /** `adopt` is for a resource that is new in this cluster, and whose topic or user exists. */
  readonly action: 'create' | 'adopt' | 'update';
  readonly differences: readonly Difference[];
}

export interface Preview {
  readonly cluster: string;
  readonly changes: readonly Change[];
  readonly unchanged: number;
  /** Resources of other clusters, and those that have an error. */
  readonly notCompared: number;
  /** The topics whose records would go sooner, those with the most first. */
  readonly losses: readonly (Stake & { readonly topic: string })[];
  /** Empty outside Kubernetes, and if a file could not be read. */
  readonly pruned: readonly Pruned[];
}

type StoredResource = Resource & { readonly status?: object };

/** The fields that only the stored resource can tell, since the brokers do not know them. */
const RESOURCE_FIELDS = /^(cluster|deletionPolicy|listener|mountPath|paused)$/;
const TOPICS_AT_ONCE = 8;

export async function previewOf(
  session: Session,
  live: LiveCluster,
  files: ResourceFiles,
): Promise<{ preview: Preview; findings: Finding[] }> {
  const { kubernetes } = live;
  const all: StoredResource[] = kubernetes ? [...kubernetes.Cluster, ...kubernetes.Topic, ...kubernetes.User] : [];
  const stored = new Map(all.map((each) => [`${each.kind} ${each.metadata.name}`, each]));
  const storedOf = ({ kind, name, namespace }: Entry): StoredResource | undefined =>
    (namespace ?? kubernetes?.namespace) === kubernetes?.namespace ? stored.get(`${kind} ${name}`) : undefined;
  const findings: Finding[] = [];
  const admitted = files.entries.filter((entry) => {
    const before = storedOf(entry);
    const refused = before === undefined ? [] : refusedChanges(entry.resource, before);
    for (const problem of refused) findings.push(findingOf('error', entry, problem));
    return refused.length === 0 && live.holds(entry);
  });

  const changes: Change[] = [];
  let [unchanged, compared] = [0, 0];
  const record = (entry: Entry, comparison: Comparison): void => {
    const { kind, metadata, spec } = entry.resource;
    const before = storedOf(entry);
    for (const problem of comparison.problems) findings.push(findingOf('error', entry, problem));
    const ofResource = before && kind !== 'Cluster' ? resourceDifferences(before, entry.resource) : [];
    const differences = [...comparison.differences, ...ofResource];
    if (spec.paused && differences.length > 0)
      differences.push({ field: 'paused', effect: 'The changes wait until it ends.' });
    const isNewHere = before === undefined || clusterNameOf(before) !== clusterNameOf(entry.resource);
    const action = comparison.isNew ? 'create' : kubernetes && isNewHere ? 'adopt' : 'update';
    if (action !== 'update' || differences.length > 0) changes.push({ kind, name: metadata.name, action, differences });
    else if (comparison.problems.length === 0) unchanged++;
    else return;
    compared++;
  };

  const topics = ofKind(admitted, 'Topic');
  const [cluster] = ofKind(admitted, 'Cluster');
  const spec = cluster?.resource.spec;
  const ofCluster = spec && compareCluster(spec, live, new Set(topics.map(({ resource }) => topicNameOf(resource))));
  if (cluster && ofCluster) record(cluster, ofCluster);
  const outlook: Outlook = {
    live,
    defaults: ofCluster?.defaults ?? live.defaults,
    format: Math.max(live.format, spec?.format ?? 0),
    gainsBrokers:
      spec !== undefined && (memberCountOf(spec) > live.summary.brokers || addsPool(spec, live.kubernetes?.spec)),
  };
  const namesByKey = new Map([...live.topics.keys()].map((name) => [collisionKey(name), name]));
  const managers = managersOf(live);
  const configs = new Map<string, ConfigValues>();
  for (const entry of topics) {
    const comparison = compareTopic(entry.resource, outlook, namesByKey);
    record(entry, comparison);
    findings.push(...conflicts(entry, managers));
    if (comparison.config !== undefined) configs.set(topicNameOf(entry.resource), comparison.config);
  }
  for (const entry of ofKind(admitted, 'User')) {
    record(entry, compareUser(entry.resource, outlook, (storedOf(entry) as StoredUser | undefined)?.status?.username));
  }

  const preview = {
    cluster: session.place.title,
    changes,
    unchanged,
    notCompared: files.written.length - compared,
    losses: await lossesOf(session, outlook, configs),
    pruned: kubernetes && files.isWhole ? await prunedResources(session, live, kubernetes, files.written) : [],
  };
  return { preview, findings };
}

function resourceDifferences(before: Resource, after: Resource): Difference[] {
  const differences = fieldDifferences(before.spec, after.spec).filter(({ field }) => RESOURCE_FIELDS.test(field));
  const deletes = after.kind === 'Topic' && after.spec.deletionPolicy === 'Delete';
  return withEffects(differences, { deletionPolicy: deletes && 'Deleting the resource then deletes the topic.' });
}

/** By the name of the topic. */
function managersOf({ kubernetes }: LiveCluster): Map<string, StoredTopic> {
  const managers = kubernetes?.Topic.filter(({ spec, status }) => spec.cluster === kubernetes.name && status?.topicId);
  return new Map(managers?.map((each) => [topicNameOf(each), each]));
}

/** A Topic that is renamed in the files is a new one beside the old. It takes over once a prune has deleted that. */
function conflicts(entry: Entry<Topic>, managers: ReadonlyMap<string, StoredTopic>): Finding[] {
  const { metadata, spec } = managers.get(topicNameOf(entry.resource)) ?? entry.resource;
  if (metadata.name === entry.name) return [];
  const deletes = spec.deletionPolicy === 'Delete';
  const remedy = deletes
    ? 'Deleting that one would delete the records, so set its deletionPolicy to Retain first'
    : 'This one is not Ready until that is deleted, which leaves the topic as it is';
  const problem = nameProblem(entry.resource, `the Topic ${metadata.name} already manages this topic. ${remedy}`);
  return [findingOf(deletes ? 'error' : 'warning', entry, problem)];
}

/** Also of the topics that the files do not name, since a Cluster's defaults reach those too. */
async function lossesOf(
  session: Session,
  { live, defaults }: Outlook,
  configs: ReadonlyMap<string, ConfigValues>,
): Promise<Preview['losses']> {
  const losses: (Stake & { topic: string })[] = [];
  const waiting = [...live.topics.values()].filter(({ name }) => !isInternalTopic(name)).values();
  const work = async (): Promise<void> => {
    for (const { name: topic, config } of waiting) {
      const after = { ...defaults, ...(configs.get(topic) ?? config) };
      const stake = await recordsAtStake(session, topic, { ...live.defaults, ...config }, after);
      if (stake !== undefined) losses.push({ topic, ...stake });
    }
  };
  await Promise.all(Array.from({ length: TOPICS_AT_ONCE }, work));
  return losses.sort((a, b) => b.records - a.records || a.topic.localeCompare(b.topic));
}
