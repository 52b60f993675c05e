import type { V1Node, V1PersistentVolumeClaim, V1Pod } from '@kubernetes/client-node';
import type { Logger } from '../broker/host/logger.ts';
import type { ClusterSpec, ClusterStatus } from '../crds/cluster.ts';
import { CLUSTER_LABEL } from '../crds/kind.ts';
import { type Topic, type TopicStatus, topicNameOf } from '../crds/topic.ts';
import type { UserSpec, UserStatus } from '../crds/user.ts';
import type { KubeApi } from '../kube/api.ts';
import { BrokerMap } from '../kube/broker-map.ts';
import { CLAIM_SELECTOR, MANAGED_SELECTOR } from '../kube/names.ts';
import type { KubeObject, ObjectName, Stored } from '../kube/objects.ts';
import { MANAGED_KINDS, type ManagedKind } from './cluster/manifests.ts';
import { type Cache, dropManagedFields, Informer } from './runtime/informer.ts';
import type { IndexReader } from './runtime/object-index.ts';

// The API server has checked these against the definitions and filled in their defaults.
export type ClusterObject = Stored<KubeObject & { spec: ClusterSpec; status?: ClusterStatus }>;
export type TopicObject = Stored<KubeObject & { spec: Topic['spec']; status?: TopicStatus }>;
export type UserObject = Stored<KubeObject & { spec: UserSpec; status?: UserStatus }>;

/** All that the operator watches. It may not list Secrets, and reads its own by name. */
export class Caches {
  readonly clusters: Informer<ClusterObject>;
  readonly topics: Informer<TopicObject>;
  /** By namespace, cluster and the name of the topic. */
  readonly topicsByName: IndexReader<TopicObject>;
  /** By namespace and cluster. */
  readonly topicsByCluster: IndexReader<TopicObject>;
  readonly users: Informer<UserObject>;
  /** By namespace and cluster. */
  readonly usersByCluster: IndexReader<UserObject>;
  readonly pods: Informer<V1Pod>;
  readonly claims: Informer<V1PersistentVolumeClaim>;
  readonly nodes: Informer<V1Node>;
  readonly managed: Readonly<Record<ManagedKind, Informer>>;
  readonly all: readonly Cache[];
  readonly #namespaces: readonly string[];

  /** With no `namespaces`, it watches all. */
  constructor(api: KubeApi, log: Logger, namespaces: readonly string[]) {
    this.#namespaces = namespaces;
    const own = { namespaces, labelSelector: MANAGED_SELECTOR };
    this.clusters = new Informer(api, log, 'Cluster', { namespaces });
    this.topics = new Informer(api, log, 'Topic', { namespaces });
    this.topicsByName = this.topics.indexBy(
      (topic) => `${topic.metadata.namespace}/${topic.spec.cluster}/${topicNameOf(topic)}`,
    );
    this.topicsByCluster = this.topics.indexBy(({ metadata, spec }) => `${metadata.namespace}/${spec.cluster}`);
    this.users = new Informer(api, log, 'User', { namespaces });
    this.usersByCluster = this.users.indexBy(({ metadata, spec }) => `${metadata.namespace}/${spec.cluster}`);
    this.pods = new Informer(api, log, 'Pod', own);
    this.nodes = new Informer(api, log, 'Node', { trim: trimNode });
    this.claims = new Informer(api, log, 'PersistentVolumeClaim', { namespaces, labelSelector: CLAIM_SELECTOR });
    const managed = MANAGED_KINDS.map((kind) => [kind, new Informer(api, log, kind, { ...own, trim: keepWhole })]);
    this.managed = Object.fromEntries(managed);
    this.all = [
      this.clusters,
      this.topics,
      this.users,
      this.pods,
      this.claims,
      this.nodes,
      ...Object.values(this.managed),
    ];
    // A kind that changes seldom may show no sign of a restore by itself.
    for (const cache of this.all) {
      cache.onRewind(() => {
        for (const other of this.all) other.distrust();
      });
    }
  }

  /** Whether all that is known of a namespace, and of the nodes, is being kept current. */
  areCurrent(namespace: string): boolean {
    return this.all.every((cache) => cache.isCurrent(namespace));
  }

  /** A namespace that is gone or forbidden must not take the operator and its webhook from the others. */
  servesAny(): boolean {
    if (this.#namespaces.length === 0) return this.all.every((cache) => cache.staleMs === undefined);
    return this.#namespaces.some((namespace) => this.areCurrent(namespace));
  }

  /** Undefined also while it is being deleted. */
  liveCluster(name: ObjectName): ClusterObject | undefined {
    const cluster = this.clusters.get(name);
    return cluster?.metadata.deletionTimestamp === undefined ? cluster : undefined;
  }

  liveClusterNames(namespace: string): string[] {
    return this.clusters.list(namespace).flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.name));
  }

  podsOf(cluster: ObjectName): Stored<V1Pod>[] {
    return partsOf(cluster, this.pods);
  }

  claimsOf(cluster: ObjectName): Stored<V1PersistentVolumeClaim>[] {
    return partsOf(cluster, this.claims);
  }

  brokerMapOf(cluster: Pick<ClusterObject, 'metadata'>): BrokerMap {
    const { metadata } = cluster;
    const statefulSets = this.managedOf(metadata, 'StatefulSet');
    return BrokerMap.of(cluster, { statefulSets, pods: this.podsOf(metadata), claims: this.claimsOf(metadata) });
  }

  managedOf(cluster: ObjectName, kind: ManagedKind): Stored[] {
    return partsOf(cluster, this.managed[kind]);
  }

  topicsOf({ namespace, name }: ObjectName): TopicObject[] {
    return this.topicsByCluster.withKey(`${namespace}/${name}`);
  }

  topicCountOf({ namespace, name }: ObjectName): number {
    return this.topicsByCluster.countWithKey(`${namespace}/${name}`);
  }

  usersOf({ namespace, name }: ObjectName): UserObject[] {
    return this.usersByCluster.withKey(`${namespace}/${name}`);
  }
}

/** Its managed fields tell a person's edit from what a webhook has made of the operator's own write. */
function keepWhole(): void {}

function trimNode(node: Stored<V1Node>): void {
  dropManagedFields(node);
  const { addresses, conditions } = node.status ?? {};
  node.status = { addresses, conditions: conditions?.filter(({ type }) => type === 'Ready') };
}

function partsOf<Body extends KubeObject>({ namespace, name }: ObjectName, cache: Informer<Body>): Stored<Body>[] {
  return cache.list(namespace).filter(({ metadata }) => metadata.labels?.[CLUSTER_LABEL] === name);
}
