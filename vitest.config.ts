import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

function suite(name: string, timeoutMs: number, isParallel: boolean): { test: object } {
  const include = [`test/${name}/**/*.test.ts`];
  // Vitest's default leaves one core idle, which is half of a small machine.
  const workers = { maxWorkers: isParallel ? availableParallelism() : 1, sequence: { groupOrder: isParallel ? 1 : 2 } };
  return { test: { name, include, ...workers, testTimeout: timeoutMs, hookTimeout: timeoutMs } };
}

export default defineConfig({
  test: {
    projects: [
      suite('unit', 60_000, true),
      suite('sim', 240_000, true),
      // These start whole clusters, whose heartbeats suffer if several share the cores.
      suite('cluster', 120_000, false),
      suite('install', 300_000, false),
      suite('clients', 300_000, false),
      suite('kubernetes', 600_000, false),
    ],
  },
});
