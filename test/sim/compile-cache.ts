import { enableCompileCache } from 'node:module';
import { join } from 'node:path';

/** Stripping the broker's types takes longer than several runs do. Call it before the broker is imported. */
export function cacheCompiledSource(): void {
  enableCompileCache(join(import.meta.dirname, '../../.cache/compiled'));
}
