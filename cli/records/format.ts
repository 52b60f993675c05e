import { isUtf8 } from 'node:buffer';
import { printable, printableJson } from '../terminal/text.ts';
import type { ReadRecord } from './reader.ts';

const NEWLINE = Buffer.from('\n');
const NOTHING = Buffer.alloc(0);

export interface RecordFormat {
  readonly output: 'text' | 'json';
  readonly keySeparator?: string;
  /** A pipe or a file gets the exact bytes. A terminal gets control characters as escapes. */
  readonly isTerminal: boolean;
}

export function formatRecords(
  records: readonly ReadRecord[],
  { output, keySeparator, isTerminal }: RecordFormat,
): Buffer {
  if (output === 'json') return Buffer.from(records.map((record) => `${jsonLine(record)}\n`).join(''));
  const shown = (field: Buffer | null): Buffer =>
    field !== null && isTerminal ? Buffer.from(printable(field.toString())) : (field ?? NOTHING);
  const separator = Buffer.from(keySeparator ?? '');
  return Buffer.concat(
    records.flatMap(({ key, value }) =>
      keySeparator === undefined ? [shown(value), NEWLINE] : [shown(key), separator, shown(value), NEWLINE],
    ),
  );
}

/** The 64-bit numbers are written digit for digit, since a JavaScript number would round them from 2^53 on. */
function jsonLine({ partition, offset, timestampMs, key, value, headers }: ReadRecord): string {
  const rest = printableJson({
    ...field('key', key),
    ...field('value', value),
    headers: headers.map(([name, content]) => ({ ...field('key', name), ...field('value', content) })),
  });
  return `{"partition":${partition},"offset":${offset},"timestampMs":${timestampMs},${rest.slice(1)}`;
}

function field(name: string, bytes: Buffer | null): object {
  if (bytes === null || isUtf8(bytes)) return { [name]: bytes?.toString() ?? null };
  return { [`${name}Base64`]: bytes.toString('base64') };
}
