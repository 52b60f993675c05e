import { expect, test } from 'vitest';
import { judgeManagedUser, removeLeftoverUsers } from '../../../operator/user/leftovers.ts';

const DELETED = { paused: true, deletionTimestamp: 'now', finalizers: ['example.com/backup'] };

const user = (username: string | undefined, { paused = false, ...metadata } = {}) => ({
  metadata: { name: 'shop', ...metadata },
  spec: { paused, cluster: 'events' },
  status: username && { username },
});

test.each([
  ['its User is there', 'shop', [user('shop')], 'keep', 'keep'],
  ['its User is paused', 'shop', [user('shop', { paused: true })], 'keep', 'admit'],
  ['its User is gone', 'shop', [], 'delete', 'delete'],
  ['its User has another way to log in', 'shop', [user('CN=shop')], 'delete', 'delete'],
  ["another's finalizer holds its User", 'shop', [user('shop', DELETED)], 'delete', 'delete'],
  [
    'its User is being deleted',
    'shop',
    [user('shop', { ...DELETED, finalizers: ['tidemark.dev/delete-data'] })],
    'keep',
    'keep',
  ],
  ['its User was restored without a status', 'shop', [user(undefined)], 'keep', 'keep'],
  ["a certificate's User was restored, and is paused", 'CN=shop', [user(undefined, { paused: true })], 'keep', 'keep'],
  ['only another User has no status', 'till', [user(undefined)], 'delete', 'delete'],
])('a managed user, when %s', (_, name, resources, whileActive, whileSuspended) => {
  const verdicts = [false, true].map((suspended) => judgeManagedUser({ name, suspended }, resources));
  expect(verdicts).toEqual([whileActive, whileSuspended]);
});

test('a user is no leftover if its User goes while the brokers are asked, but only if it is listed again', async () => {
  let resources = [user('shop', { ...DELETED, finalizers: ['tidemark.dev/delete-data'] })];
  let stored = [user('shop')];
  const done: string[] = [];
  const admin = {
    async users() {
      resources = [];
      return [{ name: 'shop', managed: true, suspended: false }];
    },
    deleteUser: async (name: string) => done.push(name),
  };
  const context = {
    admins: { call: (_: object, ask: (client: object) => unknown) => ask(admin) },
    caches: { usersOf: () => resources },
    api: {
      list: async () => ({ items: stored }),
      create: async (_kind: string, _namespace: string, { reason }) => done.push(reason),
    },
    log: { info() {} },
  };
  const cluster = { metadata: { namespace: 'shop', name: 'events' } };
  await removeLeftoverUsers(context, cluster);
  expect(done).toEqual([]);
  // The cache lacks a User that the API server has.
  await removeLeftoverUsers(context, cluster);
  expect(done).toEqual([]);
  stored = [];
  await removeLeftoverUsers(context, cluster);
  expect(done).toEqual(['shop', 'UserDeleted']);
});

test.each([
  [10, 2],
  [5000, 1],
])('two polls of a Cluster with %i users fetch them %i times', async (count, expected) => {
  let fetches = 0;
  async function users() {
    fetches++;
    return Array.from({ length: count }, (_, index) => ({ name: `user-${index}` }));
  }
  const context = {
    admins: { call: (_: object, ask: (client: object) => unknown) => ask({ users }) },
    caches: { usersOf: () => [] },
  };
  const cluster = { metadata: { namespace: 'shop', name: 'events' } };
  await removeLeftoverUsers(context, cluster);
  await removeLeftoverUsers(context, cluster);
  expect(fetches).toBe(expected);
});

test.each([
  ['was restored a moment ago', 'earlier', 1, ['suspended']],
  ['was restored long ago', 'earlier', 11, ['suspended', 'active']],
  ['is new', 'own', 1, ['suspended', 'active']],
])(
  'of the users without a User, a Cluster that %s deletes those that no restore can need',
  async (_, founder, minutes, expected) => {
    const deleted: string[] = [];
    const admin = {
      users: async () =>
        [true, false].map((suspended) => ({ name: suspended ? 'suspended' : 'active', managed: true, suspended })),
      deleteUser: async (name: string) => deleted.push(name),
    };
    const context = {
      admins: { call: (_: object, ask: (client: object) => unknown) => ask(admin) },
      caches: { usersOf: () => [], managed: { ConfigMap: { get: () => ({ data: { founder } }) } } },
      api: { create: async () => {}, list: async () => ({ items: [] }) },
      log: { info() {} },
    };
    const creationTimestamp = new Date(Date.now() - minutes * 60_000).toISOString();
    await removeLeftoverUsers(context, {
      metadata: { namespace: 'shop', name: 'events', uid: 'own', creationTimestamp },
    });
    expect(deleted).toEqual(expected);
  },
);
