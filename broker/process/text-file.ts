import { readFileSync } from 'node:fs';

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
  const mark = bytes.subarray(0, 2).toString('hex');
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[mark] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${source} is not ${encoding.toUpperCase()} text`);
  }
}
