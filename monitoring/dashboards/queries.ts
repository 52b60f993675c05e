import type { MetricName } from '../../broker/admin/metrics/catalogue.ts';
import type { PROBATION_METRICS } from '../../broker/health/metrics.ts';
import type { TransactionMetric } from '../../broker/transactions/metrics.ts';

type BrokerSeries =
  | MetricName
  | TransactionMetric
  | keyof typeof PROBATION_METRICS.catalogue
  | `${MetricName}_${'bucket' | 'count' | 'sum'}`
  | 'up'
  | `process_${string}`;

/** The external label that tells Kubernetes clusters apart. Where there is none, the variable is empty, and matches all. */
export const IN_KUBERNETES = 'cluster="$kubernetes"';

/** A metric of the operators in the chosen Kubernetes clusters. */
export function ofOperator(name: string, ...matchers: string[]): string {
  return `${name}{${['cluster=~"$kubernetes"', ...matchers].join(', ')}}`;
}

/** A metric of the chosen cluster's brokers. */
export function of(name: BrokerSeries, ...matchers: string[]): string {
  return `${name}{${['job="tidemark-broker"', IN_KUBERNETES, 'namespace="$namespace"', 'tidemark_cluster="$cluster"', ...matchers].join(', ')}}`;
}

export function sum(series: string, by?: string): string {
  return by === undefined ? `sum(${series})` : `sum by (${by}) (${series})`;
}

export function perSecond(counter: string, by?: string): string {
  return sum(`rate(${counter}[$__rate_interval])`, by);
}

/** For rare events. What did not happen is left out, or the legend would drown in zeros. */
export function perMinute(counter: string, by: string): string {
  return `60 * ${perSecond(counter, by)} > 0`;
}

export function quantile(share: number, buckets: string, by?: string): string {
  return `histogram_quantile(${share}, ${perSecond(buckets, by === undefined ? 'le' : `le, ${by}`)})`;
}
