import type { Clock } from '../host/clock.ts';
import { MAX_NAME_CHARS } from '../metadata/acls.ts';
import type { ClusterImage } from '../metadata/image.ts';
import { type QuotaEntity, type QuotaKind, quotaKey } from '../metadata/quotas.ts';

/** Clients choose their ids, so the number of accounts needs a bound. The one that was used longest ago goes. */
const MAX_ACCOUNTS = 20_000;
const MAX_THROTTLE_MS = 0x7fff_ffff;

/** The quota that applies to a client. All clients with the same account share it. */
export interface Allowance {
  readonly account: string;
  readonly bytesPerSecond: number;
}

/** The most specific quota, in Kafka's order: the user before the client id, and a name before the default. */
export function allowanceOf(
  quotas: ClusterImage['quotas'],
  kind: QuotaKind,
  userName: string,
  fullClientId: string,
): Allowance | undefined {
  const clientId = fullClientId.slice(0, MAX_NAME_CHARS + 1);
  for (const user of [userName, null, undefined]) {
    for (const client of [clientId, null, undefined]) {
      const bytesPerSecond = quotas.get(quotaKey({ user, clientId: client }))?.rates[kind];
      if (bytesPerSecond === undefined) continue;
      const sharers: QuotaEntity = {
        user: user === undefined ? undefined : userName,
        clientId: client === undefined ? undefined : clientId,
      };
      return { account: kind + quotaKey(sharers), bytesPerSecond };
    }
  }
  return undefined;
}

/** Each account drains at its rate. What it holds beyond a burst is paid for by waiting. */
export class QuotaMeter {
  readonly #clock: Pick<Clock, 'nowMs'>;
  readonly #burstMs: number;
  readonly #accounts = new Map<string, { bytes: number; atMs: number }>();

  constructor(clock: Pick<Clock, 'nowMs'>, burstMs: number) {
    this.#clock = clock;
    this.#burstMs = burstMs;
  }

  burstBytes({ bytesPerSecond }: Allowance): number {
    return Math.ceil((bytesPerSecond * this.#burstMs) / 1000);
  }

  /** Gives how long the client must now wait. */
  charge({ account, bytesPerSecond }: Allowance, added: number): number {
    const atMs = this.#clock.nowMs();
    const before = this.#accounts.get(account) ?? { bytes: 0, atMs };
    const bytes = Math.max(0, before.bytes - ((atMs - before.atMs) * bytesPerSecond) / 1000) + added;
    // Entered anew, so that the map stays in the order of use.
    this.#accounts.delete(account);
    this.#accounts.set(account, { bytes, atMs });
    if (this.#accounts.size > MAX_ACCOUNTS) this.#accounts.delete(this.#accounts.keys().next().value ?? account);
    return Math.min(MAX_THROTTLE_MS, Math.max(0, Math.round((bytes * 1000) / bytesPerSecond - this.#burstMs)));
  }
}
