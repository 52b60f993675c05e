import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.ts';

function suite(name: string, timeoutMs: number, overrides: object = {}): { test: object } {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      testTimeout: timeoutMs,
      hookTimeout: timeoutMs,
      // Node runs the sources itself, and a worker loads each module once for all of its files.
      experimental: { viteModuleRunner: false, nodeLoader: false },
      isolate: false,
      // The cores are busy already, so more threads for V8's own work only cost CPU.
      execArgv: ['--v8-pool-size=1'],
      // It saves a third of the CPU with which each command and broker starts.
      env: { NODE_COMPILE_CACHE: join(import.meta.dirname, '.cache/node') },
      ...overrides,
    },
  };
}

export default defineConfig({
  test: {
    // Tests of real processes wait about as long as they compute.
    maxWorkers: 2 * availableParallelism(),
    sequence: { sequencer: LongestFirst },
    projects: [
      suite('unit', 60_000),
      suite('sim', 240_000),
      suite('cluster', 120_000),
      suite('commands', 120_000),
      // Its programs lie in new folders each time, so a cache would only grow.
      suite('install', 600_000, { env: {} }),
      suite('upgrade', 300_000),
      suite('clients', 300_000),
      // A bed takes one file at a time.
      suite('kubernetes', 600_000, { maxWorkers: 1, sequence: { groupOrder: 1 } }),
    ],
  },
});
