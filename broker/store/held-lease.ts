import { sleep, type Timer } from '../host/clock.ts';
import type { Host } from '../host/host.ts';
import { formatOf, type LeaseBody, type ObjectStore, type Versioned } from './object-store.ts';

const RENEW_MS = 1000;
const RETRY_MS = 200;
const OFFER_MS = 500;

export interface LeaseAccess {
  readonly host: Pick<Host, 'clock' | 'logger'>;
  readonly objects: ObjectStore;
  readonly name: string;
}

/** The Lease while this broker holds it. It only says who tries to control: see controller/lease-tenure.ts. */
export class HeldLease {
  /** Successful renewals so far. */
  renewals = 0;
  /** Why the last write failed, unless it succeeded. */
  failure: string | undefined;
  readonly #access: LeaseAccess;
  readonly #incarnation: string | undefined;
  readonly #onLost: () => void;
  #known: Versioned<LeaseBody> | undefined;
  #wanted: LeaseBody;
  #renewedMs: number;
  #held = true;
  #timer: Timer;
  #writes: Promise<unknown> = Promise.resolve();

  constructor(access: LeaseAccess, taken: Versioned<LeaseBody>, onLost: () => void) {
    this.#access = access;
    this.#incarnation = taken.body.holder?.incarnation;
    this.#onLost = onLost;
    this.#known = taken;
    this.#wanted = taken.body;
    this.#renewedMs = access.host.clock.nowMs();
    this.#timer = access.host.clock.after(RENEW_MS, () => this.#renew());
  }

  get ageMs(): number {
    return this.#access.host.clock.nowMs() - this.#renewedMs;
  }

  get canRenew(): boolean {
    return this.#held && this.ageMs < 2 * RENEW_MS;
  }

  /** Lets any broker that has lost this one take over. Resolves to true if the offer stood and nobody took it. */
  async offer(): Promise<boolean> {
    const stood = await this.#write({ offered: true });
    if (stood) await sleep(this.#access.host.clock, OFFER_MS);
    return (await this.#write({ offered: false })) && stood;
  }

  /** Only a committed format goes on the Lease. If this write fails, the next renewal carries it. */
  markFormat(format: number): void {
    if (format === formatOf(this.#wanted)) return;
    this.#access.host.logger.info({ format }, "marking the Lease with the cluster's format");
    void this.#write({ format });
  }

  /** If the write fails, the Lease runs out instead. */
  async release(): Promise<void> {
    const written = this.#write({ holder: undefined, offered: false, takenFrom: undefined });
    this.#timer.cancel();
    this.#held = false;
    await written;
  }

  async #renew(): Promise<void> {
    const renewed = await this.#write({});
    if (this.#held) this.#timer = this.#access.host.clock.after(renewed ? RENEW_MS : RETRY_MS, () => this.#renew());
  }

  #write(change: Partial<LeaseBody>): Promise<boolean> {
    if (!this.#held) return Promise.resolve(false);
    this.#wanted = { ...this.#wanted, ...change };
    const written = this.#writes.then(() => this.#writeWanted()).catch((error) => this.#warn(error));
    this.#writes = written;
    return written;
  }

  async #writeWanted(): Promise<boolean> {
    const { host, objects, name } = this.#access;
    // The second try follows a conflict with a write of our own that landed late, or with a new label.
    for (let attempt = 0; attempt < 2; attempt++) {
      const body = { ...this.#wanted, renewedAtMs: host.clock.wallMs() };
      const written = await objects.write('lease', name, body, this.#known);
      if (written !== 'conflict') {
        this.#known = written;
        this.#renewedMs = host.clock.nowMs();
        this.renewals++;
        this.failure = undefined;
        return true;
      }
      const found = await objects.read('lease', name);
      if (found !== undefined && found.body.holder?.incarnation !== this.#incarnation) return this.#lose();
      this.#known = found;
    }
    return false;
  }

  #lose(): false {
    if (this.#held) {
      this.#held = false;
      this.#timer.cancel();
      this.#onLost();
    }
    return false;
  }

  #warn(error: unknown): false {
    this.failure = String(error);
    this.#access.host.logger.warn({ cause: String(error) }, 'cannot write the Lease');
    return false;
  }
}
