import type { Logger } from '../../broker/host/logger.ts';
import { hasStatus } from '../../kube/api.ts';
import type { KubeObject, ObjectName, Stored } from '../../kube/objects.ts';

const ATTEMPT_INTERVAL_MS = 2000;
/** A holder that cannot renew stops working this long after its last renewal, well before another may start. */
const RENEW_DEADLINE_MS = 10_000;
const LEASE_DURATION_MS = 15_000;

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export interface LeaseApi {
  get(kind: 'Lease', name: ObjectName): Promise<Stored<Lease> | undefined>;
  create(kind: 'Lease', namespace: string, lease: Lease): Promise<unknown>;
  replace(kind: 'Lease', lease: Stored<Lease>): Promise<unknown>;
}

export interface ElectionOptions {
  readonly api: LeaseApi;
  readonly log: Logger;
  readonly lease: ObjectName;
  readonly identity: string;
  readonly onChange: (leading: boolean) => void;
}

/** `unchangedMs` is measured on the caller's own clock, since the holder's may differ. */
function mayHoldLease(identity: string, holder: string | undefined, unchangedMs: number): boolean {
  return !holder || holder === identity || unchangedMs >= LEASE_DURATION_MS;
}

/** Chooses the one replica of the operator that works. */
export class Election {
  readonly #options: ElectionOptions;
  readonly #loop: Promise<void>;
  #seen: { version: string | undefined; atMs: number } = { version: undefined, atMs: 0 };
  #deadline: NodeJS.Timeout | undefined;
  #leading = false;
  #stopping = false;
  #wake: (() => void) | undefined;

  constructor(options: ElectionOptions) {
    this.#options = options;
    this.#loop = this.#run();
  }

  /** Releases the Lease once `drain` has ended the work, so that the other replica need not wait for it to expire. */
  async stop(drain: () => Promise<unknown>): Promise<void> {
    const { api, log, lease: name, identity } = this.#options;
    this.#stopping = true;
    this.#wake?.();
    await this.#loop;
    clearTimeout(this.#deadline);
    await drain();
    if (!this.#leading) return;
    try {
      const lease = await api.get('Lease', name);
      if (lease?.spec?.holderIdentity !== identity) return;
      await api.replace('Lease', { ...lease, spec: { ...lease.spec, holderIdentity: undefined } });
    } catch (error) {
      log.warn({ error: String(error) }, 'could not release the Lease');
    }
  }

  async #run(): Promise<void> {
    while (!this.#stopping) {
      const startMs = performance.now();
      try {
        await this.#attempt();
      } catch (error) {
        if (!hasStatus(error, 409)) this.#options.log.warn({ error: String(error) }, 'could not reach the Lease');
      }
      // An attempt that timed out on a dead connection leaves time for only one more, so that follows at once.
      if (!this.#stopping) await this.#rest(startMs + ATTEMPT_INTERVAL_MS - performance.now());
    }
  }

  async #rest(forMs: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = setTimeout(resolve, Math.max(0, forMs));
    });
    clearTimeout(timer);
  }

  async #attempt(): Promise<void> {
    const { api, lease: name, identity } = this.#options;
    const lease = await api.get('Lease', name);
    const nowMs = performance.now();
    const version = lease?.metadata.resourceVersion;
    if (version !== this.#seen.version) this.#seen = { version, atMs: nowMs };
    if (!mayHoldLease(identity, lease?.spec?.holderIdentity, nowMs - this.#seen.atMs)) return this.#setLeading(false);

    const spec = heldBy(identity, lease);
    if (lease === undefined) await api.create('Lease', name.namespace, { metadata: name, spec });
    else await api.replace('Lease', { ...lease, spec });
    clearTimeout(this.#deadline);
    // After a pause of this process, the answer may be older than the renewal is good for.
    const remainingMs = nowMs + RENEW_DEADLINE_MS - performance.now();
    if (remainingMs > 0) this.#deadline = setTimeout(() => this.#setLeading(false), remainingMs);
    this.#setLeading(remainingMs > 0);
  }

  #setLeading(leading: boolean): void {
    if (leading === this.#leading) return;
    this.#leading = leading;
    this.#options.log.info({ identity: this.#options.identity }, leading ? 'leading' : 'standing by');
    this.#options.onChange(leading);
  }
}

function heldBy(identity: string, lease: Stored<Lease> | undefined): Lease['spec'] {
  // The API server insists on microseconds.
  const now = new Date().toISOString().replace('Z', '000Z');
  if (lease?.spec?.holderIdentity === identity) return { ...lease.spec, renewTime: now };
  return {
    holderIdentity: identity,
    leaseDurationSeconds: LEASE_DURATION_MS / 1000,
    acquireTime: now,
    renewTime: now,
    leaseTransitions: (lease?.spec?.leaseTransitions ?? -1) + 1,
  };
}
