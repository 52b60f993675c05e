// Replaces tsc's cli/broker.js by one file with all of the broker's own modules, which Node loads much sooner.
import { defineConfig } from 'rolldown';

const shared = { platform: 'node', external: /^[^./]/ } as const;

export default defineConfig([
  {
    ...shared,
    input: './cli/broker.ts',
    // What an optional part shares with the rest then stays in that one file. Only the part's own code gets another.
    preserveEntrySignatures: 'allow-extension',
    output: { dir: 'dist/cli', chunkFileNames: 'broker-[name].js' },
  },
  // The same for a test cluster's supervisor, for which every test waits.
  {
    ...shared,
    input: './testing/supervisor.ts',
    preserveEntrySignatures: 'allow-extension',
    output: { dir: 'dist/testing', chunkFileNames: 'supervisor-[name].js' },
  },
  // The broker starts its zstd threads from a file beside its own.
  { ...shared, input: './broker/protocol/records/zstd/zstd-thread.ts', output: { dir: 'dist/cli' } },
]);
