import { within } from '../../host/clock.ts';
import type { Replica } from '../../replication/replica.ts';
import type { BrokerView } from '../broker-view.ts';
import type { Page } from './page.ts';
import { Tally } from './tally.ts';

const MEASURE_TIMEOUT_MS = 1000;

type Space = readonly [sizeBytes: number, freeBytes: number];

export class StorageMetrics {
  /** A volume that hangs gets one question, or the scrapes would use up the thread pool. */
  #measuring: Promise<Space | undefined> | undefined;

  /** A volume that does not answer loses its series, and the scrape goes on. */
  async writeVolume(page: Page, broker: BrokerView): Promise<void> {
    this.#measuring ??= this.#measure(broker);
    const space = await within(broker.host.clock, MEASURE_TIMEOUT_MS, this.#measuring, () => undefined);
    page.add('tidemark_disk_full', [], Number(!broker.hasSpace));
    if (space === undefined) return;
    page.add('tidemark_disk_size_bytes', [], space[0]);
    page.add('tidemark_disk_free_bytes', [], space[1]);
  }

  *writeLogs(page: Page, replicas: readonly Replica[]): Generator<void> {
    const sizes = new Tally<string>();
    for (const { log } of replicas) yield sizes.add(log.id.topic, log.sizeBytes);
    for (const [topic, bytes] of sizes) yield page.add('tidemark_log_size_bytes', [topic], bytes);
    page.add('tidemark_hosted_replicas', [], replicas.length);
  }

  #measure({ host: { disk }, config }: BrokerView): Promise<Space | undefined> {
    return Promise.all([disk.totalBytes(config['log.dirs']), disk.freeBytes(config['log.dirs'])])
      .catch(() => undefined)
      .finally(() => {
        this.#measuring = undefined;
      });
  }
}
