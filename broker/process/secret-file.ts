import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { replaceFile } from '../store/adapters/file-store.ts';
import { readText } from './text-file.ts';

const MIN_SECRET_CHARS = 16;

export function readSecret(path: string): string {
  return secretIn(readText(path), path);
}

/** From the file that has the name of `path` and this ending, if there is one. */
export function readSecretBeside(path: string | null, ending: 'next' | 'seed'): string | undefined {
  return path !== null && existsSync(`${path}.${ending}`) ? readSecret(`${path}.${ending}`) : undefined;
}

/** Copies that differ only in encoding, line ends or the space around lines give the same secret. */
export function secretIn(text: string, source: string): string {
  const secret = text.trim().replace(/\s*[\r\n]\s*/g, '\n');
  if (secret.length < MIN_SECRET_CHARS) throw new Error(`${source} must hold at least ${MIN_SECRET_CHARS} characters`);
  return secret;
}

export async function readOrCreateSecret(path: string): Promise<string> {
  if (!existsSync(path)) await replaceFile(path, `${newSecret()}\n`, true);
  return readSecret(path);
}

export function newSecret(): string {
  return randomBytes(32).toString('base64url');
}
