import { isDeepStrictEqual } from 'node:util';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { keyOf, nameOfKey, type ObjectName } from '../../kube/objects.ts';
import type { Cache } from '../runtime/informer.ts';
import { LIST_REASONS } from '../runtime/watch-loop.ts';
import { OPERATOR_METRICS, type OperatorMetricName } from './catalogue.ts';
import { ClusterFigures, type ClusterReading } from './cluster-figures.ts';
import { type PoolReading, poolSamples } from './pool-figures.ts';

const KINDS = ['Cluster', 'Topic', 'User'] as const;
export type ReconciledKind = (typeof KINDS)[number];

const DURATION_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];

type Sample = readonly [labelValues: readonly string[], value: number];

interface Unsettled {
  readonly labelValues: readonly string[];
  readonly progress: object | undefined;
  readonly sinceMs: number;
}

/** The operator's /metrics. It knows nothing of Kubernetes: the reconcilers tell it what they find. */
export class OperatorMetrics {
  readonly #registry = new Registry();
  readonly #reconciles = new Counter(this.#options('tidemark_operator_reconciles_total'));
  readonly #errors = new Counter(this.#options('tidemark_operator_reconcile_errors_total'));
  readonly #durations = new Histogram({
    ...this.#options('tidemark_operator_reconcile_duration_seconds'),
    buckets: DURATION_BUCKETS,
  });
  readonly #queues = new Map<ReconciledKind, () => number>();
  readonly #clusters = new Map<string, ClusterFigures>();
  readonly #pools = new Map<string, PoolReading>();
  readonly #unsettled = new Map<string, Unsettled>();
  #leading = false;

  constructor() {
    for (const kind of KINDS) {
      this.#reconciles.inc({ kind }, 0);
      this.#errors.inc({ kind }, 0);
      this.#durations.zero({ kind });
    }
    this.#sampled('tidemark_operator_leader', () => [[[], Number(this.#leading)]]);
    this.#sampled('tidemark_operator_queue_depth', () =>
      KINDS.map((kind) => [[kind], this.#queues.get(kind)?.() ?? 0]),
    );
    this.#sampled('tidemark_operator_unsettled_seconds', () =>
      [...this.#unsettled.values()].map(({ labelValues, sinceMs }) => [
        labelValues,
        (performance.now() - sinceMs) / 1000,
      ]),
    );
    for (const name of Object.keys(OPERATOR_METRICS) as OperatorMetricName[]) {
      if (name.startsWith('tidemark_cluster_')) this.#sampled(name, () => this.#clusterSamples(name));
    }
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  render(): Promise<string> {
    return this.#registry.metrics();
  }

  /** Only the leader has series about resources, so that a sum over the replicas counts each once. */
  setLeading(leading: boolean): void {
    this.#leading = leading;
    if (leading) return;
    this.#clusters.clear();
    this.#pools.clear();
    this.#unsettled.clear();
  }

  watchQueue(kind: ReconciledKind, depth: () => number): void {
    this.#queues.set(kind, depth);
  }

  watchCaches(caches: readonly Pick<Cache, 'kind' | 'staleMs' | 'size' | 'lists'>[]): void {
    this.#sampled('tidemark_operator_cache_stale_seconds', () =>
      caches.map(({ kind, staleMs = 0 }) => [[kind], staleMs / 1000]),
    );
    this.#sampled('tidemark_operator_cache_lists_total', () =>
      caches.flatMap(({ kind, lists }) => LIST_REASONS.map((reason): Sample => [[kind, reason], lists[reason] ?? 0])),
    );
    this.#sampled('tidemark_operator_cache_objects', () => caches.map(({ kind, size }) => [[kind], size]));
  }

  countReconcile(kind: ReconciledKind, seconds: number, failed: boolean): void {
    this.#reconciles.inc({ kind });
    this.#durations.observe({ kind }, seconds);
    if (failed) this.#errors.inc({ kind });
  }

  /** The time without progress starts again whenever `progress` differs from the last. Without one, it runs on. */
  markUnsettled(kind: ReconciledKind, name: ObjectName, progress?: object): void {
    const key = `${kind}/${keyOf(name)}`;
    const last = this.#unsettled.get(key);
    const isAsBefore = last !== undefined && (progress === undefined || isDeepStrictEqual(progress, last.progress));
    if (!this.#leading || isAsBefore) return;
    this.#unsettled.set(key, { labelValues: [kind, name.namespace, name.name], progress, sinceMs: performance.now() });
  }

  get unsettledCount(): number {
    return this.#unsettled.size;
  }

  markSettled(kind: ReconciledKind, name: ObjectName): void {
    this.#unsettled.delete(`${kind}/${keyOf(name)}`);
  }

  /** `read` is usually `readCluster`. If it rejects, the cluster counts as unreachable. */
  async observeCluster(name: ObjectName, read: () => Promise<ClusterReading>): Promise<void> {
    const reading = await read().catch(() => undefined);
    if (!this.#leading) return;
    const figures = this.#clusters.get(keyOf(name)) ?? new ClusterFigures();
    this.#clusters.set(keyOf(name), figures);
    figures.update(reading);
  }

  observePools(name: ObjectName, reading: PoolReading): void {
    if (this.#leading) this.#pools.set(keyOf(name), reading);
  }

  lagFalls(cluster: ObjectName): number {
    return this.#clusters.get(keyOf(cluster))?.lagFalls ?? 0;
  }

  forget(kind: ReconciledKind, name: ObjectName): void {
    this.markSettled(kind, name);
    if (kind === 'Cluster') for (const figures of [this.#clusters, this.#pools]) figures.delete(keyOf(name));
  }

  #clusterSamples(metric: OperatorMetricName): Sample[] {
    return [...this.#clusters].flatMap(([key, { values }]): Sample[] => {
      const { namespace, name } = nameOfKey(key);
      const pools = this.#pools.get(key);
      const samples = [[[], values[metric]] as const, ...(pools ? poolSamples(metric, pools) : [])];
      return samples.flatMap(([labels, value]): Sample[] =>
        value === undefined ? [] : [[[namespace, name, ...labels], value]],
      );
    });
  }

  #options(name: OperatorMetricName): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
    const { help, labels } = OPERATOR_METRICS[name];
    return { name, help, labelNames: [...labels], registers: [this.#registry] };
  }

  /** Its series are made anew for each scrape, so none outlives its resource. */
  #sampled(name: OperatorMetricName, samples: () => Sample[]): void {
    const collect = (): void => {
      metric.reset();
      for (const [labelValues, value] of samples()) metric.labels(...labelValues).inc(value);
    };
    const options = { ...this.#options(name), collect };
    const metric: Counter | Gauge =
      OPERATOR_METRICS[name].type === 'counter' ? new Counter(options) : new Gauge(options);
  }
}
