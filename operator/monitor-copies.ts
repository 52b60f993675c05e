// Some Prometheus setups, such as OpenShift's, hold a PodMonitor and a rule to their own namespace. The chart cannot know
// where Clusters will be, so the operator copies both there.
import type { V1ConfigMap } from '@kubernetes/client-node';
import { type KubeObject, type ObjectName, RESOURCES, type Stored } from '../kube/objects.ts';
import type { Context } from './context.ts';
import { pollMs, WorkQueue } from './runtime/work-queue.ts';

const KINDS = ['PodMonitor', 'PrometheusRule'] as const;
/** The chart's ClusterRole allows no other. */
const COPY_NAME = 'tidemark-brokers-copy';
const POLL_MS = 60_000;

type Needs = Pick<Context, 'api' | 'caches' | 'log'>;

export class MonitorCopies {
  readonly #needs: Needs;
  readonly #originals: ObjectName;
  /** By namespace. */
  readonly #queue: WorkQueue;
  /** The namespaces that had a Cluster at their last look. */
  readonly #served = new Set<string>();

  /** `originals` is a ConfigMap with an object's JSON for each kind. The ClusterRole of the same name owns the copies. */
  constructor(needs: Needs, originals: ObjectName) {
    this.#needs = needs;
    this.#originals = originals;
    this.#queue = new WorkQueue({
      concurrency: 1,
      work: (namespace) => this.#reconcile(namespace),
      onError: (namespace, error) =>
        needs.log.warn({ namespace, error: String(error) }, "could not copy the brokers' PodMonitor and rules"),
    });
    needs.caches.clusters.onChange(({ metadata: { namespace } }) => {
      if (this.#hasCluster(namespace) !== this.#served.has(namespace)) this.#queue.add(namespace);
    });
  }

  resume(): void {
    this.#queue.resume(this.#needs.caches.clusters.list().map(({ metadata }) => metadata.namespace));
  }

  pause(): Promise<void> {
    return this.#queue.pause();
  }

  #hasCluster(namespace: string): boolean {
    return this.#needs.caches.clusters.list(namespace).length > 0;
  }

  async #reconcile(namespace: string): Promise<number | undefined> {
    const { api, caches } = this.#needs;
    if (!caches.areCurrent(namespace)) return POLL_MS;
    const isServed = this.#hasCluster(namespace);
    if (isServed) this.#served.add(namespace);
    else this.#served.delete(namespace);
    const { name } = this.#originals;
    const [originals, owner] = await Promise.all([
      api.get<V1ConfigMap>('ConfigMap', this.#originals),
      api.getGlobal<Stored>('ClusterRole', name),
    ]);
    if (originals === undefined || owner === undefined)
      throw new Error(`The ConfigMap or ClusterRole ${name} is missing.`);
    const { apiVersion } = RESOURCES.ClusterRole;
    const ownerReferences = [{ apiVersion, kind: 'ClusterRole', name, uid: owner.metadata.uid }];
    const copy = { namespace, name: COPY_NAME };
    for (const kind of KINDS) {
      const json = isServed ? originals.data?.[kind] : undefined;
      const original: KubeObject | undefined = json === undefined ? undefined : JSON.parse(json);
      if (original === undefined) await api.delete(kind, copy);
      else await api.apply(kind, copy, { ...original, metadata: { ...original.metadata, ...copy, ownerReferences } });
    }
    return isServed ? pollMs(POLL_MS, this.#served.size, 1) : undefined;
  }
}
