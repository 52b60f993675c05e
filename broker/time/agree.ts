/** The true time lies between these two. */
export interface TimeBounds {
  readonly earliestMs: number;
  readonly latestMs: number;
}

export const UNKNOWN: TimeBounds = { earliestMs: -Infinity, latestMs: Infinity };

/** Clocks that are this close count as the same. */
export const TOLERANCE_MS = 2000;

/**
 * Bounds on the true time that hold while at most one of the clocks is wrong. `clocksMs` is what the brokers' clocks
 * show at one moment, and `known` is what earlier comparisons say of that moment.
 */
export function agree(clocksMs: readonly number[], known: TimeBounds): TimeBounds {
  const sorted = clocksMs.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const lowMs = sorted[Math.floor(middle)];
  const highMs = sorted[Math.ceil(middle)];
  if (lowMs === undefined || highMs === undefined || sorted.length === 1) return known;
  // Of three or more, the middle is never outside the right ones.
  if (sorted.length > 2) return { earliestMs: lowMs, latestMs: highMs };
  // Of two, either may be the wrong one. What was known before tells which has moved.
  const between = (timeMs: number): number => Math.min(Math.max(timeMs, lowMs), highMs);
  return { earliestMs: between(known.earliestMs), latestMs: between(known.latestMs) };
}

/** Its own, unless another broker's are clearly narrower. */
export function narrowest(own: TimeBounds, others: readonly TimeBounds[]): TimeBounds {
  return others.reduce((best, each) => (widthMs(each) < widthMs(best) - TOLERANCE_MS ? each : best), own);
}

export function widthMs({ earliestMs, latestMs }: TimeBounds): number {
  return latestMs - earliestMs;
}
