// Replaces tsc's cli/broker.js by one file with all of the broker's own modules, which Node loads much sooner.
import { defineConfig } from 'rolldown';

export default defineConfig({
  input: './cli/broker.ts',
  platform: 'node',
  external: /^[^./]/,
  output: { dir: 'dist/cli', chunkFileNames: 'broker-[name].js' },
});
