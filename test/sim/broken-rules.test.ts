import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finished } from '../support/finished.ts';
import { BROKEN_RULES } from './broken-rules.ts';

test.each(Object.keys(BROKEN_RULES))('without the rule %s, a promise is seen to break', async (rule) => {
  const args = [join(import.meta.dirname, 'main.ts'), '--break', rule, '--seed', '0', '--count', '1000'];
  const { stdout } = await finished(spawn(process.execPath, args), { mayFail: true, timeoutMs: 230_000 });
  expect(stdout).toMatch(/^seed \d+ failed: (lost write|duplicate|reordered|offsets went back|two |no progress)/);
});
