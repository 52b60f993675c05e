import { expect, test } from 'vitest';
import { BROKEN_RULES } from './broken-rule.ts';
import { patchedSources } from './patches.ts';

test.each([...BROKEN_RULES.keys()])('the patch that breaks %s still applies', (name) => {
  expect([...patchedSources([name]).values()].join()).toContain(name);
});
