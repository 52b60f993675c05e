// Lines of key=value, and comments that start with # or !. A value may stand in quotes, and a backslash at the end of a
// line continues it. Unlike in Java there are no escapes, so a Windows path is written as it is.

import type { ConfigValues } from './setting.ts';
import { quoted } from './setting.ts';

/** Beside a broker's configuration while its Cluster has pools: the name of each Pod, by broker id. */
export const POD_NAMES_FILE = 'pods.properties';

export interface Assignment {
  readonly key: string;
  readonly value: string;
  /** Where it was written, for error messages. */
  readonly source: string;
}

const BLANK_OR_COMMENT = /^([#!]|$)/;
const STARTS_WITH_KEY = /^[a-z][\w.-]*\s*=/;
const IN_QUOTES = /^(["'])(.*)\1$/;
const TRAILING_COMMENT = /(^|\s)#/;

export function parseProperties(text: string, file: string): ConfigValues {
  return Object.fromEntries(assignmentsIn(text, file).map(({ key, value }) => [key, value]));
}

export function assignmentsIn(text: string, file: string): Assignment[] {
  const byKey = new Map<string, Assignment & { number: number }>();
  for (const { line, number } of joinedLines(text, file)) {
    const source = `${file}, line ${number}`;
    const [key, written] = parseAssignment(line, source);
    if (!IN_QUOTES.test(written) && TRAILING_COMMENT.test(written)) {
      throw new Error(`${source}: a comment needs a line of its own. If # is part of the value, put that in quotes.`);
    }
    const value = unquoted(written);
    const earlier = byKey.get(key);
    if (earlier !== undefined && earlier.value !== value) {
      throw new Error(`${source}: ${quoted(key)} has another value on line ${earlier.number}. Keep one of them.`);
    }
    byKey.set(key, { key, value, source, number });
  }
  return [...byKey.values()];
}

function* joinedLines(text: string, file: string): Generator<{ line: string; number: number }> {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  for (let index = 0; index < lines.length; index++) {
    const number = index + 1;
    let line = lines[index] ?? '';
    if (BLANK_OR_COMMENT.test(line)) continue;
    while (line.endsWith('\\')) {
      const next = lines[++index] ?? '';
      // Otherwise a path such as C:\data\ would swallow the setting after it.
      if (BLANK_OR_COMMENT.test(next) || STARTS_WITH_KEY.test(next)) {
        throw new Error(`${file}, line ${index}: it ends in a backslash, but the next line does not continue it.`);
      }
      line = line.slice(0, -1) + next;
    }
    yield { line, number };
  }
}

export function unquoted(value: string): string {
  return IN_QUOTES.exec(value)?.[2] ?? value;
}

export function parseAssignment(text: string, source: string): [key: string, value: string] {
  const equals = text.indexOf('=');
  if (equals < 1 || /[\r\n]/.test(text))
    throw new Error(`${source}: expected key=value on one line, not ${quoted(text)}`);
  return [text.slice(0, equals).trim(), text.slice(equals + 1).trim()];
}

/** Quotes only the values that would not be read back as they are. */
export function formatProperties(values: ConfigValues): string {
  const needsQuotes = (value: string): boolean =>
    IN_QUOTES.test(value) || TRAILING_COMMENT.test(value) || value.endsWith('\\');
  return Object.entries(values)
    .map(([key, value]) => `${key}=${needsQuotes(value) ? `"${value}"` : value}\n`)
    .join('');
}
