// Replaces tsc's cli/broker.js by one file with all of the broker's own modules, which Node loads much sooner.
import { defineConfig } from 'rolldown';

const shared = { platform: 'node', external: /^[^./]/ } as const;

export default defineConfig([
  { ...shared, input: './cli/broker.ts', output: { dir: 'dist/cli', chunkFileNames: 'broker-[name].js' } },
  // The broker starts its zstd threads from a file beside its own.
  { ...shared, input: './broker/protocol/records/zstd/zstd-thread.ts', output: { dir: 'dist/cli' } },
]);
