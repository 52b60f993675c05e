import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { z } from 'zod';
import { ROUTES, type Route } from '../../../admin-api/contract.ts';
import { STATUS_BY_CODE } from '../../../broker/admin/request-error.ts';

const ROWS = readFileSync(new URL('../../../docs/admin-api.md', import.meta.url), 'utf8')
  .split('\n')
  .filter((line) => line.startsWith('| '))
  .map((line) => line.split('|').slice(1));

const codeSpans = (cell: string) => [...cell.matchAll(/`([^`]+)`/g)].map(([, text]) => text);

test('the page of the admin API has every route with its input, and no other', () => {
  const documented = ROWS.filter(([route]) => route.includes(' /v1/')).map(([route, input]) => [
    codeSpans(route)[0].replace(/<(\w+)>/, ':$1'),
    codeSpans(input),
  ]);
  const served = Object.entries<Route>(ROUTES).map(([name, { body, query }]) => [
    name,
    Object.keys(((body ?? query) as z.ZodObject | undefined)?.shape ?? {}),
  ]);
  expect(documented).toEqual(served);
});

test('the page gives the status of every error code that is not a 400', () => {
  const documented = ROWS.filter(([status]) => Number(status) > 400).flatMap(([status, codes]) =>
    codeSpans(codes).map((code) => [code, Number(status)]),
  );
  expect(Object.fromEntries(documented)).toEqual(STATUS_BY_CODE);
});
