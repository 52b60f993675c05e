import { expect, test } from 'vitest';
import { BROKEN_RULES } from './broken-rules.ts';
import { runSimulator } from './run-simulator.ts';

test.each(Object.keys(BROKEN_RULES))('without the rule %s, a promise is seen to break', async (rule) => {
  const { firstSeed = 0 } = BROKEN_RULES[rule];
  const { stdout } = await runSimulator('--break', rule, '--seed', String(firstSeed), '--count', '1000');
  expect(stdout).toMatch(/^seed \d+ failed: (lost write|duplicate|reordered|offsets went back|two |no progress)/);
});
