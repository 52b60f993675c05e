import type { OffsetRange } from '../../admin-api/contract.ts';
import { roundedBytes, roundedDuration } from '../../broker/settings/units.ts';

/** What a terminal obeys instead of showing: control characters, and those that reorder or break a line. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function escaped(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function printable(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** A copy of plain data in which every string and key is printable. */
export function printableData<Data>(data: Data): Data {
  if (typeof data === 'string') return printable(data) as Data;
  if (Array.isArray(data)) return data.map(printableData) as Data;
  if (typeof data !== 'object' || data === null) return data;
  return Object.fromEntries(Object.entries(data).map((entry) => entry.map(printableData)));
}

/** JSON.stringify leaves some control characters as they are. Escaped, they parse to the same text. */
export function printableJson(data: unknown, indent?: number): string {
  return printableLines(JSON.stringify(data, null, indent));
}

export function number(value: number | null | undefined): string {
  return value === null || value === undefined ? '?' : value.toLocaleString('en-US');
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function bytes(count: number | null): string {
  return count === null ? '?' : roundedBytes(count);
}

export function duration(seconds: number): string {
  return roundedDuration(1000 * seconds);
}

/** "a, b and c", or past `max` items "a, b, c and 7 more". */
export function listed(items: readonly (string | number)[], max = 5): string {
  const shown = items.length > max ? [...items.slice(0, max), `${number(items.length - max)} more`] : items;
  return shown.length < 2 ? shown.join('') : `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}`;
}

export function brokersNamed(ids: readonly number[]): string {
  return `${ids.length === 1 ? 'broker' : 'brokers'} ${listed(ids, 10)}`;
}

export function partitionNamed({ topic, partition }: { topic: string; partition: number }): string {
  return `${topic}/${partition}`;
}

/** Leaves out the lines that do not apply. */
export function present<Item>(...items: readonly (Item | undefined | null | false | '')[]): Item[] {
  return items.filter((item): item is Item => Boolean(item));
}

/** Without separators, so that an offset can be pasted into a command. */
export function offsetsNamed({ firstOffset, nextOffset }: OffsetRange): string {
  return nextOffset - firstOffset === 1 ? `offset ${firstOffset}` : `offsets ${firstOffset} to ${nextOffset - 1}`;
}
