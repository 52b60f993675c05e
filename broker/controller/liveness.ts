import type { Ticker } from '../host/ticker.ts';
import type { BrokerState } from '../metadata/entities/brokers.ts';
import { type ClusterImage, isActive } from '../metadata/image.ts';
import { probeForCrash } from '../peer/crash-probe.ts';
import { MAX_VOUCHED_MS, overdueMs } from '../peer/vouching.ts';
import type { HeldLease } from '../store/held-lease.ts';
import type { ControllerContext } from './context.ts';

/** Judges which incarnations of brokers are lost. */
export class Liveness {
  readonly #context: ControllerContext;
  readonly #ticker: Ticker;
  readonly #lease: HeldLease;
  readonly #onChange: () => void;
  readonly #heardMs = new Map<string, number>();
  /** When each was last vouched for, or else heard. */
  readonly #aliveMs = new Map<string, number>();
  /** When each was last heard only after its heartbeat was overdue. */
  readonly #heardLateMs = new Map<string, number>();
  readonly #crashed = new Set<string>();
  /** Those whose silence has been counted as a failover. */
  readonly #timedOut = new Set<string>();
  /** Since when a broker that does not yet know this controller has been able to find it in the Lease. */
  #findableMs: number;
  /** A controller that loses most brokers at once may be the one that is cut off, so it first offers the Lease. */
  #offer: 'none' | 'open' | 'declined' = 'none';

  constructor(context: ControllerContext, ticker: Ticker, lease: HeldLease, onChange: () => void) {
    this.#context = context;
    this.#ticker = ticker;
    this.#lease = lease;
    this.#onChange = onChange;
    this.#findableMs = context.host.clock.nowMs();
  }

  get hearsAnother(): boolean {
    const { self } = this.#context;
    return [...this.#heardMs.keys()].some((incarnation) => incarnation !== self.incarnation && this.hears(incarnation));
  }

  grantFreshTimeouts(): void {
    this.#ticker.grantFreshTimeouts();
    this.#findableMs = this.#context.host.clock.nowMs();
  }

  /** At every heartbeat, also while the commit loop waits for the store. */
  watch(image: ClusterImage | undefined): void {
    const { host, objects, self } = this.#context;
    if (!this.#lease.canRenew) {
      this.#findableMs = host.clock.nowMs();
      // This broker may be the one that is cut off. And a fence that is planned while the store is down would be stale
      // once it could be written. A store that is only slow holds nothing up.
      const isDown = objects.isFailing('lease', this.#findableMs - this.#lease.ageMs);
      if (isDown || !this.hearsAnother) this.#ticker.grantFreshTimeouts();
    }
    if (image === undefined) return;
    for (const broker of image.brokers.values()) {
      const { incarnation } = broker;
      if (!isActive(broker) || incarnation === self.incarnation) continue;
      this.#aliveMs.set(incarnation, this.#knownToRunMs(broker, image));
    }
  }

  aliveMs(incarnation: string): number {
    const never = Number.NEGATIVE_INFINITY;
    return Math.max(this.#heardMs.get(incarnation) ?? never, this.#aliveMs.get(incarnation) ?? never);
  }

  noteHeard(incarnation: string): void {
    const nowMs = this.#context.host.clock.nowMs();
    if (this.#isOverdue(this.#heardMs.get(incarnation) ?? nowMs)) this.#heardLateMs.set(incarnation, nowMs);
    this.#heardMs.set(incarnation, nowMs);
    this.#crashed.delete(incarnation);
    this.#timedOut.delete(incarnation);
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
    const { timing, damping } = this.#context;
    const { timeoutMs } = damping;
    this.watch(image);
    const active = [...image.brokers.values()].filter(isActive);
    const crashed = active.filter(({ incarnation }) => this.#crashed.has(incarnation));
    const silentFor = (ms: number): BrokerState[] =>
      active.filter((broker) => !crashed.includes(broker) && this.#silenceMs(broker.incarnation) >= ms);
    const silent = silentFor(timeoutMs);
    // Brokers that are cut off together fall silent up to a beat apart.
    const losesMost = silentFor(timeoutMs - 2 * timing.heartbeatMs).length > active.length / 2;
    if (silent.length === 0 && this.#offer === 'declined') this.#offer = 'none';
    if (silent.length > 0 && losesMost && this.#offer !== 'declined') {
      if (this.#offer === 'none') void this.#offerLease();
      return crashed;
    }
    if (silent.some(({ incarnation }) => !this.#timedOut.has(incarnation))) damping.noteFailover();
    for (const { incarnation } of silent) this.#timedOut.add(incarnation);
    return [...crashed, ...silent];
  }

  forgetAllBut(incarnations: ReadonlySet<string>): void {
    for (const table of [this.#heardMs, this.#heardLateMs, this.#aliveMs, this.#crashed, this.#timedOut]) {
      for (const known of table.keys()) if (!incarnations.has(known)) table.delete(known);
    }
  }

  /**
   * If another broker's heartbeats come late too, the lossy link may be this controller's own. A broker whose pulse shows
   * that it sends its heartbeats is then given the time that probation needs to find out.
   */
  #knownToRunMs(broker: BrokerState, image: ClusterImage): number {
    const { vouching, self } = this.#context;
    const heardMs = this.#heardMs.get(broker.incarnation);
    const aliveMs = vouching.aliveMs(broker, heardMs ?? this.#findableMs);
    const onTimeMs = vouching.onTimeMs(broker);
    if (heardMs === undefined || onTimeMs <= aliveMs) return aliveMs;
    const isAnotherLate = [...image.brokers.values()].some(
      (other) =>
        other.id !== broker.id &&
        other.incarnation !== self.incarnation &&
        this.#lateMs(other) > heardMs - MAX_VOUCHED_MS,
    );
    return isAnotherLate ? Math.min(onTimeMs, heardMs + MAX_VOUCHED_MS) : aliveMs;
  }

  /** When its heartbeats were last late. The silence of a broker that has stopped or is lost says nothing of the link. */
  #lateMs(broker: BrokerState): number {
    const { incarnation } = broker;
    const heardMs = this.#heardMs.get(incarnation);
    const isExpected = isActive(broker) && !this.#crashed.has(incarnation);
    if (isExpected && heardMs !== undefined && this.#isOverdue(heardMs)) return heardMs;
    return this.#heardLateMs.get(incarnation) ?? Number.NEGATIVE_INFINITY;
  }

  #isOverdue(heardMs: number): boolean {
    const { host, timing } = this.#context;
    return host.clock.nowMs() - heardMs > overdueMs(timing.heartbeatMs);
  }

  #silenceMs(incarnation: string): number {
    const silenceMs = this.#ticker.silenceMs(this.aliveMs(incarnation));
    if (this.#heardMs.has(incarnation)) return silenceMs;
    // It may have tried for the Lease itself, and a read that was under way may have missed this controller.
    const { objects } = this.#context;
    return silenceMs - objects.latencyMs('update', 'lease') - 2 * objects.readLatencyMs;
  }

  async #offerLease(): Promise<void> {
    this.#offer = 'open';
    this.#context.host.logger.warn({}, 'most brokers fell silent at once: offering the Lease before fencing them');
    this.#offer = (await this.#lease.offer()) ? 'declined' : 'none';
    this.#onChange();
  }
}
