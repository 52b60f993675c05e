import { within } from '../host/clock.ts';
import type { BrokerView } from './broker-view.ts';

export interface VolumeSpace {
  readonly sizeBytes: number;
  readonly freeBytes: number;
}

export class VolumeGauge {
  /** A volume that hangs gets one question, or the askers would use up the thread pool. */
  #measuring: Promise<VolumeSpace | undefined> | undefined;

  /** Undefined if the volume fails, or does not answer in time. */
  read(broker: BrokerView, timeoutMs: number): Promise<VolumeSpace | undefined> {
    this.#measuring ??= measure(broker).finally(() => {
      this.#measuring = undefined;
    });
    return within(broker.host.clock, timeoutMs, this.#measuring, () => undefined);
  }
}

function measure({ host: { disk }, config }: BrokerView): Promise<VolumeSpace | undefined> {
  const safe = (bytes: number): number => Math.min(bytes, Number.MAX_SAFE_INTEGER);
  return Promise.all([disk.totalBytes(config['log.dirs']), disk.freeBytes(config['log.dirs'])]).then(
    ([size, free]) => ({ sizeBytes: safe(size), freeBytes: safe(free) }),
    () => undefined,
  );
}
