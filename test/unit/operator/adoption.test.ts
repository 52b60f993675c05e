import { expect, test } from 'vitest';
import { clusterSchema } from '../../../crds/cluster.ts';
import { labelsOf } from '../../../kube/names.ts';
import { applyCluster } from '../../../operator/cluster/apply.ts';
import { finalizeCluster } from '../../../operator/cluster/finalize.ts';
import { deleteUnusedRights } from '../../../operator/cluster/last-writes.ts';
import { MANAGED_KINDS } from '../../../operator/cluster/manifests.ts';
import { finishRemakes } from '../../../operator/cluster/pools/remake.ts';
import { restoreVerdict } from '../../../operator/cluster/restoring.ts';
import { ownershipOf } from '../../../operator/ownership/adoption.ts';
import { deletionOf, noteDeletion } from '../../../operator/ownership/cascade.ts';
import { isFounder } from '../../../operator/ownership/keeper.ts';
import { PROVISIONED } from '../../../operator/ownership/restore.ts';
import { judgeSecret } from '../../../operator/user/finalize.ts';
import { poolsFor } from './desired.ts';
import { Reconciling } from './reconciling.ts';
import { SecretStore } from './secret-store.ts';

const SECRETS = ['events-cluster-secret', 'events-admin-token', 'events-keyring'];
const FINALIZER = 'tidemark.dev/delete-data';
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

/** Applies a Cluster of one broker. */
function applyIn(store: SecretStore) {
  const { api, caches } = store.context;
  const cache = (kind: string) => ({ get: ({ name }) => store.objects.get(`${kind}/${name}`) });
  const context = {
    api: {
      ...api,
      apply: async (kind: string, _: object, object: object) => store.put(kind, object),
    },
    caches: {
      ...caches,
      managed: Object.fromEntries(MANAGED_KINDS.map((kind) => [kind, cache(kind)])),
      managedOf: () => [],
      nodes: { list: () => [] },
    },
  };
  const spec = clusterSchema.shape.spec.parse({ brokers: 1, storage: { size: '1Gi' } });
  const defaults = { image: 'tidemark:1', imagePullSecrets: [], clusterDomain: 'cluster.local' };
  return applyCluster(context, { owner: store.owner, spec, settings: {}, ...poolsFor(spec), defaults });
}

test.each(['Secret', 'ConfigMap', 'StatefulSet'])(
  'a %s that is orphaned in the middle of a reconciliation does not get its owner back',
  async (orphaned) => {
    const store = new SecretStore();
    await applyIn(store);
    const objects = () => [...store.objects.values()].filter(({ kind }) => kind === orphaned);
    store.deletionTimestamp = 'now';
    for (const { metadata } of objects()) metadata.ownerReferences = undefined;
    await expect(applyIn(store)).rejects.toMatchObject({ status: 409 });
    expect(objects().flatMap(({ metadata }) => metadata.ownerReferences ?? [])).toEqual([]);
  },
);

test('an orphaning that was seen keeps the data, whatever has an owner again', async () => {
  const deleted = (...others: string[]) => ({
    metadata: { name: 'events', uid: 'gone', deletionTimestamp: 'now', finalizers: [FINALIZER, ...others] },
    spec: { deletionPolicy: 'Delete' },
  });
  const patches: object[] = [];
  const api = {
    get: async (kind: string) => (kind === 'Cluster' ? deleted() : secret({}, [owner('Cluster', 'events', 'gone')])),
    patch: async (_kind: string, _object: object, patch: object) => void patches.push(patch),
  };
  noteDeletion(deleted('orphan'));
  expect(await finalizeCluster({ api, caches: { clusters: {} } }, deleted())).toBe(true);
  expect(patches).toEqual([{ metadata: { finalizers: [] } }]);
});

test('a Cluster that is made again at once does not take over brokers that hold the earlier secret', async () => {
  const store = new SecretStore();
  await applyIn(store);
  store.owner = { ...store.owner, uid: 'second' };
  for (const name of ['events-cluster-secret', 'events-keyring']) store.objects.delete(`Secret/${name}`);
  await expect(applyIn(store)).rejects.toThrow('Waiting for the StatefulSet events of an earlier Cluster');
  store.objects.delete('StatefulSet/events');
  await applyIn(store);
  expect(store.objects.get('StatefulSet/events').metadata.ownerReferences).toMatchObject([{ uid: 'second' }]);
});

test.each(['events-admin-token', 'other-authority', 'events-successors'])(
  "a User does not take the name %s while a Cluster's Secret is missing",
  async (secretName) => {
    const operator = new Reconciling('events', 'other');
    operator.apply('User', 'shop', { secretName });
    await operator.settle('User', 'shop');
    expect(operator.conditions('User', 'shop')).toContain('Ready False SecretTaken');
  },
);

test("a User's Secret is not taken for StatefulSets that are to be made again", async () => {
  const store = new SecretStore();
  const { metadata, data } = secret(labelsOf('events'), [owner('User', 'shop', 'x')], 'shop');
  const before = store.put('Secret', { metadata: { ...metadata, name: 'events-successors' }, data });
  await finishRemakes(store.context.api, store.owner);
  expect([...store.objects.values()]).toEqual([before]);
});

test('a restored Cluster waits for its Secrets and claims, but not for long, and no other Cluster does', async () => {
  const store = new SecretStore();
  const awaited = async (metadata: object = {}, status?: object) => {
    const restored = { creationTimestamp: new Date().toISOString(), annotations: { [PROVISIONED]: 'events' } };
    const cluster = { metadata: { ...store.owner, ...restored, ...metadata }, spec: { brokers: 2, tls: {} }, status };
    return (await restoreVerdict(store.context, cluster))?.message.match(/for (.*)\. To/)?.[1];
  };
  await store.ensure();
  const claims = (...ids: number[]) => ids.map((id) => ({ metadata: { name: `data-events-${id}` } }));
  store.claims = claims(0);
  expect(await awaited()).toBe('the Secret events-authority, the claim data-events-1');
  expect(await awaited({ annotations: {} })).toBeUndefined();
  expect(await awaited({ annotations: { [PROVISIONED]: 'the original of this copy' } })).toBeUndefined();
  expect(await awaited({ creationTimestamp: new Date(Date.now() - 11 * 60_000).toISOString() })).toBeUndefined();
  expect(await awaited({}, { conditions: [{ type: 'Ready', reason: 'AwaitingRestore' }] })).toBeDefined();
  expect(await awaited({}, { conditions: [{ type: 'Ready', reason: 'Paused' }] })).toBeUndefined();
  store.edit('events-authority', 'tls.crt', 'a certificate');
  // The claims of removed brokers stand in for no other, and would start those below them.
  store.claims = claims(0, 3);
  expect(await awaited()).toBe('the claim data-events-1, the claim data-events-2');
  store.claims = claims(0, 1);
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
    metadata: { uid, deletionTimestamp: 'now', finalizers: [FINALIZER, ...others] },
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
