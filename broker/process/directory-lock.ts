import { closeSync, mkdirSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

// Its version is pinned: 1.6.0 crashes Node 20 as it loads.
const { tryLock } = createRequire(import.meta.url)('fs-native-extensions') as { tryLock(descriptor: number): boolean };

/** Holds the directory until the returned function is called, or the process ends, however it ends. */
export function lockDirectory(directory: string): () => void {
  mkdirSync(directory, { recursive: true });
  const descriptor = openSync(join(directory, '.lock'), 'a');
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  throw new Error(`${directory} is in use by another Tidemark process`);
}
