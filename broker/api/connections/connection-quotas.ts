import type { Timer } from '../../host/clock.ts';
import type { BasicContext } from '../../lifecycle/part.ts';
import type { ClusterImage } from '../../metadata/image.ts';
import type { WithSecurity } from '../../security/part.ts';
import { type Allowance, allowanceOf } from '../../security/quota-meter.ts';

const KINDS = { produce: 'producer_byte_rate', fetch: 'consumer_byte_rate' } as const;
type Direction = keyof typeof KINDS;

/** Charges one connection's traffic to its quotas, and mutes it while it is over one (KIP-219). */
export class ConnectionQuotas {
  readonly #context: BasicContext & WithSecurity;
  readonly #userName: string;
  readonly #onUnmuted: () => void;
  #known:
    | ({ quotas: ClusterImage['quotas']; clientId: string | null } & Record<Direction, Allowance | undefined>)
    | undefined;
  #mute: Timer | undefined;
  #closed = false;

  constructor(context: BasicContext & WithSecurity, userName: string, onUnmuted: () => void) {
    this.#context = context;
    this.#userName = userName;
    this.#onUnmuted = onUnmuted;
  }

  get muted(): boolean {
    return this.#mute !== undefined;
  }

  /** The most that one fetch may take: nothing while the client is over its quota. */
  fetchableBytes(clientId: string | null): number {
    const allowance = this.#allowance('fetch', clientId);
    if (allowance === undefined) return Infinity;
    const { meter } = this.#context.security;
    return meter.charge(allowance, 0) > 0 ? 0 : meter.burstBytes(allowance);
  }

  /** Gives the throttle time for the response, which leaves without waiting for it. */
  charge(direction: Direction, clientId: string | null, bytes: number): number {
    const allowance = this.#allowance(direction, clientId);
    if (allowance === undefined) return 0;
    const { security, host } = this.#context;
    const throttleMs = security.meter.charge(allowance, bytes);
    if (throttleMs === 0 || this.#closed) return 0;
    security.usage.throttleTimeMs[direction] += throttleMs;
    this.#mute?.cancel();
    this.#mute = host.clock.after(throttleMs, () => {
      this.#mute = undefined;
      this.#onUnmuted();
    });
    return throttleMs;
  }

  close(): void {
    this.#closed = true;
    this.#mute?.cancel();
  }

  #allowance(direction: Direction, clientId: string | null): Allowance | undefined {
    const { quotas } = this.#context.image;
    if (quotas.size === 0) return undefined;
    if (this.#known?.quotas !== quotas || this.#known.clientId !== clientId) {
      const find = (of: Direction): Allowance | undefined =>
        allowanceOf(quotas, KINDS[of], this.#userName, clientId ?? '');
      this.#known = { quotas, clientId, produce: find('produce'), fetch: find('fetch') };
    }
    return this.#known[direction];
  }
}
