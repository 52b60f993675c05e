import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAdminToken } from '../../../kube/admin-access.ts';
import { keyringItems, keyringVolume } from '../../../operator/cluster/secrets/keyring.ts';
import { advanceRotation, strandedPods } from '../../../operator/cluster/secrets/rotation.ts';
import { pod } from './fixtures.ts';
import { SecretStore } from './secret-store.ts';

const [SECRET, TOKEN, KEYRING] = ['events-cluster-secret', 'events-admin-token', 'events-keyring'];
const IDS = [0, 1, 2];

/** Three Pods that are rolled to the keyring's volume, one for each reconciliation. */
class Rotating extends SecretStore {
  /** Of the brokers whose image is release 0.1.0. */
  earlier = new Set<number>();
  restarts = 0;
  #volume;

  static async start(): Promise<Rotating> {
    const store = new Rotating();
    await store.reconcile();
    for (const id of IDS) store.restart(id);
    store.restarts = 0;
    return store;
  }

  override reports = () =>
    IDS.map((id) => {
      const holdsNextSecret = Object.keys(this.mounted(id)).some((path) => path.endsWith('.next'));
      return { id, answered: true, ...(!this.earlier.has(id) && { holdsNextSecret }) };
    });

  restart(id: number): void {
    this.pods[id] = { ...pod(id), spec: { volumes: [this.#volume] } };
    this.restarts++;
  }

  /** What the broker would read if its container started now. */
  mounted(id: number): Record<string, string> {
    const { items } = this.pods[id].spec.volumes[0].projected.sources[0].secret;
    return Object.fromEntries(items.map(({ key, path }) => [path, this.files(KEYRING)[key]]));
  }

  accepted(id: number, file: string): string[] {
    const files = this.mounted(id);
    return [files[file], ...(this.earlier.has(id) ? [] : [files[`${file}.next`] ?? []].flat())];
  }

  async reconcile() {
    const secrets = await this.ensure();
    this.#volume = keyringVolume('events', keyringItems(secrets.keyring));
    const outdated = this.pods.findIndex(
      ({ spec }) => JSON.stringify(spec.volumes[0]) !== JSON.stringify(this.#volume),
    );
    if (outdated >= 0) this.restart(outdated);
    const verdict = await advanceRotation(this.context, this.cluster, secrets, { isRolled: outdated < 0, idle: [] });
    return verdict?.reason ?? (outdated < 0 ? 'Running' : 'Rolling');
  }

  async settle(): Promise<string> {
    for (let round = 0; round < 30; round++) {
      const reason = await this.reconcile();
      await this.expectAllToTalk();
      if (!['Rolling', 'RotatingSecrets'].includes(reason)) return reason;
    }
    throw new Error('it never settles');
  }

  async expectAllToTalk(): Promise<void> {
    const token = await readAdminToken(this.context.api, this.owner);
    for (const id of IDS) {
      expect(Object.values(this.mounted(id))).not.toContain(undefined);
      expect(this.accepted(id, 'token')).toContain(token);
      expect(this.accepted(id, 'secret')).toContain(this.files(KEYRING).secret);
    }
  }
}

test('an edit in place and a deleted Secret are taken up together by two rolls, and the old values are gone', async () => {
  const store = await Rotating.start();
  const before = store.mounted(0);
  store.edit(SECRET, 'secret', 'a secret of my own choosing');
  store.objects.delete(`Secret/${TOKEN}`);
  expect(await store.settle()).toBe('Running');
  expect(store.restarts).toBe(6);
  const { token } = store.files(TOKEN);
  expect(store.mounted(2)).toEqual({ ...before, secret: 'a secret of my own choosing', token });
  for (const old of [before.secret, before.token]) expect(Object.values(store.files(KEYRING))).not.toContain(old);
  const { writes } = store;
  await store.reconcile();
  expect(store.writes).toBe(writes);
});

test('all can talk at every step, whatever is edited, restarted or restored in between', async () => {
  const value = fc.constantFrom('the first of my values', 'the second of my values', 'short');
  const event = fc.oneof(
    { weight: 6, arbitrary: fc.constant((store: Rotating) => store.reconcile()) },
    value.map((text) => (store: Rotating) => store.edit(SECRET, 'secret', text)),
    value.map((text) => (store: Rotating) => store.edit(TOKEN, 'token', text)),
    fc.constantFrom(...IDS).map((id) => (store: Rotating) => store.restart(id)),
    fc.constant((store: Rotating) => store.restore()),
  );
  const property = fc.asyncProperty(fc.array(event, { minLength: 30, maxLength: 60 }), async (events) => {
    const store = await Rotating.start();
    for (const happen of events) {
      await happen(store);
      await store.expectAllToTalk();
    }
    store.edit(SECRET, 'secret', 'the last secret of all');
    store.edit(TOKEN, 'token', 'the last token of all');
    expect(await store.settle()).toBe('Running');
    expect([store.accepted(0, 'secret'), store.accepted(0, 'token')].flat()).toEqual([
      'the last secret of all',
      'the last token of all',
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 8 });
});

test('brokers of release 0.1.0 keep the old value and are not restarted, until they are upgraded', async () => {
  const store = await Rotating.start();
  store.earlier.add(1);
  store.edit(TOKEN, 'token', 'a token of my own choosing');
  expect(await store.settle()).toBe('RotationUnsupported');
  expect(store.restarts).toBe(0);
  store.earlier.clear();
  expect(await store.settle()).toBe('Running');
  expect(store.accepted(1, 'token')).toEqual(['a token of my own choosing']);
});

test('a broker that is rolled back, or does not answer, holds up the second roll', async () => {
  const store = await Rotating.start();
  store.edit(SECRET, 'secret', 'a secret of my own choosing');
  await store.reconcile();
  store.earlier.add(0);
  expect(await store.settle()).toBe('RotationUnsupported');
  store.reports = () => [];
  for (const _ of IDS) expect(await store.reconcile()).toBe('RotatingSecrets');
  expect(store.restarts).toBe(3);
});

test.each([
  ['a final newline', (text: string) => `${text}\n`],
  ['a byte order mark and CRLF', (text: string) => `\ufeff${text}\r\n`],
  ['UTF-16', (text: string) => Buffer.from(`\ufeff${text}\r\n`, 'utf16le')],
])('the same value saved with %s restarts nothing', async (_, save) => {
  const store = await Rotating.start();
  store.edit(SECRET, 'secret', save(store.files(SECRET).secret));
  store.edit(TOKEN, 'token', save(store.files(TOKEN).token));
  expect([await store.settle(), store.restarts]).toEqual(['Running', 0]);
});

test.each([
  ['token', 'short', /"token" of the Secret events-admin-token must hold at least 16 characters/],
  ['Token', 'under the wrong key, this is', /events-admin-token has no key "token"/],
  ['token', 'the first line\nand a second', /one line of ASCII/],
  ['token', Buffer.alloc(32, 0xc3), /not UTF-8/],
])('a value that cannot be used reaches no broker: %s %#', async (key, value, message) => {
  const store = await Rotating.start();
  store.edit(TOKEN, key, value);
  expect([await store.settle(), store.restarts]).toEqual(['UnusableSecret', 0]);
  store.objects.delete(`Secret/${KEYRING}`);
  await expect(store.ensure()).rejects.toThrow(message);
});

test('a lost keyring is made again with no restart, unless its values are lost too', async () => {
  const store = await Rotating.start();
  store.objects.delete(`Secret/${KEYRING}`);
  expect([await store.settle(), store.restarts]).toEqual(['Running', 0]);
  expect(strandedPods(await store.ensure(), 'events', store.pods)).toEqual([]);
  for (const name of [KEYRING, SECRET]) store.objects.delete(`Secret/${name}`);
  expect(strandedPods(await store.ensure(), 'events', store.pods)).toEqual(['events-0', 'events-1', 'events-2']);
});

test('what a Pod shows of a value differs between clusters that share it', async () => {
  const keys = [];
  for (const store of [new SecretStore(), new SecretStore()]) {
    store.edit(TOKEN, 'token', 'one token for all clusters');
    const items = keyringItems((await store.ensure()).keyring);
    keys.push(items.find(({ path }) => path === 'token').key);
  }
  expect(keys[0]).not.toBe(keys[1]);
});
