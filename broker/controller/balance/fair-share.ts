import type { Holder } from './sketch.ts';

const BISECTIONS = 50;

/**
 * How much of a partition with `factor` replicas each broker should hold on average, from 0 to 1. It is the same for all,
 * unless keeping zones apart forbids that: a broker that is alone in one of three zones holds every partition.
 */
export function fairShares(brokers: readonly Holder[], factor: number): Map<Holder, number> {
  const sizes = new Map<string, number>();
  for (const { zone } of brokers) sizes.set(zone, (sizes.get(zone) ?? 0) + 1);
  const total = (perZone: (size: number) => number): number =>
    [...sizes.values()].reduce((sum, size) => sum + perZone(size), 0);

  // Every zone that is large enough holds this many, or one more.
  let base = 0;
  while (base < factor && total((size) => Math.min(size, base + 1)) <= factor) base++;
  const perZone = (size: number, level: number): number => Math.min(size, base + 1, Math.max(base, level * size));

  let [low, high] = [0, 1];
  for (let step = 0; step < BISECTIONS; step++) {
    const level = (low + high) / 2;
    if (total((size) => perZone(size, level)) < factor) low = level;
    else high = level;
  }
  return new Map(
    brokers.map((broker) => {
      const size = sizes.get(broker.zone) ?? 1;
      return [broker, perZone(size, low) / size];
    }),
  );
}
