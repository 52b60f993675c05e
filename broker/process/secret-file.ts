import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { replaceFile } from '../store/adapters/file-store.ts';
import { readText } from './text-file.ts';

const MIN_SECRET_CHARS = 16;

/** Copies that differ only in encoding, line ends or the space around lines give the same secret. */
export function readSecret(path: string): string {
  const secret = readText(path)
    .trim()
    .replace(/\s*[\r\n]\s*/g, '\n');
  if (secret.length < MIN_SECRET_CHARS) throw new Error(`${path} must hold at least ${MIN_SECRET_CHARS} characters`);
  return secret;
}

export async function readOrCreateSecret(path: string): Promise<string> {
  if (!existsSync(path)) await replaceFile(path, `${newSecret()}\n`, true);
  return readSecret(path);
}

export function newSecret(): string {
  return randomBytes(32).toString('base64url');
}
