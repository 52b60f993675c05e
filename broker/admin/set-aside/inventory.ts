import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { SetAsideFile, SetAsideOnVolume } from '../../../admin-api/contract.ts';
import { within } from '../../host/clock.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { WithLogs } from '../../replication/logs-part.ts';
import { scanVolume } from './scan.ts';

/** A scan is reused for this many times as long as it took. It must expire, since files also vanish without notice. */
const REST_FACTOR = 50;
const MAX_AGE_MS = 5 * 60_000;

export interface RemovalError {
  readonly code: 'NOT_FOUND' | 'BROKER_NOT_AVAILABLE' | 'UNKNOWN_SERVER_ERROR' | 'REQUEST_TIMED_OUT';
  readonly message: string;
}

type Context = Pick<BasicContext, 'host' | 'config'> & WithLogs;

interface Scan {
  /** Undefined if the volume could not be read. */
  readonly found: SetAsideOnVolume | undefined;
  /** How many changes were known when it began. */
  readonly changes: number;
  readonly expiresMs: number;
}

/** What this broker has set aside. It reads the volume only when asked, and once for all who ask at the same time. */
export class SetAsideInventory {
  readonly #broker: Context;
  #last: Scan | undefined;
  #scanning: Promise<void> | undefined;
  #invalidations = 0;

  constructor(broker: Context) {
    this.#broker = broker;
  }

  /** If a scan is due and takes too long, it gives the one before. Undefined if there is none. */
  async read(timeoutMs: number): Promise<SetAsideOnVolume | undefined> {
    await within(this.#broker.host.clock, timeoutMs, this.#update(), () => undefined);
    return this.#last?.found;
  }

  /** No scan has yet seen all that the broker is known to have set aside. */
  get isBehind(): boolean {
    return this.#last === undefined || this.#last.changes < this.#changes;
  }

  /** Makes the next read look at the volume. */
  invalidate(): void {
    this.#invalidations++;
  }

  /** `path` only chooses among what a scan has found, so no other file can be named. */
  async remove(path: string): Promise<RemovalError | null> {
    if (this.#find(path) === undefined) {
      this.invalidate();
      await this.#update();
    }
    const file = this.#find(path);
    if (file === undefined) return { code: 'NOT_FOUND', message: 'It has set aside nothing of that name.' };
    const error = await this.#delete(file);
    this.invalidate();
    if (error === null) this.#broker.host.logger.info(file, 'removed what was set aside');
    return error;
  }

  #find(path: string): SetAsideFile | undefined {
    return this.#last?.found?.files.find((file) => file.path === path);
  }

  async #delete({ path, kind }: SetAsideFile): Promise<RemovalError | null> {
    const { logs, config } = this.#broker;
    if (kind !== 'log') {
      return rm(join(config['log.dirs'], path), { force: true }).then(
        () => null,
        ({ message }: Error) => ({ code: 'UNKNOWN_SERVER_ERROR', message }),
      );
    }
    // The store holds the log open, and takes it back if its partition returns.
    if (await logs.deleteSetAside(path)) return null;
    return { code: 'UNKNOWN_SERVER_ERROR', message: 'A partition may need that log, or its volume has failed.' };
  }

  get #changes(): number {
    return this.#invalidations + this.#broker.logs.setAsideCount;
  }

  async #update(): Promise<void> {
    const [changes, askedMs] = [this.#changes, this.#broker.host.clock.nowMs()];
    // A scan that is under way may have passed the change, so this can take two.
    while (this.#last === undefined || this.#last.changes < changes || this.#last.expiresMs < askedMs) {
      this.#scanning ??= this.#scan().finally(() => {
        this.#scanning = undefined;
      });
      await this.#scanning;
    }
  }

  async #scan(): Promise<void> {
    const { host, config, logs } = this.#broker;
    const [changes, startMs] = [this.#changes, host.clock.nowMs()];
    const found = await scanVolume(config['log.dirs'], logs).catch(() => undefined);
    const endMs = host.clock.nowMs();
    this.#last = { found, changes, expiresMs: endMs + Math.min(MAX_AGE_MS, REST_FACTOR * (endMs - startMs)) };
  }
}
