import { quoted } from '../metadata/catalogue/setting.ts';
import type { ConfigValues } from '../metadata/image.ts';

/** Lines of `key=value`, and comments that start with # or !. Values are taken as written: there are no escapes. */
export function parseProperties(text: string, source: string): ConfigValues {
  const entries = text.split(/\r\n?|\n/).flatMap((written, index) => {
    const line = written.trim();
    return line === '' || /^[#!]/.test(line) ? [] : [parseAssignment(line, `${source}, line ${index + 1}`)];
  });
  return Object.fromEntries(entries);
}

export function parseAssignment(text: string, source: string): [key: string, value: string] {
  const equals = text.indexOf('=');
  if (equals < 1 || /[\r\n]/.test(text))
    throw new Error(`${source}: expected key=value on one line, not ${quoted(text)}`);
  return [text.slice(0, equals).trim(), text.slice(equals + 1).trim()];
}

export function formatProperties(values: ConfigValues): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');
}
