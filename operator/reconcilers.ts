import { CLUSTER_LABEL } from '../crds/kind.ts';
import { hasStatus } from '../kube/api.ts';
import { keyOf, nameOfKey, type ObjectName, type Stored } from '../kube/objects.ts';
import type { ClusterObject } from './caches.ts';
import { reconcileCluster } from './cluster/reconcile.ts';
import type { Context } from './context.ts';
import { onCurrentKnowledge, type Reconcile } from './current-knowledge.ts';
import type { ReconciledKind } from './metrics/operator-metrics.ts';
import { noteDeletion } from './ownership/cascade.ts';
import { NOT_SERVING } from './runtime/degraded.ts';
import { conditionOf } from './runtime/status.ts';
import { WorkQueue } from './runtime/work-queue.ts';
import { wakeOutdatedTopics } from './topic/outdated-health.ts';
import { reconcileTopic } from './topic/reconcile.ts';
import { reconcileUser } from './user/reconcile.ts';

const MAX_WOKEN_BY_STATUS = 200;

/** Decides which events make which resources worth another look. Each kind has its own queue, so none starves another. */
export class Reconcilers {
  readonly #context: Context;
  readonly #clusters: WorkQueue;
  readonly #topics: WorkQueue;
  readonly #users: WorkQueue;
  /** By Cluster. */
  readonly #topicHealths: WorkQueue;
  /** By Cluster, as its Topics and Users last heard of it. */
  readonly #bases = new Map<string, string>();

  constructor(context: Context) {
    this.#context = context;
    this.#clusters = measuredQueue(context, 'Cluster', 4, reconcileCluster);
    // Calls that wait together share one commit of the cluster's metadata.
    this.#topics = measuredQueue(context, 'Topic', 16, reconcileTopic);
    this.#users = measuredQueue(context, 'User', 4, reconcileUser);
    this.#topicHealths = new WorkQueue({
      concurrency: 4,
      work: (key) => wakeOutdatedTopics(context, nameOfKey(key), ({ metadata }) => this.#topics.add(keyOf(metadata))),
      onError: (key, error) => context.log.warn({ key, error: String(error) }, "could not read the topics' health"),
    });

    const { clusters, topics, users, pods, claims, nodes, managed } = context.caches;
    topics.onChange(({ metadata }) => this.#topics.add(keyOf(metadata)));
    users.onChange(({ metadata }) => this.#users.add(keyOf(metadata)));
    for (const resources of [clusters, topics, users]) resources.onChange(noteDeletion);
    clusters.onChange(({ metadata }) => this.#clusterChanged(metadata));
    for (const parts of [pods, claims, ...Object.values(managed)])
      parts.onChange((part: Stored) => this.#partChanged(part));
    // A new node's zone should be on record before a broker starts there. Polling sees to other changes of nodes.
    nodes.onAdd(() => {
      for (const { metadata } of clusters.list()) this.#clusters.add(keyOf(metadata));
    });
  }

  resume(): void {
    const { clusters, topics, users, managed } = this.#context.caches;
    this.#context.metrics.setLeading(true);
    this.#clusters.resume(clusters.list().map(({ metadata }) => keyOf(metadata)));
    // A Cluster that was deleted meanwhile has left its brokers' rights.
    for (const account of managed.ServiceAccount.list()) this.#partChanged(account);
    this.#topicHealths.resume(clusters.list().map(({ metadata }) => keyOf(metadata)));
    this.#topics.resume(topics.list().map(({ metadata }) => keyOf(metadata)));
    this.#users.resume(users.list().map(({ metadata }) => keyOf(metadata)));
  }

  async pause(): Promise<void> {
    this.#context.metrics.setLeading(false);
    await Promise.all([this.#clusters, this.#topics, this.#users, this.#topicHealths].map((queue) => queue.pause()));
  }

  #clusterChanged(name: ObjectName): void {
    const { caches } = this.#context;
    const key = keyOf(name);
    this.#clusters.add(key);
    this.#topicHealths.add(key);
    const basis = basisOf(caches.clusters.get(name));
    const isNews = basis !== this.#bases.get(key);
    if (basis === undefined) this.#bases.delete(key);
    else this.#bases.set(key, basis);
    // Every failover changes the status. Many resources learn of that by their polls.
    if (!isNews && caches.topicsByName.size + caches.usersByCluster.size > MAX_WOKEN_BY_STATUS) return;
    for (const { metadata } of caches.topicsOf(name)) this.#topics.add(keyOf(metadata));
    for (const { metadata } of caches.usersOf(name)) this.#users.add(keyOf(metadata));
  }

  #partChanged({ metadata: { namespace, labels } }: Stored): void {
    const name = labels?.[CLUSTER_LABEL];
    if (name !== undefined) this.#clusters.add(keyOf({ namespace, name }));
  }
}

/** What the Topics and Users of a Cluster rest on, as text. */
function basisOf(cluster: ClusterObject | undefined): string | undefined {
  if (cluster === undefined) return undefined;
  const { uid, generation, deletionTimestamp } = cluster.metadata;
  const { bootstrap, externalBootstrap, externalBootstrapServers, listeners } = cluster.status ?? {};
  const addresses = [bootstrap, externalBootstrap, externalBootstrapServers, listeners];
  const isDown = conditionOf(cluster, 'Degraded')?.reason === NOT_SERVING.reason;
  return JSON.stringify([uid, generation, deletionTimestamp, addresses, isDown]);
}

function measuredQueue(context: Context, kind: ReconciledKind, concurrency: number, reconcile: Reconcile): WorkQueue {
  const { log, metrics } = context;
  // A conflict only means that a cache was behind.
  const isFailure = (error: unknown): boolean => !hasStatus(error, 409);
  const guarded = onCurrentKnowledge(kind, reconcile);
  const work = async (key: string): Promise<number | undefined> => {
    const startMs = performance.now();
    let failed = false;
    try {
      return await guarded(context, nameOfKey(key));
    } catch (error) {
      failed = isFailure(error);
      if (failed) metrics.markUnsettled(kind, nameOfKey(key));
      throw error;
    } finally {
      metrics.countReconcile(kind, (performance.now() - startMs) / 1000, failed);
    }
  };
  const onError = (key: string, error: unknown): void =>
    log[isFailure(error) ? 'warn' : 'debug']({ kind, key, error: String(error) }, 'reconciling failed');
  const queue = new WorkQueue({ concurrency, work, onError });
  metrics.watchQueue(kind, () => queue.depth);
  return queue;
}
