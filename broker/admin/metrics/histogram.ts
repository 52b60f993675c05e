/** From a produce that is answered from memory, to a fetch or a join that waits. */
export const BUCKET_BOUNDS_MS = [0.5, 1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, 30_000];

/** Counts durations without allocating. */
export class Histogram {
  /** One for each bound, not cumulative, and a last one for what exceeds them all. */
  readonly counts = new Float64Array(BUCKET_BOUNDS_MS.length + 1);
  sumMs = 0;

  observe(elapsedMs: number): void {
    let bucket = 0;
    while (elapsedMs > (BUCKET_BOUNDS_MS[bucket] ?? Number.POSITIVE_INFINITY)) bucket++;
    this.counts[bucket] = (this.counts[bucket] ?? 0) + 1;
    this.sumMs += elapsedMs;
  }
}
