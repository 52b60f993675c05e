/** Broker ids or partition indexes, in an order that matters. */
export type Ids = readonly number[];

export function without(ids: Ids, removed: Ids): Ids {
  return removed.length === 0 || !ids.some((id) => removed.includes(id))
    ? ids
    : ids.filter((id) => !removed.includes(id));
}

export function union(ids: Ids, more: Ids): Ids {
  const added = without(more, ids);
  return added.length === 0 ? ids : [...ids, ...added];
}

export function sortedSet(ids: Iterable<number>): number[] {
  return [...new Set(ids)].sort((a, b) => a - b);
}

export function sameIds(a: Ids, b: Ids): boolean {
  return a === b || (a.length === b.length && a.every((id, index) => id === b[index]));
}

/** A small integer, which a Map holds without allocating. The seed may be another list's hash. */
export function hashIds(ids: Ids, seed: number): number {
  let hash = Math.imul(seed, 31) + ids.length;
  for (const id of ids) hash = (Math.imul(hash, 0x0100_0193) + id + 1) | 0;
  return (hash ^ (hash >>> 15)) & 0x3fff_ffff;
}
