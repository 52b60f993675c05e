import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

export function readText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new Error(`cannot read ${path}: ${(error as NodeJS.ErrnoException).code}`);
  }
  return decodeText(bytes, path);
}

/** UTF-8, or UTF-16 with a byte order mark, as Windows tools write it. */
export function decodeText(bytes: Buffer, source: string): string {
  const text = legacyHookDecode(bytes);
  // The decoder puts U+FFFD in the place of what it cannot read, which would silently change a value or weaken a secret.
  if (text.includes('\ufffd') && !isUtf8(bytes)) {
    throw new Error(`${source} is not UTF-8 text, nor UTF-16 with a byte order mark`);
  }
  return text;
}
