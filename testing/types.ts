/// <reference lib="esnext.disposable" preserve="true" />

/** By Kafka's names. As in a resource, a duration or a size may have a unit, such as `7d` or `1Gi`. */
export type Settings = Readonly<Record<string, string | number | boolean>>;

export interface TopicOptions {
  readonly name: string;
  readonly partitions?: number;
  /** It is capped to the number of brokers. */
  readonly replicas?: number;
  readonly config?: Settings;
}

export interface ClusterOptions {
  /** By default 1. Their ids count from 0. */
  readonly brokers?: number;
  readonly topics?: readonly TopicOptions[];
  /** YAML files, or folders of them, with Cluster, Topic and User resources. */
  readonly files?: readonly (string | URL)[];
  /** For every broker. They override those of a Cluster resource. */
  readonly config?: Settings;
  /** Prints the brokers' logs to standard output. */
  readonly logs?: boolean;
}

export interface Addresses {
  /** `host:port` of every broker, joined by commas, as `bootstrap.servers` takes them. */
  readonly bootstrap: string;
  /** The same as a list, in the order of the brokers' ids. */
  readonly brokers: string[];
}

/** A User's way in. Its ACLs and quotas bind whoever logs in so. */
export interface Login extends Addresses {
  readonly mechanism: 'SCRAM-SHA-512';
  readonly username: string;
  readonly password: string;
  /** Holds the files of the User's Secret, such as `java.properties` and `librdkafka.properties`. */
  readonly folder: string;
}

/** At its own addresses, clients need no login and may do everything. */
export interface TestCluster extends Addresses, AsyncDisposable {
  /** Its temporary folder. `tidemark --data-dir` reaches the cluster by it. */
  readonly directory: string;
  /** What the resources ask for and this cluster leaves out, such as more replicas than it has brokers. */
  readonly notes: readonly string[];
  /** Throws unless one of the files has a User of that name. */
  user(name: string): Login;
  /** Stops a broker as Kubernetes does: it hands over its leaderships first. */
  stopBroker(id: number): Promise<void>;
  /** Ends a broker at once, as a crash does. */
  killBroker(id: number): Promise<void>;
  /** Resolves once it serves clients at its old address and, if no other broker is down, has caught up. */
  startBroker(id: number): Promise<void>;
  /** Ends every process and deletes the folder. */
  stop(): Promise<void>;
}
