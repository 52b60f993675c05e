// The real reconcilers of Topics and Users, between an API server and brokers that are kept in memory.
import { AdminError } from '../../../admin-api/client.ts';
import { topicSchema } from '../../../crds/topic.ts';
import { userSchema } from '../../../crds/user.ts';
import { KubeError } from '../../../kube/api.ts';
import { OperatorMetrics } from '../../../operator/metrics/operator-metrics.ts';
import { reconcileTopic } from '../../../operator/topic/reconcile.ts';
import { reconcileUser } from '../../../operator/user/reconcile.ts';
import { pod } from './fixtures.ts';

const NAMESPACE = 'shop';
const HEALTHY = { total: 6, underReplicated: 0, underMinIsr: 0, offline: 0, reassigning: 0 };
const KINDS = {
  Topic: { schema: topicSchema, reconcile: reconcileTopic },
  User: { schema: userSchema, reconcile: reconcileUser },
};
type Kind = keyof typeof KINDS;

/** A Cluster resource, with its brokers. */
class Hosting {
  readonly object;
  readonly topics = new Map<string, object>();
  /** Of every topic. */
  health = {};
  isUp = true;
  lists = 0;
  afterCreation = () => {};

  constructor(name: string) {
    const spec = { brokers: 3, authentication: 'Scram' };
    this.object = { metadata: { name, namespace: NAMESPACE }, spec, status: { bootstrap: `${name}:9092` } };
  }

  readonly admin = {
    cluster: async () => ({ brokers: { total: 3 } }),
    putUser: async () => ({}),
    briefTopic: async (name: string) => this.#described(name),
    topics: async () => {
      this.lists++;
      return [...this.topics.keys()].map((name) => this.#described(name));
    },
    createTopic: async ({ name, replicas = 3, config }) => {
      if (replicas > 3) throw new AdminError('INVALID_REPLICATION_FACTOR', 'there are only 3 brokers', 400);
      const placement = { partitions: 6, replicas, maxReplicas: replicas, wantedReplicas: null, leaderZones: [] };
      const pending = { replicas: 0, leaderZones: 0 };
      this.topics.set(name, { name, id: `id-${name}`, ...placement, pending, config, defaults: {} });
      this.afterCreation();
      return this.#described(name);
    },
  };

  #described(name: string) {
    const topic = this.topics.get(name);
    return topic && { ...topic, health: { ...HEALTHY, ...this.health } };
  }
}

export class Reconciling {
  readonly clusters = new Map<string, Hosting>();
  readonly events: string[] = [];
  statusWrites = 0;
  readonly #stored = { Topic: new Map(), User: new Map() };

  constructor(...clusters: string[]) {
    for (const name of clusters) this.clusters.set(name, new Hosting(name));
  }

  cluster(name = 'events'): Hosting {
    return this.clusters.get(name) as Hosting;
  }

  get(kind: Kind, name: string) {
    return this.#stored[kind].get(name);
  }

  /** Each condition as `type status reason`. */
  conditions(kind: Kind, name: string): string[] {
    return this.get(kind, name).status.conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`);
  }

  apply(kind: Kind, name: string, spec: object = {}) {
    const typed = { apiVersion: 'tidemark.dev/v1', kind };
    const defaulted = KINDS[kind].schema.parse({ ...typed, metadata: { name }, spec: { cluster: 'events', ...spec } });
    const creationTimestamp = new Date(1000 * this.#stored[kind].size).toISOString();
    const { metadata, status } = this.get(kind, name) ?? {
      metadata: { name, namespace: NAMESPACE, uid: name, creationTimestamp, generation: 0, resourceVersion: 0 },
      status: { observedGeneration: -1 },
    };
    return this.#store(kind, { ...defaulted, metadata: { ...metadata, generation: metadata.generation + 1 }, status });
  }

  /** Reconciles until that writes nothing more, as the watch would have it. */
  async settle(kind: Kind, name: string) {
    for (let round = 0; round < 5; round++) {
      const before = this.get(kind, name);
      await KINDS[kind].reconcile(this.context, { namespace: NAMESPACE, name }).catch((error) => {
        if (error.status !== 409) throw error;
      });
      if (this.get(kind, name) === before) return before;
    }
    throw new Error(`${kind} ${name} is written again and again`);
  }

  readonly context = {
    log: { info() {}, warn() {} },
    metrics: new OperatorMetrics(),
    admins: {
      call: async ({ name }, use) => {
        if (!this.cluster(name).isUp) throw new AdminError('UNREACHABLE', 'no broker is running');
        return use(this.cluster(name).admin);
      },
    },
    api: {
      get: async () => undefined,
      create: async (kind: string, _: string, { type, reason }) =>
        kind === 'Event' && this.events.push(`${type} ${reason}`),
      patch: async (kind: Kind, object, { metadata }) =>
        this.#swap(kind, { ...object, metadata: { ...object.metadata, ...metadata } }),
      applyStatus: async (kind: Kind, object, status: object) => {
        this.statusWrites++;
        return this.#swap(kind, { ...object, status });
      },
    },
    caches: {
      topics: { kind: 'Topic', get: ({ name }) => this.get('Topic', name), wrote() {} },
      users: { kind: 'User', get: ({ name }) => this.get('User', name), wrote() {} },
      managed: { ConfigMap: { get: () => undefined } },
      topicsByName: { size: 1, like: ({ spec }) => (spec.topicName ? [...this.#stored.Topic.values()] : []) },
      usersByCluster: { size: 1 },
      topicsOf: () => [...this.#stored.Topic.values()],
      topicCountOf: () => this.#stored.Topic.size,
      liveCluster: ({ name }) => this.clusters.get(name)?.object,
      liveClusterNames: () => [...this.clusters.keys()],
      podsOf: ({ name }) => (this.cluster(name).isUp ? [pod(0)] : []),
    },
  };

  #swap(kind: Kind, object) {
    const { name, resourceVersion } = object.metadata;
    if (this.get(kind, name).metadata.resourceVersion !== resourceVersion) throw new KubeError(409, 'it has changed');
    return this.#store(kind, object);
  }

  #store(kind: Kind, object) {
    const stored = {
      ...object,
      metadata: { ...object.metadata, resourceVersion: object.metadata.resourceVersion + 1 },
    };
    this.#stored[kind].set(object.metadata.name, stored);
    return stored;
  }
}
