import { readSealed, writeSealed } from '../files/sealed-file.ts';
import type { Host } from '../host/host.ts';
import type { ClusterClock, KeptTime } from './cluster-clock.ts';

const FILE_NAME = '.time';
const WRITE_EVERY_MS = 60_000;

/**
 * Keeps on the volume what a broker knows of the time. So if it restarts and finds no other broker, what was old
 * enough to go still is. Losing the file only keeps data for longer.
 */
export class TimeFile {
  readonly #host: Pick<Host, 'disk' | 'logger'>;
  readonly #clock: ClusterClock;
  readonly #path: string;
  readonly #volumeFormat: () => number;
  #written: { atMs: number; earlySpans: KeptTime['earlySpans'] } | undefined;
  #writing: Promise<void> | undefined;

  constructor(host: Pick<Host, 'disk' | 'logger'>, directory: string, clock: ClusterClock, volumeFormat: () => number) {
    this.#host = host;
    this.#clock = clock;
    this.#volumeFormat = volumeFormat;
    this.#path = `${directory}/${FILE_NAME}`;
  }

  load(): void {
    const kept = readSealed<KeptTime>(this.#host.disk, this.#path);
    if (kept !== undefined) this.#clock.resume(kept);
  }

  writeIfDue(): void {
    const { atMs = -Infinity, earlySpans } = this.#written ?? {};
    if (this.#clock.nowMs() - atMs >= WRITE_EVERY_MS || this.#clock.kept()?.earlySpans !== earlySpans) this.#write();
  }

  async close(): Promise<void> {
    await this.#writing;
    this.#write();
    await this.#writing;
  }

  #write(): void {
    const kept = this.#clock.kept();
    if (kept === undefined || this.#writing !== undefined) return;
    this.#written = { atMs: this.#clock.nowMs(), earlySpans: kept.earlySpans };
    this.#writing = writeSealed(this.#host.disk, () => this.#path, this.#volumeFormat(), kept)
      .catch((error) => this.#host.logger.warn({ cause: String(error) }, 'cannot keep the time on the volume'))
      .finally(() => {
        this.#writing = undefined;
      });
  }
}
