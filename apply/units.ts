import { parseQuantity, times, wholeNumberOf } from '../broker/settings/quantity.ts';

const SECOND = 1000n;
const MILLISECONDS = new Map([
  ['ms', 1n],
  ['s', SECOND],
  ['m', 60n * SECOND],
  ['h', 3600n * SECOND],
  ['d', 86_400n * SECOND],
  ['w', 604_800n * SECOND],
]);
/** The unit of a time setting is the last word of its key. */
const TIME_KEY_UNITS = new Map([
  ['ms', 1n],
  ['seconds', SECOND],
  ['minutes', 60n * SECOND],
  ['hours', 3600n * SECOND],
]);
const BYTE_KEY = /\bbytes\b|\.throttled\.rate$|\.buffer\.size$/;
const MAX_CHARS = 64;

/** The whole number, in the key's own unit, that people mean by `7d`, `1Gi` or `6.048e+08`. */
export function plainNumber(key: string, text: string): string | undefined {
  if (text.length > MAX_CHARS) return undefined;
  const unitMs = timeUnitOf(key);
  const withUnit = unitMs !== undefined ? duration(text, unitMs) : BYTE_KEY.test(key) ? size(text) : undefined;
  return (withUnit ?? rounded(text))?.toString();
}

export function unitExample(key: string): string | undefined {
  if (timeUnitOf(key) !== undefined) return '12h or 7d';
  return BYTE_KEY.test(key) ? '100Mi or 1Gi' : undefined;
}

function timeUnitOf(key: string): bigint | undefined {
  return TIME_KEY_UNITS.get(key.slice(key.lastIndexOf('.') + 1));
}

/** A number that has passed through floating point, in JSON, YAML or Helm. */
function rounded(text: string): bigint | undefined {
  // In much of the world 1.000 is a thousand.
  if (/\.\d{3}$/.test(text)) return undefined;
  const value = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
  // Kafka's "no limit", 2^63 - 1, has been rounded up.
  if (value === 2 ** 63) return 2n ** 63n - 1n;
  return Number.isSafeInteger(value) ? BigInt(value) : undefined;
}

/** Such as `90m`, `1.5h` or `1h30m`. */
function duration(text: string, unitMs: bigint): bigint | undefined {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|[smhdw])/gy)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return undefined;
  let totalMs = 0n;
  for (const [, amount = '', unit = ''] of parts) {
    const partMs = wholeNumberOf(times(amount, MILLISECONDS.get(unit) ?? 0n));
    if (partMs === undefined) return undefined;
    totalMs += partMs;
  }
  return totalMs % unitMs === 0n ? totalMs / unitMs : undefined;
}

/** A quantity as in Kubernetes, which may end in `B`. It needs a prefix, and `m` for a thousandth is surely a mistake. */
function size(text: string): bigint | undefined {
  const bytes = /[kKMGTP]/.test(text) ? parseQuantity(text.replace(/B$/, '')) : undefined;
  return bytes && wholeNumberOf(bytes);
}
