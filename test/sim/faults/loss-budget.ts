import { isActive } from '../../../broker/metadata/image.ts';
import type { Machine } from '../../world/machine.ts';

/** Keeps faults within the promise for a min ISR of 2: no second replica loses data before the first has rejoined. */
export class LossBudget {
  readonly #allowsAny: boolean;
  hasRotEverywhere = false;
  #loser: { machine: Machine; run: number; isLatent: boolean } | undefined;

  constructor(allowsAny: boolean) {
    this.#allowsAny = allowsAny;
  }

  /** Whether the machine may lose data now. A latent loss may go unnoticed for long, so it is the last of its run. */
  take(machine: Machine, kind: 'evident' | 'latent' = 'evident'): boolean {
    if (!this.#allowsAny || this.hasRotEverywhere || (this.#loser?.machine !== machine && !this.#hasRejoined()))
      return false;
    this.#loser = { machine, run: machine.run, isLatent: kind === 'latent' || this.#loser?.isLatent === true };
    return true;
  }

  /** Whether every machine may lose other batches now. Nothing else may be lost after that. */
  takeFromAll(): boolean {
    this.hasRotEverywhere ||= this.#allowsAny && this.#hasRejoined();
    return this.hasRotEverywhere;
  }

  #hasRejoined(): boolean {
    if (this.#loser === undefined) return true;
    const { machine, run, isLatent } = this.#loser;
    const { broker, id } = machine;
    if (isLatent || machine.run === run || !broker?.registered || !isActive(broker.image.brokers.get(id))) return false;
    const states = [...broker.image.topics.values()].flatMap(({ partitions }) => partitions);
    return states.every(({ isr, replicas }) => isr.length >= 2 && (isr.includes(id) || !replicas.includes(id)));
  }
}
