import { hostMatcher, parseAddress } from '../../security/host-pattern.ts';
import type { BrokerConfig } from '../../settings/broker-config.ts';

/** Counts a broker's client connections, in all and by address. */
export class ConnectionCounts {
  readonly #config: BrokerConfig;
  readonly #overrides: { covers: ReturnType<typeof hostMatcher>; max: number }[];
  readonly #byAddress = new Map<string, number>();
  #total = 0;

  constructor(config: BrokerConfig) {
    this.#config = config;
    const overrides = [...config['max.connections.per.ip.overrides']];
    this.#overrides = overrides.map(([pattern, max]) => ({ covers: hostMatcher(pattern), max }));
  }

  get total(): number {
    return this.#total;
  }

  /** The limit that one more connection from the address would pass. */
  limitFor(address: string): 'max.connections' | 'max.connections.per.ip' | undefined {
    if (this.#total >= this.#config['max.connections']) return 'max.connections';
    const override = this.#overrides.find(({ covers }) => covers(parseAddress(address)));
    const max = override?.max ?? this.#config['max.connections.per.ip'];
    return (this.#byAddress.get(address) ?? 0) >= max ? 'max.connections.per.ip' : undefined;
  }

  add(address: string, change: 1 | -1): void {
    this.#total += change;
    const count = (this.#byAddress.get(address) ?? 0) + change;
    if (count > 0) this.#byAddress.set(address, count);
    else this.#byAddress.delete(address);
  }
}
