import type { Logger } from '../broker/host/logger.ts';
import { CLUSTER_LABEL } from '../crds/kind.ts';
import { reconcileCluster } from './cluster/reconcile.ts';
import type { Context } from './context.ts';
import { hasStatus } from './kube/api.ts';
import { keyOf, nameOfKey, type ObjectName, type Stored } from './kube/objects.ts';
import { WorkQueue } from './kube/work-queue.ts';
import { reconcileTopic } from './topic/reconcile.ts';

type Reconcile = (context: Context, name: ObjectName) => Promise<number | undefined>;

/** Decides which events make which resources worth another look. Each kind has its own queue, so none starves another. */
export class Reconcilers {
  readonly #context: Context;
  readonly #clusters: WorkQueue;
  readonly #topics: WorkQueue;

  constructor(context: Context, log: Logger) {
    const queue = (kind: string, concurrency: number, reconcile: Reconcile): WorkQueue =>
      new WorkQueue({
        concurrency,
        work: (key) => reconcile(context, nameOfKey(key)),
        // A conflict only means that the cache was behind.
        onError: (key, error) =>
          log[hasStatus(error, 409) ? 'debug' : 'warn']({ kind, key, error: String(error) }, 'reconciling failed'),
      });
    this.#context = context;
    this.#clusters = queue('Cluster', 4, reconcileCluster);
    // Calls that wait together share one commit of the cluster's metadata.
    this.#topics = queue('Topic', 16, reconcileTopic);

    const { clusters, topics, pods, nodes, managed } = context.caches;
    topics.onChange(({ metadata }) => this.#topics.add(keyOf(metadata)));
    clusters.onChange(({ metadata }) => this.#clusterChanged(metadata));
    for (const parts of [pods, ...Object.values(managed)]) parts.onChange((part: Stored) => this.#partChanged(part));
    // A new node's zone should be on record before a broker starts there. Polling sees to other changes of nodes.
    nodes.onAdd(() => {
      for (const { metadata } of clusters.list()) this.#clusters.add(keyOf(metadata));
    });
  }

  resume(): void {
    const { clusters, topics } = this.#context.caches;
    this.#clusters.resume(clusters.list().map(({ metadata }) => keyOf(metadata)));
    this.#topics.resume(topics.list().map(({ metadata }) => keyOf(metadata)));
  }

  async pause(): Promise<void> {
    await Promise.all([this.#clusters.pause(), this.#topics.pause()]);
  }

  #clusterChanged(cluster: ObjectName): void {
    this.#clusters.add(keyOf(cluster));
    for (const { metadata, spec } of this.#context.caches.topics.list(cluster.namespace)) {
      if (spec.cluster === cluster.name) this.#topics.add(keyOf(metadata));
    }
  }

  #partChanged({ metadata: { namespace, labels } }: Stored): void {
    const name = labels?.[CLUSTER_LABEL];
    if (name !== undefined) this.#clusters.add(keyOf({ namespace, name }));
  }
}
