import { expect, test } from 'vitest';
import { labelsOf } from '../../../kube/names.ts';
import { deleteUnusedRights } from '../../../operator/cluster/last-writes.ts';
import { restoreVerdict } from '../../../operator/cluster/restoring.ts';
import { ownershipOf } from '../../../operator/ownership/adoption.ts';
import { deletionOf, noteDeletion } from '../../../operator/ownership/cascade.ts';
import { isFounder } from '../../../operator/ownership/keeper.ts';
import { PROVISIONED } from '../../../operator/ownership/restore.ts';
import { judgeSecret } from '../../../operator/user/finalize.ts';
import { SecretStore } from './secret-store.ts';

const SECRETS = ['events-cluster-secret', 'events-admin-token', 'events-keyring'];
const MANAGED = { 'app.kubernetes.io/managed-by': 'tidemark-operator' };

const owner = (kind: string, name: string, uid: string, controller = true) => ({
  ...{ apiVersion: 'tidemark.dev/v1', kind, name, uid, controller },
});
const secret = (labels: object, owners: object[] = [], username?: string) => ({
  kind: 'Secret',
  metadata: { labels, ownerReferences: owners },
  data: username && { username: btoa(username) },
});

test.each([
  ['it names the Cluster, even without labels', secret({}, [owner('Cluster', 'events', 'now')]), 'own'],
  ['it has only its labels', secret(labelsOf('events')), 'orphaned'],
  [
    'it has only its keeper',
    secret(labelsOf('events'), [owner('ConfigMap', 'events-retained', 'k', false)]),
    'orphaned',
  ],
  ['it names an earlier Cluster', secret(labelsOf('events'), [owner('Cluster', 'events', 'then')]), 'earlier'],
  ['it has no labels', secret({}), 'foreign'],
  ["it has another Cluster's labels", secret(labelsOf('other')), 'foreign'],
  ['another Cluster controls it', secret(labelsOf('events'), [owner('Cluster', 'other', 'x')]), 'foreign'],
  ['another program controls it', secret(labelsOf('events'), [owner('ExternalSecret', 'events', 'x')]), 'foreign'],
  ["it is the Secret of one of the Cluster's Users", secret(labelsOf('events'), [], 'events-authority'), 'foreign'],
])('a Secret, to a Cluster, when %s', (_, object, expected) => {
  expect(ownershipOf(object, { kind: 'Cluster', name: 'events', uid: 'now' })).toBe(expected);
});

test.each([
  ['it has its password', secret(MANAGED, [], 'shop'), 'orphaned'],
  ['it has its certificate', secret(MANAGED, [], 'CN=shop'), 'orphaned'],
  ['it names an earlier User', secret(MANAGED, [owner('User', 'shop', 'then')], 'shop'), 'earlier'],
  ["it has another User's password", secret(MANAGED, [], 'till'), 'foreign'],
  ['another User controls it', secret(MANAGED, [owner('User', 'till', 'x')], 'shop'), 'foreign'],
  ['somebody wrote it by hand', secret({}, [], 'shop'), 'foreign'],
  ["it is a Cluster's", secret(labelsOf('shop')), 'foreign'],
])('a Secret, to a User, when %s', (_, object, expected) => {
  expect(ownershipOf(object, { kind: 'User', name: 'shop', uid: 'now' })).toBe(expected);
});

test('restored Secrets are adopted with their values, once, and only the token gets the keeper', async () => {
  const store = new SecretStore();
  const { keyring } = await store.ensure();
  expect(isFounder(store.context, store.owner)).toBe(true);
  store.restore();
  const { keeper, ...adopted } = await store.ensure();
  expect(adopted).toMatchObject({ keyring, wanted: keyring.current });
  expect(SECRETS.map((name) => store.owners(name))).toEqual([
    ['Cluster restored'],
    ['Cluster restored', `ConfigMap ${keeper.metadata.uid}`],
    ['Cluster restored'],
  ]);
  expect(isFounder(store.context, store.owner)).toBe(false);
  const { writes } = store;
  await store.ensure();
  expect(store.writes).toBe(writes);
});

test("a user's own Secret is used and gets no owner, and a stranger's keyring is left alone", async () => {
  const store = new SecretStore();
  store.edit('events-admin-token', 'token', 'a token of my own choosing');
  expect((await store.ensure()).keyring.current.token).toBe('a token of my own choosing');
  expect(store.owners('events-admin-token')).toEqual([]);
  store.put('Secret', { metadata: { name: 'events-keyring' }, data: { key: btoa('theirs') } });
  await expect(store.ensure()).rejects.toThrow("events-keyring exists and is not this Cluster's");
  expect(store.files('events-keyring')).toEqual({ key: 'theirs' });
});

test('a Cluster that is made again at once waits for a new secret, and keeps its token', async () => {
  const store = new SecretStore();
  const before = (await store.ensure()).keyring;
  store.owner = { ...store.owner, uid: 'second' };
  await expect(store.ensure()).rejects.toThrow('of an earlier Cluster');
  for (const name of ['events-cluster-secret', 'events-keyring']) store.objects.delete(`Secret/${name}`);
  const after = (await store.ensure()).keyring;
  expect(after.current.token).toBe(before.current.token);
  expect(after.seed).not.toBe(before.seed);
  expect(store.owners('events-admin-token')).toEqual(['Cluster second', 'ConfigMap uid-0']);
});

test('a restored Cluster waits for its Secrets and claims, but not for long, and no other Cluster does', async () => {
  const store = new SecretStore();
  const awaited = async (metadata: object = {}, status?: object) => {
    const restored = { creationTimestamp: new Date().toISOString(), annotations: { [PROVISIONED]: 'events' } };
    const cluster = { metadata: { ...store.owner, ...restored, ...metadata }, spec: { brokers: 2, tls: {} }, status };
    return (await restoreVerdict(store.context, cluster))?.message.match(/for (.*)\. To/)?.[1];
  };
  await store.ensure();
  store.claims = [{}];
  expect(await awaited()).toBe('the Secret events-authority, 1 of its volume claims');
  expect(await awaited({ annotations: {} })).toBeUndefined();
  expect(await awaited({ annotations: { [PROVISIONED]: 'the original of this copy' } })).toBeUndefined();
  expect(await awaited({ creationTimestamp: new Date(Date.now() - 11 * 60_000).toISOString() })).toBeUndefined();
  expect(await awaited({}, { conditions: [{ type: 'Ready', reason: 'AwaitingRestore' }] })).toBeDefined();
  expect(await awaited({}, { conditions: [{ type: 'Ready', reason: 'Paused' }] })).toBeUndefined();
  store.edit('events-authority', 'tls.crt', 'a certificate');
  store.claims = [{}, {}];
  expect(await awaited()).toBeUndefined();
});

test.each([
  ['alone', {}, 'delete'],
  ['alone, in the foreground', { cascade: 'foregroundDeletion', secret: 'orphaned' }, 'delete'],
  ['a moment ago', { ageMs: 100 }, 'wait'],
  ['with its Cluster', { hasCluster: false, ageMs: 100 }, 'keep'],
  ['with --cascade=orphan', { cascade: 'orphan' }, 'keep'],
  ['by a cascade that nobody saw', { secret: 'orphaned' }, 'keep'],
  ['under Retain', { policy: 'Retain' }, 'keep'],
  ['under Delete, with its Cluster', { policy: 'Delete', hasCluster: false, ageMs: 100 }, 'delete'],
  ['under Delete, with --cascade=orphan', { policy: 'Delete', cascade: 'orphan' }, 'keep'],
  ["and the Secret is somebody else's", { policy: 'Delete', cascade: 'foregroundDeletion', secret: 'foreign' }, 'keep'],
])('the Secret of a User that is deleted %s', (_, change, expected) => {
  expect(judgeSecret({ secret: 'own', hasCluster: true, ageMs: 60_000, ...change })).toBe(expected);
});

test('a cascade is remembered after Kubernetes has removed its finalizer', () => {
  const deleted = (uid: string, ...others: string[]) => ({
    metadata: { uid, deletionTimestamp: 'now', finalizers: ['tidemark.dev/delete-data', ...others] },
  });
  noteDeletion(deleted('a', 'orphan'));
  expect([deletionOf(deleted('a')).cascade, deletionOf(deleted('b')).cascade]).toEqual(['orphan', undefined]);
});

test.each([
  ['nothing is left of it', {}, 3],
  ['a Pod is still stopping', { Pod: [{ metadata: { name: 'events-0' } }] }, 0],
  ['its StatefulSet was orphaned', { StatefulSet: [{ metadata: { name: 'events' } }] }, 0],
  ['it has just been applied again', { Cluster: {} }, 0],
  ['they have just been restored', { owners: [] }, 0],
])("the brokers' rights go after their Cluster, or stay, when %s", async (_, found, expected) => {
  const ownerReferences = found.owners ?? [owner('ConfigMap', 'events-retained', 'k', false)];
  const cache = { get: () => ({ metadata: { ownerReferences } }) };
  const deleted: string[] = [];
  const context = {
    caches: { managed: { Role: cache, RoleBinding: cache, ServiceAccount: cache }, podsOf: () => [] },
    api: {
      get: async (kind: string) => found[kind],
      list: async (kind: string) => ({ items: found[kind] ?? [] }),
      delete: async (kind: string) => deleted.push(kind),
    },
  };
  await deleteUnusedRights(context, { namespace: 'shop', name: 'events' });
  expect(deleted).toHaveLength(expected);
});
