import { createRequire } from 'node:module';
import { whyNoAddon } from './addon.ts';

/** Set by a supervisor that has given the notice, so that its brokers do not repeat it. */
export const NOTICE_GIVEN_VARIABLE = 'TIDEMARK_SLOW_PATHS_NOTICE_GIVEN';

/** What native code this installation lacks, and how to get it. */
export function slowPathsNotice(): string | undefined {
  if (process.env[NOTICE_GIVEN_VARIABLE] !== undefined) return undefined;
  const missing = [
    ...(whyNoAddon === undefined ? [] : [`its addon (${whyNoAddon.split('\n')[0]})`]),
    ...(isZstdCompiled() ? [] : ['zstd-napi']),
  ];
  if (missing.length === 0) return undefined;
  return (
    `Tidemark runs without ${missing.join(' and ')}, so traffic costs more CPU. To get the native code, ` +
    'install a C++ compiler, make and Python, then install Tidemark again and let npm run its install scripts.'
  );
}

/** Without loading it, which a broker does only when a client sends zstd. */
function isZstdCompiled(): boolean {
  try {
    const binding = createRequire(import.meta.url).resolve('zstd-napi/binding.js');
    createRequire(binding).resolve('./build/Release/binding.node');
    return true;
  } catch {
    return false;
  }
}
