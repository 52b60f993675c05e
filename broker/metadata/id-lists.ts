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

export function sameIds(a: Ids, b: Ids): boolean {
  return a === b || (a.length === b.length && a.every((id, index) => id === b[index]));
}
