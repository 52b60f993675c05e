import type { Replica } from '../../replication/replica.ts';
import type { BrokerView } from '../broker-view.ts';
import { VolumeGauge } from '../volume.ts';
import type { Page } from './page.ts';
import { Tally } from './tally.ts';

const MEASURE_TIMEOUT_MS = 1000;

export class StorageMetrics {
  readonly #volume = new VolumeGauge();

  /** A volume that does not answer loses its series, and the scrape goes on. */
  async writeVolume(page: Page, broker: BrokerView): Promise<void> {
    const space = await this.#volume.read(broker, MEASURE_TIMEOUT_MS);
    page.add('tidemark_disk_full', [], Number(!broker.hasSpace));
    if (space === undefined) return;
    page.add('tidemark_disk_size_bytes', [], space.sizeBytes);
    page.add('tidemark_disk_free_bytes', [], space.freeBytes);
  }

  *writeLogs(page: Page, replicas: readonly Replica[]): Generator<void> {
    const sizes = new Tally<string>();
    for (const { log } of replicas) yield sizes.add(log.id.topic, log.sizeBytes);
    for (const [topic, bytes] of sizes) yield page.add('tidemark_log_size_bytes', [topic], bytes);
    page.add('tidemark_hosted_replicas', [], replicas.length);
  }
}
