import { expect, test } from 'vitest';
import { runScript } from '../run-script.ts';
import { BROKEN_RULES } from './broken-rule.ts';

test('each broken rule is caught by its own failure, in a seed that passes with the rule in place', async () => {
  const { stdout, stderr, status } = await runScript('rules/main.ts');
  const lines = stdout.trim().split('\n');
  expect(
    lines.filter((line) => !/^[\w-]+: caught by seed/.test(line)),
    stderr,
  ).toEqual([]);
  expect(lines).toHaveLength(BROKEN_RULES.size);
  expect(status).toBe(0);
  if (lines.some((line) => /seed \d+, after/.test(line)))
    console.warn('To save a search: npm run sim:rules -- --update');
}, 900_000);
