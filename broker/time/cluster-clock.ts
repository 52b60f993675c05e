// The cluster's clock, by which every broker stamps records and decides what is old enough to delete.
//
// Why it is safe. The broker keeps an earliest and a latest bound on the true time, which hold while at most one
// machine's clock is wrong. The median of three or more clocks lies between two that are right. Of two clocks one is
// right, so narrowing the known bounds to their range keeps the true time inside (agree.ts). A reading's round trip
// widens the bounds. Between comparisons they move with the monotonic clock, and a gap in its ticks moves only the
// latest, since it may be a jump. Stamps take the latest bound, or the machine's clock if that is within
// `TOLERANCE_MS` of it, and ages count up to the earliest. So an age is overstated by that tolerance at most. Stamps
// that had to be made before any comparison are corrected afterwards (early-stamps.ts), unless the broker restarts
// first. With all brokers on one machine there is nothing to compare, and its clock is trusted.
import type { Clock, Timer } from '../host/clock.ts';
import { agree, narrowest, type TimeBounds, TOLERANCE_MS, UNKNOWN, widthMs } from './agree.ts';
import { type EarlySpan, EarlyStamps } from './early-stamps.ts';

export const TICK_MS = 1000;
/** A longer gap between two ticks is a pause of the process, or a jump of the monotonic clock. */
const MAX_GAP_MS = 2 * TICK_MS;

/** What one broker tells another of the time. It travels as JSON. */
export interface TimeReport {
  /** What its machine's clock shows. */
  readonly clockMs: number;
  /** Absent until it has compared that with another. */
  readonly known?: TimeBounds;
  readonly earlySpans?: readonly EarlySpan[];
}

/** What outlives a run of the broker. */
export interface KeptTime {
  /** A time that has surely passed. */
  readonly passedMs: number;
  readonly earlySpans: readonly EarlySpan[];
}

export interface Reading {
  readonly report: TimeReport;
  /** It was made between these two, by `nowMs`. */
  readonly askedAtMs: number;
  readonly answeredAtMs: number;
}

/**
 * The clock that a broker's parts go by. Its wall time is the one that the brokers agree on, carried on between
 * comparisons by the monotonic clock.
 */
export class ClusterClock implements Clock {
  /** The cluster has no broker on another machine, so this one's clock is all there is. */
  isAlone = false;
  readonly #machine: Clock;
  readonly #earlyStamps = new EarlyStamps();
  /** How far the time is ahead of the monotonic clock. */
  #offsets = UNKNOWN;
  /** The earliest offset of the comparison before the last. */
  #previousOffsetMs = -Infinity;
  #tickedAtMs: number;

  constructor(machine: Clock) {
    this.#machine = machine;
    this.#tickedAtMs = machine.nowMs();
  }

  /** How far the machine's clock is ahead of the cluster's time. Undefined while it has been compared with none. */
  get skewMs(): number | undefined {
    if (this.isAlone || this.#offsets.latestMs === Infinity) return undefined;
    return Math.round(this.#machine.wallMs() - this.nowMs() - this.#offsets.latestMs);
  }

  /** How far apart the earliest and the latest are that the time can be. */
  get doubtMs(): number {
    return this.isAlone ? 0 : widthMs(this.#known());
  }

  get earlySpans(): readonly EarlySpan[] {
    return this.#earlyStamps.spans;
  }

  nowMs(): number {
    return this.#machine.nowMs();
  }

  wallMs(): number {
    const machineMs = this.#machine.wallMs();
    const nowMs = this.nowMs();
    const latestMs = Math.floor(nowMs + this.#offsets.latestMs);
    if (Math.abs(machineMs - latestMs) <= TOLERANCE_MS) {
      this.#earlyStamps.confirm();
      return machineMs;
    }
    const guessMs = latestMs < Infinity ? latestMs : Math.max(machineMs, Math.floor(nowMs + this.#offsets.earliestMs));
    const stampMs = this.isAlone ? machineMs : guessMs;
    // The machine's clock may be right after all: every clock steps when a laptop wakes.
    this.#earlyStamps.noteUnchecked(stampMs, nowMs);
    return stampMs;
  }

  machineMs(): number {
    return this.#machine.machineMs();
  }

  ageMs(stampMs: number): number {
    if (this.isAlone) return this.#machine.ageMs(stampMs);
    return this.#known().earliestMs - this.#earlyStamps.corrected(stampMs);
  }

  after(delayMs: number, action: () => void): Timer {
    return this.#machine.after(delayMs, action);
  }

  every(periodMs: number, action: () => void): Timer {
    return this.#machine.every(periodMs, action);
  }

  soon(action: () => void): void {
    this.#machine.soon(action);
  }

  report(): TimeReport {
    const known = this.#known();
    const isKnown = !this.isAlone && widthMs(known) < Infinity;
    return { clockMs: this.machineMs(), ...(isKnown && { known }), earlySpans: this.#earlyStamps.spans };
  }

  learnEarlySpans(spans: readonly EarlySpan[]): void {
    this.#earlyStamps.learn(spans);
  }

  kept(): KeptTime | undefined {
    const passedMs = Math.floor(this.nowMs() - this.#gapMs() + this.#offsets.earliestMs);
    return this.isAlone || passedMs === -Infinity ? undefined : { passedMs, earlySpans: this.#earlyStamps.spans };
  }

  /** Call it before anything else. */
  resume({ passedMs, earlySpans }: KeptTime): void {
    const nowMs = this.nowMs();
    // If the machine's clock is before that time, either it is wrong, or all clocks were and have been set right.
    this.#previousOffsetMs = Math.min(passedMs, this.machineMs()) - nowMs;
    this.#offsets = { earliestMs: passedMs - nowMs, latestMs: Infinity };
    this.#earlyStamps.learn(earlySpans);
  }

  /** Call it every `TICK_MS`. A gap counts towards no age until a comparison has shown that the time did pass. */
  tick(): void {
    const gapMs = this.#gapMs();
    this.#tickedAtMs = this.nowMs();
    this.#previousOffsetMs -= gapMs;
    this.#offsets = { ...this.#offsets, earliestMs: this.#offsets.earliestMs - gapMs };
  }

  /** Takes one reading of each of several other machines, all from the same moment or nearly. */
  compare(readings: readonly Reading[]): void {
    if (readings.length === 0) return;
    this.tick();
    const ownMs = this.machineMs() - this.nowMs();
    const known = narrowest(this.#offsets, readings.map(offsetsOf));
    const agreedAt = (moment: 'askedAtMs' | 'answeredAtMs'): TimeBounds =>
      agree([ownMs, ...readings.map((reading) => reading.report.clockMs - reading[moment])], known);
    const agreed = { earliestMs: agreedAt('answeredAtMs').earliestMs, latestMs: agreedAt('askedAtMs').latestMs };
    if (this.#offsets.latestMs < Infinity) this.#previousOffsetMs = this.#offsets.earliestMs;
    this.#offsets = agreed;
    this.#earlyStamps.check(agreed.latestMs);
    for (const { report } of readings) this.#earlyStamps.learn(report.earlySpans ?? []);
  }

  /**
   * Ages follow a step forward only once two comparisons in a row have seen it. A single one can find two clocks
   * wrong that never were at the same time.
   */
  #known(): TimeBounds {
    const nowMs = this.nowMs();
    const { earliestMs, latestMs } = this.#offsets;
    return {
      earliestMs: nowMs - this.#gapMs() + Math.min(earliestMs, this.#previousOffsetMs),
      latestMs: nowMs + latestMs,
    };
  }

  #gapMs(): number {
    return Math.max(0, this.nowMs() - this.#tickedAtMs - MAX_GAP_MS);
  }
}

function offsetsOf({ report: { known = UNKNOWN }, askedAtMs, answeredAtMs }: Reading): TimeBounds {
  return { earliestMs: known.earliestMs - answeredAtMs, latestMs: known.latestMs - askedAtMs };
}
