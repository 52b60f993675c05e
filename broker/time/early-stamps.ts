import { TOLERANCE_MS } from './agree.ts';

const MAX_SPANS = 16;

/** Time stamps from `fromMs` to `toMs` were written `byMs` too early. */
export interface EarlySpan {
  readonly fromMs: number;
  readonly toMs: number;
  readonly byMs: number;
}

/** Stamps by a time that was `offsetMs` ahead of the monotonic clock. */
interface UncheckedSpan {
  readonly fromMs: number;
  toMs: number;
  readonly offsetMs: number;
}

/**
 * A broker must write time stamps also while it cannot check its time, as when it recovers its logs.
 * If that time proves to have been behind, what bears those stamps is younger than it looks.
 */
export class EarlyStamps {
  #unchecked: UncheckedSpan[] = [];
  #spans: EarlySpan[] = [];

  get spans(): readonly EarlySpan[] {
    return this.#spans;
  }

  noteUnchecked(stampMs: number, nowMs: number): void {
    const offsetMs = stampMs - nowMs;
    const last = this.#unchecked.at(-1);
    if (last !== undefined && Math.abs(offsetMs - last.offsetMs) <= TOLERANCE_MS) {
      last.toMs = Math.max(last.toMs, stampMs);
    } else this.#unchecked = [...this.#unchecked, { fromMs: stampMs, toMs: stampMs, offsetMs }].slice(-MAX_SPANS);
  }

  /** The time that the unchecked stamps went by has proved right. */
  confirm(): void {
    if (this.#unchecked.length > 0) this.#unchecked = [];
  }

  /** The time has proved to be at most `offsetMs` ahead of the monotonic clock. */
  check(offsetMs: number): void {
    const spans = this.#unchecked.map((span) => ({
      fromMs: span.fromMs,
      toMs: span.toMs,
      byMs: Math.ceil(offsetMs - span.offsetMs),
    }));
    this.#unchecked = [];
    this.learn(spans.filter(({ byMs }) => byMs > TOLERANCE_MS));
  }

  /** Stamps travel with records, so every broker must know of every other's. The last that were written are kept. */
  learn(spans: readonly EarlySpan[]): void {
    const unknown = spans.filter(
      (span) => !this.#spans.some(({ fromMs, byMs }) => fromMs === span.fromMs && byMs === span.byMs),
    );
    if (unknown.length === 0) return;
    this.#spans = [...this.#spans, ...unknown].sort((a, b) => a.toMs + a.byMs - (b.toMs + b.byMs)).slice(-MAX_SPANS);
  }

  /** The latest time at which the stamp may have been written. */
  corrected(stampMs: number): number {
    let correctedMs = stampMs;
    for (const { fromMs, toMs, byMs } of this.#spans) {
      if (fromMs <= stampMs && stampMs <= toMs) correctedMs = Math.max(correctedMs, stampMs + byMs);
    }
    return correctedMs;
  }
}
