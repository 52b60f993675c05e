import type { ControllerEvent } from '../controller-api/events.ts';
import type { Limits } from '../limits/limits.ts';
import type { Security } from '../security/security.ts';
import type { BrokerView } from './broker-view.ts';
import { writeConnections } from './metrics/connections.ts';
import { writeConsumerLag } from './metrics/consumer-lag.ts';
import { ControllerCounts } from './metrics/controller-counts.ts';
import { writeDamage, writeSetAside } from './metrics/damage.ts';
import { writeFormats } from './metrics/formats.ts';
import { writeGroupCounts } from './metrics/group-counts.ts';
import { writeHealth } from './metrics/health.ts';
import { writeLimits } from './metrics/limits.ts';
import { CONTENT_TYPE, Page } from './metrics/page.ts';
import { writePlacement } from './metrics/placement.ts';
import { ProcessMetrics } from './metrics/process.ts';
import { writeReplicaLag } from './metrics/replica-lag.ts';
import { StorageMetrics } from './metrics/storage.ts';
import { TrafficCounts } from './metrics/traffic-counts.ts';
import { writeTransactions } from './metrics/transactions.ts';
import { inTurns } from './metrics/turns.ts';
import type { SetAsideInventory } from './set-aside/inventory.ts';

type MeasuredBroker = BrokerView & {
  readonly security: Pick<Security, 'stats'>;
  readonly limits: Pick<Limits, 'hits'>;
};

/** One broker's metrics. Each thing is reported by one broker only, so a sum over the cluster is exact. */
export class BrokerMetrics {
  readonly contentType = CONTENT_TYPE;
  readonly traffic = new TrafficCounts((topicId) => this.#broker?.image.topics.has(topicId) === true);
  readonly #controller = new ControllerCounts();
  readonly #process = new ProcessMetrics();
  readonly #storage = new StorageMetrics();
  #broker: MeasuredBroker | undefined;
  #setAside: SetAsideInventory | undefined;
  #rendering: Promise<Buffer> | undefined;

  count(event: ControllerEvent): void {
    this.#controller.count(event);
  }

  attach(broker: MeasuredBroker, setAside: SetAsideInventory): void {
    this.#broker = broker;
    this.#setAside = setAside;
  }

  /** Scrapes that overlap share one page, so that their number does not matter. */
  render(): Promise<Buffer> {
    this.#rendering ??= this.#render().finally(() => {
      this.#rendering = undefined;
    });
    return this.#rendering;
  }

  async #render(): Promise<Buffer> {
    const page = new Page();
    const [broker, setAside] = [this.#broker, this.#setAside];
    if (broker !== undefined && setAside !== undefined) {
      // What waits comes first, so that the rest is fresh when it is served.
      await Promise.all([
        this.#storage.writeVolume(page, broker),
        writeSetAside(page, setAside),
        writeConsumerLag(page, broker, broker.config['metrics.partition.series']),
      ]);
      await inTurns(this.#write(page, broker));
    }
    await this.#process.write(page);
    return page.toBuffer();
  }

  *#write(page: Page, broker: MeasuredBroker): Generator<void> {
    const replicas = [...broker.replicas()];
    page.add('tidemark_broker_ready', [], Number(broker.readiness().ready));
    if (broker.clockSkewMs !== undefined) page.add('tidemark_clock_skew_seconds', [], broker.clockSkewMs / 1000);
    this.#controller.write(page, broker);
    writePlacement(page, broker);
    writeFormats(page, broker);
    writeConnections(page, broker.security.stats());
    writeTransactions(page, broker);
    writeLimits(page, broker.limits);
    page.add('tidemark_converted_records_total', ['Produce'], broker.convertedRecords.produce);
    page.add('tidemark_converted_records_total', ['Fetch'], broker.convertedRecords.fetch);
    yield* writeHealth(page, broker);
    yield* writeGroupCounts(page, broker);
    yield* writeReplicaLag(page, broker, replicas, broker.config['metrics.partition.series']);
    yield* this.#storage.writeLogs(page, replicas);
    yield* writeDamage(page, broker, replicas);
    yield* this.traffic.write(page, replicas);
  }
}
