import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { UNOBSERVED } from '../api/traffic-observer.ts';
import type { ControllerEvent } from '../controller/events.ts';
import { NO_LEADER } from '../metadata/image.ts';
import type { BrokerView } from './broker-view.ts';
import { ELECTION_KINDS, METRICS, SHRINK_REASONS } from './metric-catalogue.ts';
import { partitionHealth } from './partition-health.ts';

type Catalogue = typeof METRICS;
type Instruments = { readonly [Name in keyof Catalogue]: Catalogue[Name]['type'] extends 'gauge' ? Gauge : Counter };

/** Gauges that prom-client names like counters, which promtool rejects. */
const MISNAMED_PROCESS_METRICS = [
  'nodejs_active_handles_total',
  'nodejs_active_requests_total',
  'nodejs_active_resources_total',
];

/** One broker's metrics. Each thing is reported by one broker only, so a sum over the cluster is exact. */
export class BrokerMetrics {
  readonly traffic = UNOBSERVED;
  #broker: BrokerView | undefined;
  readonly #registry = new Registry();
  readonly #metrics: Instruments;

  constructor() {
    const instruments = Object.entries(METRICS).map(([name, { type, labels, help }]) => {
      const options = { name, help, labelNames: labels, registers: [this.#registry] };
      return [name, type === 'gauge' ? new Gauge(options) : new Counter(options)];
    });
    this.#metrics = Object.fromEntries(instruments);
    collectDefaultMetrics({ register: this.#registry });
    for (const name of MISNAMED_PROCESS_METRICS) this.#registry.removeSingleMetric(name);
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  count(event: ControllerEvent): void {
    if (event.type === 'commit') return;
    if (event.type === 'election') this.#metrics.tidemark_leader_elections_total.inc({ kind: event.kind });
    else if (event.type === 'isrExpand') this.#metrics.tidemark_isr_expands_total.inc({ follower: event.follower });
    else this.#metrics.tidemark_isr_shrinks_total.inc({ follower: event.follower, reason: event.reason });
  }

  attach(broker: BrokerView): void {
    this.#broker = broker;
  }

  render(): Promise<string> {
    const broker = this.#broker;
    if (broker === undefined) return this.#registry.metrics();
    this.#startCountersAtZero(broker);
    this.#countConversions(broker);
    this.#measureHealth(broker);
    this.#measureLag(broker);
    return this.#registry.metrics();
  }

  /** A rate misses the first event of a series that was never scraped at zero. Any broker may become the controller. */
  #startCountersAtZero({ image }: BrokerView): void {
    for (const kind of Object.keys(ELECTION_KINDS)) this.#metrics.tidemark_leader_elections_total.inc({ kind }, 0);
    for (const follower of image.brokers.keys()) {
      this.#metrics.tidemark_isr_expands_total.inc({ follower }, 0);
      for (const reason of Object.keys(SHRINK_REASONS)) {
        this.#metrics.tidemark_isr_shrinks_total.inc({ follower, reason }, 0);
      }
    }
  }

  #countConversions({ convertedRecords }: BrokerView): void {
    const counter = this.#metrics.tidemark_converted_records_total;
    counter.reset();
    for (const [request, count] of Object.entries(convertedRecords)) counter.inc({ request }, count);
  }

  #measureHealth({ image, brokerId, registered, isController }: BrokerView): void {
    const health = partitionHealth(image, image.topics.values(), ({ leader }) =>
      leader === NO_LEADER ? isController : registered && leader === brokerId,
    );
    this.#metrics.tidemark_under_replicated_partitions.set(health.underReplicated);
    this.#metrics.tidemark_at_min_isr_partitions.set(health.atMinIsr);
    this.#metrics.tidemark_under_min_isr_partitions.set(health.underMinIsr);
    this.#metrics.tidemark_offline_partitions.set(health.offline);
    this.#metrics.tidemark_leader_partitions.set(health.total - health.offline);
    this.#metrics.tidemark_non_preferred_leader_partitions.set(health.nonPreferredLeader);
    this.#metrics.tidemark_active_controller.set(isController ? 1 : 0);
  }

  #measureLag(broker: BrokerView): void {
    const {
      tidemark_replica_lag_records: records,
      tidemark_replica_lag_bytes: bytes,
      tidemark_replica_lag_seconds: seconds,
    } = this.#metrics;
    for (const gauge of [records, bytes, seconds]) gauge.reset();
    for (const lag of broker.followerLags()) {
      const labels = { topic: lag.topic, partition: lag.partition, follower: lag.follower };
      records.set(labels, lag.records);
      bytes.set(labels, lag.bytes);
      seconds.set(labels, lag.seconds);
    }
  }
}
