import type { Ticker } from '../host/ticker.ts';
import type { BrokerState } from '../metadata/entities/brokers.ts';
import { type ClusterImage, isActive } from '../metadata/image.ts';
import { probeForCrash } from '../peer/crash-probe.ts';
import type { HeldLease } from '../store/held-lease.ts';
import type { ControllerContext } from './context.ts';

/** Judges which incarnations of brokers are lost. */
export class Liveness {
  readonly #context: ControllerContext;
  readonly #ticker: Ticker;
  readonly #lease: HeldLease;
  readonly #onChange: () => void;
  readonly #heardMs = new Map<string, number>();
  readonly #crashed = new Set<string>();
  /** A controller that loses most brokers at once may be the one that is cut off, so it first offers the Lease. */
  #offer: 'none' | 'open' | 'declined' = 'none';

  constructor(context: ControllerContext, ticker: Ticker, lease: HeldLease, onChange: () => void) {
    this.#context = context;
    this.#ticker = ticker;
    this.#lease = lease;
    this.#onChange = onChange;
  }

  noteHeard(incarnation: string): void {
    this.#heardMs.set(incarnation, this.#context.host.clock.nowMs());
    this.#crashed.delete(incarnation);
  }

  noteClosed(broker: BrokerState): void {
    const { host, peers } = this.#context;
    probeForCrash(host.clock, peers, { ...broker, brokerId: broker.id }, () => {
      this.#crashed.add(broker.incarnation);
      this.#onChange();
    });
  }

  /** Heard so lately that it was surely up a moment ago. */
  hears(incarnation: string | undefined): boolean {
    if (incarnation === undefined || this.#crashed.has(incarnation)) return false;
    const heardMs = this.#heardMs.get(incarnation) ?? Number.NEGATIVE_INFINITY;
    return this.#context.host.clock.nowMs() - heardMs < this.#context.timing.sessionTimeoutMs / 2;
  }

  hasCrashed(incarnation: string): boolean {
    return this.#crashed.has(incarnation);
  }

  /** The active brokers that are to be fenced now. */
  lost(image: ClusterImage): BrokerState[] {
    const { sessionTimeoutMs, heartbeatMs } = this.#context.timing;
    // Brokers that cannot reach the store may be looking for a controller, and not be lost at all.
    if (!this.#lease.canRenew) this.#ticker.grantFreshTimeouts();
    const active = [...image.brokers.values()].filter(isActive);
    const crashed = active.filter(({ incarnation }) => this.#crashed.has(incarnation));
    const silentFor = (ms: number): BrokerState[] =>
      active.filter((broker) => !crashed.includes(broker) && this.#silenceMs(broker.incarnation) >= ms);
    const silent = silentFor(sessionTimeoutMs);
    // Brokers that are cut off together fall silent up to a beat apart.
    const losesMost = silentFor(sessionTimeoutMs - 2 * heartbeatMs).length > active.length / 2;
    if (silent.length === 0 && this.#offer === 'declined') this.#offer = 'none';
    if (silent.length === 0 || !losesMost || this.#offer === 'declined') return [...crashed, ...silent];
    if (this.#offer === 'none') void this.#offerLease();
    return crashed;
  }

  forgetAllBut(incarnations: ReadonlySet<string>): void {
    for (const known of this.#heardMs.keys()) if (!incarnations.has(known)) this.#heardMs.delete(known);
    for (const known of this.#crashed) if (!incarnations.has(known)) this.#crashed.delete(known);
  }

  #silenceMs(incarnation: string): number {
    return this.#ticker.silenceMs(this.#heardMs.get(incarnation) ?? Number.NEGATIVE_INFINITY);
  }

  async #offerLease(): Promise<void> {
    this.#offer = 'open';
    this.#context.host.logger.warn({}, 'most brokers fell silent at once: offering the Lease before fencing them');
    this.#offer = (await this.#lease.offer()) ? 'declined' : 'none';
    this.#onChange();
  }
}
