import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { replaceFile } from '../store/adapters/file-store.ts';

const MIN_SECRET_CHARS = 16;

export function readSecret(path: string): string {
  const secret = readFileSync(path, 'utf8').trim();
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
