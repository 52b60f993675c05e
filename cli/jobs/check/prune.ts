// What becomes of the resources that the files lack, if a tool deletes all that it does not find in them.
import { isInternalTopic } from '../../../broker/metadata/topic-names.ts';
import { topicNameOf } from '../../../crds/topic.ts';
import type { Session } from '../../connect/session.ts';
import { bytes, counted } from '../../terminal/text.ts';
import type { Written } from './findings.ts';
import { clusterNameOf, type LiveCluster, type StoredResources, type StoredTopic } from './live.ts';

export interface Pruned {
  readonly kind: string;
  readonly name: string;
  /** Whether records would be deleted with it. */
  readonly deletesData: boolean;
  readonly effect: string;
}

type Fate = Pick<Pruned, 'deletesData' | 'effect'>;
type StoredResource = StoredResources['Cluster' | 'Topic' | 'User'][number];

/** The labels and annotations by which Flux, Argo CD, Helm and kubectl know what they have applied together. */
const APPLICATION_KEYS = [
  'kustomize.toolkit.fluxcd.io/name',
  'argocd.argoproj.io/tracking-id',
  'argocd.argoproj.io/instance',
  'app.kubernetes.io/instance',
  'meta.helm.sh/release-name',
  'applyset.kubernetes.io/part-of',
];

/** Those that delete data come first. Another Cluster's count only if they were applied together with the files' own. */
export async function prunedResources(
  session: Session,
  live: LiveCluster,
  stored: StoredResources,
  written: readonly Written[],
): Promise<Pruned[]> {
  const here = written.filter(({ namespace = stored.namespace }) => namespace === stored.namespace);
  const declared = new Set(here.flatMap(({ kind, name, isUnlisted }) => (isUnlisted ? [] : `${kind} ${name}`)));
  const files = new Map(here.map(({ kind, name, file }) => [`${kind} ${name}`, file]));
  const all = [...stored.Cluster, ...stored.Topic, ...stored.User];
  const applications = new Set(all.filter((each) => files.has(titleOf(each))).flatMap(applicationsOf));
  const lacking = all.filter((resource) => {
    const { deletionTimestamp, ownerReferences = [] } = resource.metadata;
    // One that has an owner was made by a program, and goes with that owner.
    if (declared.has(titleOf(resource)) || ownerReferences.length > 0 || deletionTimestamp !== undefined) return false;
    return clusterNameOf(resource) === stored.name || applicationsOf(resource).some((each) => applications.has(each));
  });
  const erased = lacking
    .filter((each) => each.kind === 'Cluster' && each.spec.deletionPolicy === 'Delete')
    .map(clusterNameOf);
  const gone = lacking.filter(({ kind }) => kind === 'Cluster').map(clusterNameOf);
  const keepsSecret = ({ spec }: StoredResources['User'][number]): boolean =>
    !erased.includes(spec.cluster) &&
    (spec.deletionPolicy ? spec.deletionPolicy === 'Retain' : gone.includes(spec.cluster));
  const pruned: Pruned[] = [];
  for (const resource of lacking) {
    const cluster = clusterNameOf(resource);
    const { deletesData, effect } =
      resource.kind === 'Topic'
        ? await topicFate(session, cluster === stored.name ? live : undefined, resource, erased.includes(cluster))
        : resource.kind === 'User'
          ? userFate(keepsSecret(resource))
          : clusterFate(erased.includes(cluster));
    const file = files.get(titleOf(resource));
    const cause = file === undefined ? '' : `No kustomization lists ${file}. `;
    pruned.push({ kind: resource.kind, name: resource.metadata.name, deletesData, effect: cause + effect });
  }
  return pruned.sort((a, b) => Number(b.deletesData) - Number(a.deletesData));
}

function titleOf({ kind, metadata }: StoredResource): string {
  return `${kind} ${metadata.name}`;
}

function applicationsOf({ metadata: { labels, annotations } }: StoredResource): string[] {
  return APPLICATION_KEYS.flatMap((key) => {
    // Argo CD's id goes on after a colon, with the resource's own name.
    const name = (annotations?.[key] ?? labels?.[key])?.split(':')[0];
    return name === undefined ? [] : `${key}=${name}`;
  });
}

function userFate(keepsSecret: boolean): Fate {
  const effect = keepsSecret
    ? 'Its login and its ACLs go, and its clients are shut out. Its Secret stays, for a User of the same name.'
    : 'Its login, its ACLs and its Secret go, and its clients are shut out.';
  return { deletesData: false, effect };
}

function clusterFate(deletesData: boolean): Fate {
  const effect = `The brokers stop, and their volumes ${deletesData ? 'are deleted with all topics and records' : 'stay'}.`;
  return { deletesData, effect };
}

/** `live` is undefined for another Cluster's Topic, of which only the status tells. */
async function topicFate(
  session: Session,
  live: LiveCluster | undefined,
  resource: StoredTopic,
  isClusterErased: boolean,
): Promise<Fate> {
  const { spec, status } = resource;
  const topic = topicNameOf(resource);
  const exists = live?.topics.has(topic) ?? status?.topicId !== undefined;
  if (!exists) return { deletesData: false, effect: 'It has no topic.' };
  // As for the operator, only a resource that has managed the topic may delete it.
  if (spec.deletionPolicy !== 'Delete' || status?.topicId === undefined || isInternalTopic(topic)) {
    const fate = isClusterErased
      ? `is deleted with the volumes of the Cluster ${spec.cluster}`
      : 'stays, with its records';
    return { deletesData: isClusterErased, effect: `The topic ${topic} ${fate}.` };
  }
  const content = (live && (await contentOf(session, topic))) ?? 'all its records';
  return {
    deletesData: true,
    effect: `The topic ${topic} is deleted, with ${content}, since deletionPolicy is Delete.`,
  };
}

/** Undefined if a partition has no leader to tell. */
async function contentOf(session: Session, topic: string): Promise<string | undefined> {
  let [records, size] = [0, 0];
  for (const { startOffset, highWatermark, replicaStates } of await session.read((admin) =>
    admin.partitions({ topic }),
  )) {
    records += (highWatermark ?? Number.NaN) - (startOffset ?? Number.NaN);
    size += Math.max(0, ...replicaStates.map(({ sizeBytes }) => sizeBytes ?? 0));
  }
  return Number.isNaN(records) ? undefined : `${counted(records, 'record')} (${bytes(size)})`;
}
