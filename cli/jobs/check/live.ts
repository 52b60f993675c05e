// What a running cluster has now. Everything here only reads.
import type { BrokerInfo, TopicSummary, UserInfo } from '../../../admin-api/contract.ts';
import type { Cluster, Resource } from '../../../apply/resource.ts';
import type { HostingCluster } from '../../../apply/slips.ts';
import { FIRST_FORMAT } from '../../../broker/protocol/formats.ts';
import { topicDefaultsOf } from '../../../broker/settings/broker-config.ts';
import type { ConfigValues } from '../../../broker/settings/setting.ts';
import { ALL_TOPIC_SETTINGS } from '../../../broker/settings/topic-settings.ts';
import type { ClusterSpec } from '../../../crds/cluster.ts';
import type { Topic, TopicStatus } from '../../../crds/topic.ts';
import type { User, UserStatus } from '../../../crds/user.ts';
import { selectorLabels, selectorText } from '../../../kube/names.ts';
import type { Stored } from '../../../kube/objects.ts';
import type { Session } from '../../connect/session.ts';
import type { KubernetesResources } from '../../connect/target.ts';
import type { Entry } from './findings.ts';

export type StoredTopic = Stored<Topic & { status?: TopicStatus }>;
export type StoredUser = Stored<User & { status?: UserStatus }>;

/** The resources of the Cluster's whole namespace, by kind. */
export interface StoredResources {
  readonly namespace: string;
  readonly name: string;
  readonly spec: ClusterSpec | undefined;
  readonly Cluster: readonly Stored<Cluster>[];
  readonly Topic: readonly StoredTopic[];
  readonly User: readonly StoredUser[];
  /** Those of the Cluster's brokers, past and present. None if they may not be listed. */
  readonly claims: readonly Stored[];
}

export interface LiveCluster {
  readonly summary: HostingCluster;
  readonly brokers: readonly BrokerInfo[];
  readonly format: number;
  readonly zones: readonly string[];
  /** The broker settings that are kept in the metadata. */
  readonly config: ConfigValues;
  /** By topic key. */
  readonly defaults: ConfigValues;
  readonly topics: ReadonlyMap<string, TopicSummary>;
  readonly users: ReadonlyMap<string, UserInfo>;
  readonly kubernetes: StoredResources | undefined;
  /** Whether the resource is meant for this cluster. Outside Kubernetes a cluster has no name, and all are. */
  holds(entry: Entry): boolean;
}

export async function observe(session: Session): Promise<LiveCluster> {
  const { kubernetes: access } = session.target;
  const [[info, brokers, config, topics, users], kubernetes] = await Promise.all([
    session.read((admin) =>
      Promise.all([admin.cluster(), admin.brokers(), admin.config(), admin.topics(), admin.users()]),
    ),
    access && storedResources(access),
  ]);
  // Only a topic's answer includes the defaults that come from the brokers' own configuration.
  const anyTopic = topics[0]?.name;
  const sample = anyTopic === undefined ? undefined : await session.read((admin) => admin.briefTopic(anyTopic));
  const defaults = sample?.defaults ?? topicDefaultsOf(config);
  const staying = brokers.filter(({ leaving }) => !leaving);
  const byBrokerKey = Object.entries(defaults).map(([key, value]) => [
    ALL_TOPIC_SETTINGS[key]?.brokerKey ?? key,
    value,
  ]);
  return {
    summary: { brokers: staying.length, config: Object.fromEntries(byBrokerKey) },
    brokers,
    format: info.format ?? FIRST_FORMAT,
    zones: [...new Set(staying.flatMap(({ zone }) => zone ?? []))].sort(),
    config,
    defaults,
    topics: new Map(topics.map((topic) => [topic.name, topic])),
    users: new Map(users.map((user) => [user.name, user])),
    kubernetes,
    holds: ({ namespace, resource }) =>
      kubernetes === undefined ||
      ((namespace ?? kubernetes.namespace) === kubernetes.namespace && clusterNameOf(resource) === kubernetes.name),
  };
}

export function clusterNameOf(resource: Resource): string {
  return resource.kind === 'Cluster' ? resource.metadata.name : resource.spec.cluster;
}

async function storedResources({ api, name: { namespace, name } }: KubernetesResources): Promise<StoredResources> {
  const list = async <Body>(kind: Resource['kind']): Promise<Stored<Body>[]> =>
    (await api.list<Body>(kind, namespace)).items;
  const [clusters, topics, users, claims] = await Promise.all([
    list<Cluster>('Cluster'),
    list<Topic>('Topic'),
    list<User>('User'),
    api.list('PersistentVolumeClaim', namespace, selectorText(selectorLabels(name))).then(
      ({ items }) => items,
      () => [],
    ),
  ]);
  const spec = clusters.find(({ metadata }) => metadata.name === name)?.spec;
  return { namespace, name, spec, Cluster: clusters, Topic: topics, User: users, claims };
}
