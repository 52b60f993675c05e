import { nearestNumberOf, parseQuantity } from '../../broker/settings/quantity.ts';

/** In thousandths, Kubernetes' finest unit. NaN if it cannot be read, which is neither equal to nor less than any. */
function thousandths(quantity: string | number): number {
  const amount = parseQuantity(String(quantity));
  return amount === undefined ? Number.NaN : Number(nearestNumberOf(amount, 1000n));
}

/** The API server respells quantities, 1024Mi as 1Gi and 0.5 as 500m, so their text cannot be compared. */
export function sameQuantity(a: string | number, b: string | number): boolean {
  return a === b || thousandths(a) === thousandths(b);
}

export function isLess(a: string | number, b: string | number): boolean {
  return thousandths(a) < thousandths(b);
}
