import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SERVED_APIS } from '../../support/served-apis.ts';

test('the table in docs/compatibility.md lists what the broker serves', () => {
  const page = readFileSync(new URL('../../../docs/compatibility.md', import.meta.url), 'utf8');
  const listed = [...page.matchAll(/^\| (\d+) \| (\w+) \| ([\d-]+) \|/gm)].map((row) => row.slice(1).join(' '));
  const served = SERVED_APIS.map(
    (api) => `${api.key} ${api.name} ${[...new Set([api.minVersion, api.maxVersion])].join('-')}`,
  );
  expect(listed).toEqual(served);
});
