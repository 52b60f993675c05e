import type { V1Pod } from '@kubernetes/client-node';
import type { Logger } from '../broker/host/logger.ts';
import type { ClusterSpec, ClusterStatus } from '../crds/cluster.ts';
import { CLUSTER_LABEL } from '../crds/kind.ts';
import type { Topic, TopicStatus } from '../crds/topic.ts';
import { MANAGED_KINDS, type ManagedKind } from './cluster/manifests.ts';
import { MANAGED_SELECTOR } from './cluster/names.ts';
import { ZONE_LABEL } from './cluster/pod.ts';
import type { KubeApi } from './kube/api.ts';
import { Informer } from './kube/informer.ts';
import type { KubeObject, ObjectName, Stored } from './kube/objects.ts';

// The API server has checked these against the definitions and filled in their defaults.
export type ClusterObject = Stored<KubeObject & { spec: ClusterSpec; status?: ClusterStatus }>;
export type TopicObject = Stored<KubeObject & { spec: Topic['spec']; status?: TopicStatus }>;

/** All that the operator watches. It may not list Secrets, and reads its own by name. */
export class Caches {
  readonly clusters: Informer<ClusterObject>;
  readonly topics: Informer<TopicObject>;
  readonly pods: Informer<V1Pod>;
  readonly nodes: Informer;
  readonly managed: Readonly<Record<ManagedKind, Informer>>;
  readonly all: readonly Pick<Informer, 'start' | 'stop' | 'synced'>[];

  constructor(api: KubeApi, log: Logger) {
    this.clusters = new Informer(api, log, 'Cluster');
    this.topics = new Informer(api, log, 'Topic');
    this.pods = new Informer(api, log, 'Pod', MANAGED_SELECTOR);
    this.nodes = new Informer(api, log, 'Node', ZONE_LABEL);
    this.nodes.onChange((node) => Object.assign(node, { status: undefined }));
    const managed = MANAGED_KINDS.map((kind) => [kind, new Informer(api, log, kind, MANAGED_SELECTOR)]);
    this.managed = Object.fromEntries(managed);
    this.all = [this.clusters, this.topics, this.pods, this.nodes, ...Object.values(this.managed)];
  }

  podsOf({ namespace, name }: ObjectName): Stored<V1Pod>[] {
    return this.pods.list(namespace).filter(({ metadata }) => metadata.labels?.[CLUSTER_LABEL] === name);
  }

  /** Sorted, so that the same nodes give the same text. */
  zonesByNode(): Record<string, string> {
    const zones = this.nodes.list().map(({ metadata }) => [metadata.name, metadata.labels?.[ZONE_LABEL]]);
    return Object.fromEntries(zones.sort());
  }
}
