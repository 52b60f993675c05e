import { expect, test } from 'vitest';
import { runSimulator } from '../run-simulator.ts';
import { BROKEN_CLOCK_RULES } from './broken-rules.ts';

async function simulate(...args: string[]): Promise<string> {
  return (await runSimulator('--clocks', '--seed', '0', ...args)).stdout;
}

test('one wrong clock deletes nothing early, and fills no disk, in 30 seeds', async () => {
  expect(await simulate('--count', '30')).toMatch(/^from seed 0: {"passed":30,"acknowledged":[1-9]/);
});

test.each(Object.keys(BROKEN_CLOCK_RULES))('without the rule %s, a promise is seen to break', async (rule) => {
  expect(await simulate('--count', '300', '--break', rule)).toMatch(/^seed \d+ failed: (deleted early|no progress)/);
});
