// Keeps the reconcilers from acting on what is no longer so. A spec that a restore of etcd has undone could drain a
// broker or shorten a retention, and a deletion that it has undone would take a topic with it.
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject, ObjectName, Stored } from '../kube/objects.ts';
import type { Context } from './context.ts';
import { readCluster } from './metrics/cluster-figures.ts';
import type { ReconciledKind } from './metrics/operator-metrics.ts';
import type { Informer } from './runtime/informer.ts';
import { pollMs } from './runtime/work-queue.ts';

const RETRY_MS = 1000;
const RETRIES_A_SECOND = 1000;
const FIGURES_POLL_MS = 5000;

/** Resolves with how soon to look again. */
export type Reconcile = (context: Context, name: ObjectName) => Promise<number | undefined>;

type Resource = KubeObject & { spec: object; status?: { observedGeneration?: number } };
type Resources = Pick<Informer<Resource>, 'get' | 'size' | 'foundOutdated'>;

/** Puts `reconcile` off while a cache is stale, or the API server has another spec than the cache. */
export function onCurrentKnowledge(kind: ReconciledKind, reconcile: Reconcile): Reconcile {
  return async (context, name) => {
    const { api, admins, caches, metrics } = context;
    const cache = { Cluster: caches.clusters, Topic: caches.topics, User: caches.users }[kind] as Resources;
    const cached = cache.get(name);
    if (!caches.areCurrent(name.namespace)) {
      if (kind !== 'Cluster' || cached === undefined) return pollMs(RETRY_MS, cache.size, RETRIES_A_SECOND);
      // Alerts need the brokers' figures most while Kubernetes is in trouble.
      await metrics.observeCluster(name, () => admins.call(name, readCluster));
      return FIGURES_POLL_MS;
    }
    if (cached !== undefined && mayTakeAway(kind, cached)) {
      const isConfirmed = asksTheSame(cached, await api.get<Resource>(kind, name));
      if (!isConfirmed) cache.foundOutdated(cached);
      if (!isConfirmed || !asksTheSame(cached, cache.get(name))) return RETRY_MS;
    }
    return reconcile(context, name);
  };
}

/** A Cluster's changes take many steps. Topics and Users are many, so they are read only when edited or deleted. */
function mayTakeAway(kind: ReconciledKind, { metadata, status }: Stored<Resource>): boolean {
  const observed = status?.observedGeneration ?? 0;
  const isEdited = observed > 0 && observed !== metadata.generation;
  return kind === 'Cluster' || isEdited || metadata.deletionTimestamp !== undefined;
}

function asksTheSame(one: Stored<Resource>, other: Stored<Resource> | undefined): boolean {
  if (other?.metadata.uid !== one.metadata.uid) return false;
  return other.metadata.deletionTimestamp === one.metadata.deletionTimestamp && isDeepStrictEqual(other.spec, one.spec);
}
