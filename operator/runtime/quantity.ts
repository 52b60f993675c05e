const UNITS: Readonly<Record<string, number>> = {
  m: 1e-3,
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
};

/** In thousandths, Kubernetes' finest unit. */
function thousandths(quantity: string | number): number {
  const [, amount, unit = ''] = /^([\d.]+)(\D*)$/.exec(String(quantity)) ?? [];
  return Math.round(Number(amount) * (UNITS[unit] ?? Number.NaN) * 1000);
}

/** The API server respells quantities, 1024Mi as 1Gi and 0.5 as 500m, so their text cannot be compared. */
export function sameQuantity(a: string | number, b: string | number): boolean {
  return a === b || thousandths(a) === thousandths(b);
}

export function isLess(a: string | number, b: string | number): boolean {
  return thousandths(a) < thousandths(b);
}
