/** Exact, since sizes go beyond what floating point holds. */
export interface Fraction {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

/** `decimal` is digits, and may have a point. */
export function times(decimal: string, factor: bigint): Fraction {
  const [whole, fraction = ''] = decimal.split('.');
  return { numerator: BigInt(`${whole}${fraction}`) * factor, denominator: 10n ** BigInt(fraction.length) };
}

/** Undefined unless it is a whole number. */
export function wholeNumberOf({ numerator, denominator }: Fraction): bigint | undefined {
  return numerator % denominator === 0n ? numerator / denominator : undefined;
}

/** Rounded to the nearest. */
export function nearestNumberOf({ numerator, denominator }: Fraction, unitsPerOne = 1n): bigint {
  return (2n * numerator * unitsPerOne + denominator) / (2n * denominator);
}

/** A quantity as Kubernetes writes it: `1G` is 10^9, `1Gi` is 2^30 and `500m` is a half. `k` and `K` are the same. */
export function parseQuantity(text: string): Fraction | undefined {
  const [, amount, milli, prefix, binary] = /^(\d+(?:\.\d+)?)(?:(m)|([kKMGTP])(i)?)?$/.exec(text) ?? [];
  if (amount === undefined) return undefined;
  const power = prefix === undefined ? 0 : 'KMGTP'.indexOf(prefix.toUpperCase()) + 1;
  const { numerator, denominator } = times(amount, (binary ? 1024n : 1000n) ** BigInt(power));
  return { numerator, denominator: milli ? 1000n * denominator : denominator };
}
