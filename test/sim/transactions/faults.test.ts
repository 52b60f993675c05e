import { expect, test } from 'vitest';
import { BROKEN_TRANSACTION_RULES } from '../broken-rules.ts';
import { runSimulator } from '../run-simulator.ts';

test('transactions keep every promise in 25 seeds', async () => {
  const { stdout } = await runSimulator('--transactions', '--seed', '0', '--count', '25');
  expect(stdout).toMatch(/^from seed 0: {"passed":25,"acknowledged":[1-9]/);
});

test.each(Object.keys(BROKEN_TRANSACTION_RULES))('without the rule %s, a promise is seen to break', async (rule) => {
  const { stdout } = await runSimulator('--transactions', '--seed', '0', '--count', '200', '--break', rule);
  expect(stdout).toMatch(/^seed \d+ failed: (aborted read|fenced write|lost commit|torn commit|no progress)/);
});
