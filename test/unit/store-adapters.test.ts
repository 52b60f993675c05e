import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { FileStore } from '../../broker/store/adapters/file-store.ts';
import { HttpStore, storeToken } from '../../broker/store/adapters/http-store.ts';
import { serveStore } from '../../broker/store/adapters/store-server.ts';
import type { ObjectStore, Versioned } from '../../broker/store/object-store.ts';

async function inFiles(): Promise<ObjectStore> {
  const folder = mkdtempSync(join(tmpdir(), 'tidemark-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return FileStore.open(folder);
}

async function overHttp(secret = 'right'): Promise<ObjectStore> {
  const server = await serveStore(await inFiles(), 'right');
  onTestFinished(() => server.close());
  return new HttpStore(server.url, secret);
}

test.each([
  ['in files', inFiles],
  ['over HTTP', overHttp],
])('of writers that race from one version, one wins (%s)', async (_, open) => {
  const store = await open();
  const race = async (previous: Versioned<object> | undefined) => {
    const results = await Promise.all([1, 2, 3, 4].map((writer) => store.write('state', 'head', { writer }, previous)));
    const winners = results.filter((result) => result !== 'conflict');
    expect(winners).toEqual([await store.read('state', 'head')]);
    return winners[0];
  };
  const last = await race(await race(undefined));
  expect(await store.listStates()).toEqual(['head']);
  await store.removeState('head');
  expect(await store.write('state', 'head', {}, last)).toBe('conflict');
  expect((await race(undefined)).version).not.toBe(last.version);
});

test("the supervisor's store serves nobody who lacks the secret, and no name leaves its folder", async () => {
  await expect((await overHttp('wrong')).read('lease', 'a')).rejects.toThrow('secret does not match');
  await expect((await overHttp()).write('state', '../a', {}, undefined)).rejects.toThrow('not a valid object name');
});

test("the supervisor's store gives an object to nobody who does not read its format", async () => {
  const server = await serveStore(await inFiles(), 'right');
  onTestFinished(() => server.close());
  const store = new HttpStore(server.url, 'right');
  const askAsFirstRelease = async (name: string) =>
    (
      await fetch(`${server.url}/state/${name}`, { headers: { authorization: `Bearer ${storeToken('right')}` } })
    ).json();
  for (const format of [1, 2]) await store.write('state', `of-${format}`, { format }, undefined);
  expect(await store.read('state', 'of-2')).toMatchObject({ body: { format: 2 } });
  expect(await askAsFirstRelease('of-1')).toMatchObject({ result: { body: { format: 1 } } });
  expect((await askAsFirstRelease('of-2')).error).toContain('has format 2, but this release reads only up to 1');
});
