import fastify, { type InjectOptions } from 'fastify';
import { expect, test } from 'vitest';
import { ROUTES } from '../../../admin-api/contract.ts';
import { addRoutes } from '../../../broker/admin/add-routes.ts';
import { PARTS } from '../../../broker/parts.ts';

/** Bad input is refused before the broker is looked at, so there is none. */
async function refusalOf(method: InjectOptions['method'], url: string, payload?: object): Promise<string> {
  const app = fastify();
  addRoutes(app, { parts: { all: PARTS.parts, contextOf: () => ({}) } });
  const response = await app.inject({ method, url, payload });
  await app.close();
  expect(response.statusCode).toBe(400);
  return response.json().message;
}

test('each route of the contract is served by exactly one part', () => {
  const served = PARTS.parts.flatMap(({ routes = {} }) => Object.keys(routes));
  expect(served.sort()).toEqual(Object.keys(ROUTES).sort());
});

test('a wrong body or query is refused with the field and its value', async () => {
  expect(await refusalOf('POST', '/v1/topics', { name: 'a', replicas: 0 })).toMatch(/^replicas: .* \(got 0\)$/);
  expect(await refusalOf('PUT', '/v1/config', { config: {}, cnofig: {} })).toContain('"cnofig"');
  expect(await refusalOf('GET', '/v1/partitions?only=sick')).toMatch(/^only: .* \(got "sick"\)$/);
});

test('a wrong password is not quoted', async () => {
  expect(await refusalOf('PUT', '/v1/users/a', { password: 'se\0cret' })).toBe(
    'password: must not hold a NUL character',
  );
});

test('a cancellation that names its partitions in a body is refused, since it would cancel all', async () => {
  expect(await refusalOf('DELETE', '/v1/reassignments', { topic: 'a' })).toContain('in the query');
});
