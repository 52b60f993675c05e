// Times and sizes as people type and read them. The brokers' APIs and their metadata have plain numbers.
import { nearestNumberOf, parseQuantity, times, wholeNumberOf } from './quantity.ts';
import type { ValueType } from './value-types.ts';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** In milliseconds, the greatest first. */
export const TIME_UNITS: Readonly<Record<string, number>> = {
  w: 7 * DAY,
  d: DAY,
  h: HOUR,
  m: MINUTE,
  s: SECOND,
  ms: 1,
};
/** The unit of a time setting is the last word of its key. */
const KEY_UNITS = new Map(Object.entries({ ms: 1, seconds: SECOND, minutes: MINUTE, hours: HOUR }));
const SIZE_KEY = /\bbytes\b|\.throttled\.rate$|\.(buffer|receive)\.size$/;
const MAX_CHARS = 64;

/** Such as `90m`, `1.5h` or `1h30m`. */
export const DURATION = /^(\d+(\.\d+)?(ms|[smhdw]))+$/;
/** A quantity as in Kubernetes, which may end in `B`. It needs a unit, and `m` for a thousandth is surely a mistake. */
export const SIZE = /^\d+(B|(\.\d+)?[kKMGTP]i?B?)$/;

/** Undefined unless it has a unit, and is a whole number of milliseconds. */
export function parseDurationMs(text: string): number | undefined {
  return safeNumber(duration(text, 1));
}

/** A number without a unit counts bytes. */
export function parseBytes(text: string): number | undefined {
  return safeNumber(/^\d+$/.test(text) ? BigInt(text) : size(text));
}

/** Exact, as in `7d` or `1h30m`, so that it can be typed again. */
export function formatDuration(ms: number): string {
  let [text, restMs] = [ms < 0 ? '-' : '', Math.abs(Math.round(ms))];
  if (restMs === 0) return '0s';
  for (const [unit, unitMs] of Object.entries(TIME_UNITS)) {
    // People count in days.
    if (unit === 'w' || restMs < unitMs) continue;
    text += `${Math.floor(restMs / unitMs)}${unit}`;
    restMs %= unitMs;
  }
  return text;
}

/** Exact, as in `10Mi`, `50M` or `41.7Mi`, and in plain digits if no such spelling gives it. */
export function formatBytes(count: number): string {
  const spellings = [...'KMGTP'].flatMap((prefix, at) => [
    { amount: count / 1024 ** (at + 1), unit: `${prefix}i` },
    ...(prefix === 'K' ? [] : [{ amount: count / 1000 ** (at + 1), unit: prefix }]),
  ]);
  const [best] = spellings
    .filter(({ amount }) => Number.isInteger(amount) && amount > 0)
    .sort((a, b) => a.amount - b.amount);
  if (best !== undefined) return `${best.amount}${best.unit}`;
  const rounded = roundedBytes(count);
  return count > 1024 ** 2 && parseBytes(rounded) === count ? rounded : String(count);
}

/** For a size that was measured, as in `41.7Mi` or `500B`. It can be typed again. */
export function roundedBytes(count: number): string {
  const units = ['B', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi'];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, count)) / 10));
  return `${Number((count / 1024 ** power).toFixed(power === 0 ? 0 : 1))}${units[power]}`;
}

/** For a time that was measured, as in `2.1s`, `12m` or `3d`. It can be typed again. */
export function roundedDuration(ms: number): string {
  if (ms < 2 * MINUTE) return `${Number((ms / SECOND).toFixed(ms < 10 * SECOND ? 1 : 0))}s`;
  if (ms < 2 * HOUR) return `${Math.round(ms / MINUTE)}m`;
  return ms < 3 * DAY ? `${Math.round(ms / HOUR)}h` : `${Math.round(ms / DAY)}d`;
}

/** A setting's canonical text as people read it. It can be typed again. */
export function shownSetting(key: string, text: string): string {
  const unitMs = timeUnitOf(key);
  const amount = /^\d+$/.test(text) ? Number(text) * (unitMs ?? 1) : 0;
  if (amount === 0 || !Number.isSafeInteger(amount)) return text;
  if (unitMs !== undefined) return formatDuration(amount);
  return isSizeKey(key) ? formatBytes(amount) : text;
}

/** The whole number, in the key's own unit, that people mean by `7d`, `1Gi` or `6.048e+08`. */
export function plainNumber(key: string, text: string): string | undefined {
  if (text.length > MAX_CHARS) return undefined;
  const unitMs = timeUnitOf(key);
  const withUnit = unitMs !== undefined ? duration(text, unitMs) : isSizeKey(key) ? size(text) : undefined;
  return (withUnit ?? rounded(text))?.toString();
}

/** Writes out the numbers that have a unit. What is wrong stays as it was typed, for the error to quote. */
export function plainValues(
  settings: Readonly<Record<string, { readonly type: ValueType<unknown> }>>,
  values: Readonly<Record<string, string>>,
): Record<string, string> {
  const entries = Object.entries(values).map(([key, text]) => {
    const type = Object.hasOwn(settings, key) ? settings[key]?.type : undefined;
    const plain = type?.ranges && plainNumber(key, text.trim());
    return [key, plain && type?.parse(plain) ? plain : text];
  });
  return Object.fromEntries(entries);
}

/** Ends a complaint about the value of `key`, where that may have a unit. */
export function unitHint(key: string): string {
  const example = timeUnitOf(key) !== undefined ? '12h or 7d' : isSizeKey(key) ? '100Mi or 1Gi' : undefined;
  return example === undefined ? '' : ` It may have a unit, as in ${example}.`;
}

/** In milliseconds. Undefined unless the setting is a time. */
export function timeUnitOf(key: string): number | undefined {
  return KEY_UNITS.get(key.slice(key.lastIndexOf('.') + 1));
}

export function isSizeKey(key: string): boolean {
  return SIZE_KEY.test(key);
}

function safeNumber(exact: bigint | undefined): number | undefined {
  return exact !== undefined && exact <= Number.MAX_SAFE_INTEGER ? Number(exact) : undefined;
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

function duration(text: string, unitMs: number): bigint | undefined {
  if (!DURATION.test(text)) return undefined;
  let totalMs = 0n;
  for (const [, amount = '', unit = ''] of text.matchAll(/([\d.]+)([a-z]+)/g)) {
    const partMs = wholeNumberOf(times(amount, BigInt(TIME_UNITS[unit] ?? 0)));
    if (partMs === undefined) return undefined;
    totalMs += partMs;
  }
  return wholeNumberOf({ numerator: totalMs, denominator: BigInt(unitMs) });
}

/** Rounded to a byte, since few tenths of a power of 1024 are whole. */
function size(text: string): bigint | undefined {
  const bytes = SIZE.test(text) ? parseQuantity(text.replace(/B$/, '')) : undefined;
  return bytes && nearestNumberOf(bytes);
}
