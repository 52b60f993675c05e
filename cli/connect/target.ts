import type { AdminClientOptions } from '../../admin-api/client.ts';
import type { Address } from '../../broker/host/network.ts';
import type { ClusterSpec, ClusterStatus } from '../../crds/cluster.ts';
import type { KubeApi } from '../../kube/api.ts';
import type { BrokerPlace } from '../../kube/broker-map.ts';
import type { ObjectName } from '../../kube/objects.ts';
import type { ListenerSecurity, SecurityOptions } from './security.ts';

export interface TargetOptions extends SecurityOptions {
  readonly dataDir?: string;
  readonly cluster?: string;
  readonly namespace?: string;
  readonly context?: string;
  readonly kubeconfig?: string;
  readonly url?: string;
  readonly tokenFile?: string;
  /** Set by `kubectl tidemark`. */
  readonly isKubectl?: boolean;
}

/** Where a cluster runs, which decides the advice that fits it. */
export type Place = {
  /** As a heading calls it. */
  readonly title: string;
  /** What a suggested command must end with to reach the same cluster. */
  readonly flags: string;
} & (
  | { readonly kind: 'local'; readonly directory: string }
  | {
      readonly kind: 'kubernetes';
      readonly cluster: string;
      readonly kubectl: string;
      podOf(brokerId: number): string;
      placeOf(brokerId: number): BrokerPlace;
    }
  | { readonly kind: 'remote' }
);

export interface Troubles {
  readonly notReady: string | undefined;
  readonly pods: Readonly<Record<number, string | undefined>>;
  /** What the remedies go by. */
  readonly spec?: ClusterSpec;
  readonly listeners?: ClusterStatus['listeners'];
}

export interface AdminEndpoint {
  readonly name: string;
  readonly url: string;
  /** For https. Outside Kubernetes, --ca-file replaces `ca`. */
  readonly tls?: { readonly ca?: string; readonly servername?: string };
  /** Only where the way to `url` crosses no network, or is encrypted. */
  readonly openTunnel?: AdminClientOptions['openTunnel'];
  /** Why the way to it failed, where that says more than the failed request. */
  readonly failure?: string | undefined;
}

/** How to reach the brokers' client ports. */
export interface KafkaRoute {
  readonly bootstrap: readonly BrokerAddress[];
  /** The address to dial for one that a broker advertises. By default it is that one. */
  dial?(broker: BrokerAddress): Promise<Address & { readonly failure?: string | undefined }>;
  /** Absent if only the options can tell. */
  readonly security?: ListenerSecurity;
}
export type BrokerAddress = Address & { readonly nodeId?: number };

export interface RouteOptions {
  /** By default that of `user`, or else CLIENT. */
  readonly listener?: string;
  /** Whose stored credentials are wanted. */
  readonly user?: string;
}

/** What a client means to do with records. */
export interface RecordAccess {
  readonly topic: string;
  readonly operation: 'Read' | 'Write';
  readonly group?: string;
}

/** What the command reads and changes in Kubernetes itself. */
export interface KubernetesResources {
  readonly api: KubeApi;
  /** Of the Cluster. */
  readonly name: ObjectName;
  /** What Kubernetes knows to be wrong: with the Cluster, and by broker id with its Pods. */
  troubles(): Promise<Troubles>;
  /** The names of the Topic resources, by the topic that each manages. */
  topicResources(): Promise<Map<string, string>>;
  /** Fails if the spec changes between the read and the write. */
  changeDemoted(change: (demoted: readonly number[]) => number[]): Promise<void>;
}

/** A cluster, and the ways to it. */
export interface Target {
  readonly place: Place;
  /** Absent in a broker's own Pod, which may read no resources. */
  readonly kubernetes?: KubernetesResources;
  token(): Promise<string>;
  adminEndpoints(): Promise<AdminEndpoint[]>;
  /** Absent if only the brokers can tell. */
  kafkaRoute?(options: RouteOptions): Promise<KafkaRoute>;
  /** The values of --user that would do. It is empty if none would, or if the listener wants no login. */
  usersWhoMay?(access: RecordAccess, listener?: string): Promise<string[]>;
}

/** The namespace has no Cluster at all. */
export class NoCluster extends Error {
  readonly api: KubeApi;
  readonly namespace: string;
  /** How a suggested command for this namespace starts. */
  readonly kubectl: string;

  constructor(api: KubeApi, namespace: string, kubectl: string) {
    super(`Namespace ${namespace} has no Cluster. Name another with -n.`);
    this.api = api;
    this.namespace = namespace;
    this.kubectl = kubectl;
  }
}

/** A cluster was named, and nothing can be learnt of it. */
export class Unreachable extends Error {
  readonly what: 'apiServer' | 'brokers';
  readonly causes: readonly string[];

  constructor(what: Unreachable['what'], summary: string, causes: readonly string[]) {
    super([summary, ...causes].join('\n  '));
    this.what = what;
    this.causes = causes;
  }
}
