import { expect, test } from 'vitest';
import { BROKEN_GROUP_RULES } from '../broken-rules.ts';
import { runSimulator } from '../run-simulator.ts';

async function simulate(...args: string[]): Promise<string> {
  return (await runSimulator('--groups', ...args)).stdout;
}

test('groups keep every promise in 150 seeds', async () => {
  expect(await simulate('--seed', '0', '--count', '150')).toMatch(/^from seed 0: {"passed":150,"acknowledged":[1-9]/);
});

test.each(Object.keys(BROKEN_GROUP_RULES))('without the rule %s, a promise is seen to break', async (rule) => {
  const { firstSeed = 0 } = BROKEN_GROUP_RULES[rule];
  expect(await simulate('--seed', String(firstSeed), '--count', '300', '--break', rule)).toMatch(
    /^seed \d+ failed: (lost commit|two assignments|two owners)/,
  );
});
