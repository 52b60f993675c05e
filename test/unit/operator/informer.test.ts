// Only the rules are checked here. test/kubernetes/control-plane.test.ts restores a real etcd.
import { pino } from 'pino';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { KubeError } from '../../../kube/api.ts';
import { Caches } from '../../../operator/caches.ts';
import { onCurrentKnowledge } from '../../../operator/current-knowledge.ts';

const ORDERS = { namespace: 'shop', name: 'orders' };

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const pass = (ms: number): Promise<unknown> => vi.advanceTimersByTimeAsync(ms);

/** An API server that has only Topics, and caches that watch it. */
class Watched {
  version = 100;
  topics = new Map<string, object>();
  /** Gives the error with which to answer a call. */
  refusal: (verb: string, namespace?: string) => Error | undefined = () => undefined;
  /** Those about Topics. */
  readonly calls: { verb: string; atMs: number; from?: string }[] = [];
  readonly changed: string[] = [];
  readonly caches: Caches;
  #watch: ReadableStreamDefaultController | undefined;

  constructor(namespaces: string[] = []) {
    this.caches = new Caches(this.api, pino({ level: 'silent' }), namespaces);
    this.caches.topics.onChange(({ metadata }) => this.changed.push(metadata.name));
    this.store('orders');
    for (const cache of this.caches.all) cache.start();
    onTestFinished(() => {
      for (const cache of this.caches.all) cache.stop();
    });
  }

  store(name: string, spec: object = {}, metadata: object = {}) {
    const identity = { namespace: 'shop', name, uid: name, resourceVersion: String(++this.version), ...metadata };
    const object = { metadata: identity, spec: { cluster: 'events', ...spec }, status: { observedGeneration: 1 } };
    this.topics.set(name, object);
    return structuredClone(object);
  }

  send(type: string, object: object): void {
    this.#watch?.enqueue({ type, object });
  }

  endWatch(): void {
    this.#watch?.close();
  }

  /** Gives what puts the present state back, of which no watch is told. */
  backUp(): () => void {
    const copy = { version: this.version, topics: new Map(this.topics) };
    return () => Object.assign(this, copy);
  }

  get names(): string[] {
    return this.caches.topicsOf({ namespace: 'shop', name: 'events' }).map(({ metadata }) => metadata.name);
  }

  count(verb: string): number {
    return this.calls.filter((call) => call.verb === verb).length;
  }

  #admit(verb: string, kind: string, namespace?: string, from?: string): void {
    if (kind !== 'Topic') return;
    this.calls.push({ verb, atMs: Date.now(), from });
    const error = this.refusal(verb, namespace);
    if (error !== undefined) throw error;
  }

  readonly api = {
    get: async (_: string, { name }) => structuredClone(this.topics.get(name)),
    latestVersion: async () => String(this.version),
    list: async (kind: string, namespace: string | undefined, _: string, { trim }) => {
      this.#admit('list', kind, namespace);
      const items = kind === 'Topic' && namespace !== 'gone' ? structuredClone([...this.topics.values()]) : [];
      items.forEach(trim);
      return { items, metadata: { resourceVersion: String(this.version) } };
    },
    watch: async ({ kind, namespace, resourceVersion, timeoutSeconds, signal }) => {
      this.#admit('watch', kind, namespace, resourceVersion);
      return new ReadableStream({
        start: (stream) => {
          if (kind === 'Topic') this.#watch = stream;
          const timer = setTimeout(() => stream.close(), 1000 * timeoutSeconds);
          signal.addEventListener('abort', () => {
            clearTimeout(timer);
            stream.error(signal.reason);
          });
        },
      });
    },
  };
}

test('a quiet watch is resumed from its last bookmark, and lists only to refresh, which wakes nothing', async () => {
  const watched = new Watched();
  await pass(0);
  watched.version = 500;
  watched.send('BOOKMARK', { metadata: { resourceVersion: '500' } });
  await pass(29 * 60_000);
  expect(watched.calls.at(-1)).toMatchObject({ verb: 'watch', from: '500' });
  expect(watched.caches.topics.lists).toEqual({ start: 1 });
  await pass(20 * 60_000);
  expect(watched.caches.topics.lists).toEqual({ start: 1, refresh: 1 });
  expect(watched.changed).toEqual(['orders']);
  expect(watched.caches.areCurrent('shop')).toBe(true);
});

test.each([
  ['an error 410', (watched) => watched.send('ERROR', { code: 410 }), 'expired'],
  ['an error 504', (watched) => watched.send('ERROR', { code: 504, message: 'Too large resource version' }), 'failed'],
  ['an error without a code', (watched) => watched.send('ERROR', {}), 'failed'],
  ['an end before its time', (watched) => watched.endWatch(), 'failed'],
  [
    'an event of an earlier version',
    (watched) => watched.send('BOOKMARK', { metadata: { resourceVersion: '9' } }),
    'rewound',
  ],
])('after %s the cache is stale until it is listed, even if versions have caught up', async (_, disturb, reason) => {
  const watched = new Watched();
  await pass(0);
  const restore = watched.backUp();
  watched.send('ADDED', watched.store('lost'));
  await pass(0);
  expect(watched.names).toEqual(['orders', 'lost']);
  restore();
  watched.store('new');
  disturb(watched);
  await pass(0);
  expect(watched.caches.areCurrent('shop')).toBe(false);
  await pass(1000);
  expect(watched.caches.areCurrent('shop')).toBe(true);
  expect(watched.names).toEqual(['orders', 'new']);
  expect(watched.changed).toEqual(['orders', 'lost', 'lost', 'new']);
  expect(watched.caches.topics.lists).toEqual({ start: 1, [reason]: 1 });
});

test('a watch from the future that stays silent makes every kind list once, and own writes are forgotten', async () => {
  const watched = new Watched();
  await pass(0);
  const { topics, all } = watched.caches;
  const restore = watched.backUp();
  topics.wrote(topics.get(ORDERS), watched.store('orders', { partitions: 9 }));
  watched.send('ADDED', watched.store('lost'));
  await pass(0);
  expect(topics.get(ORDERS)?.spec.partitions).toBe(9);
  restore();
  await pass(72_000);
  expect(watched.names).toEqual(['orders']);
  expect(topics.get(ORDERS)?.spec.partitions).toBeUndefined();
  for (const { lists } of all) expect(lists).toEqual({ start: 1, rewound: 1 });
});

test('an object is replaced if a restore has given its version to another state', async () => {
  const watched = new Watched();
  await pass(0);
  watched.version--;
  watched.store('orders', { partitions: 2 });
  watched.endWatch();
  await pass(1000);
  expect(watched.caches.topics.get(ORDERS)?.spec.partitions).toBe(2);
});

test('retries back off, and a watch that is turned away for load waits as asked and lists nothing', async () => {
  const watched = new Watched();
  watched.refusal = () => new Error('connection refused');
  await pass(300_000);
  expect(watched.count('list')).toBeLessThan(26);
  expect(watched.caches.topics.staleMs).toBe(300_000);
  watched.refusal = (verb) => (verb === 'watch' ? new KubeError(429, 'too many requests', 60_000) : undefined);
  watched.calls.length = 0;
  await pass(120_000);
  const [list, first, second] = watched.calls;
  expect([list.verb, first.verb, second.verb]).toEqual(['list', 'watch', 'watch']);
  expect(second.atMs - first.atMs).toBeGreaterThanOrEqual(60_000);
  expect(watched.caches.areCurrent('shop')).toBe(false);
});

test('a namespace that can no longer be read holds up no other', async () => {
  const watched = new Watched(['shop', 'gone']);
  await pass(0);
  watched.refusal = (_, namespace) => (namespace === 'gone' ? new KubeError(403, 'forbidden') : undefined);
  await pass(60_000);
  expect(['shop', 'gone'].map((namespace) => watched.caches.areCurrent(namespace))).toEqual([true, false]);
  expect(watched.names).toEqual(['orders']);
});

test('the operator serves once one of its namespaces is listed, even if another never is', async () => {
  const [confined, unconfined] = [new Watched(['shop', 'gone']), new Watched()];
  for (const watched of [confined, unconfined]) {
    watched.refusal = (_, namespace) => (namespace === 'shop' ? undefined : new KubeError(403, 'forbidden'));
    expect(watched.caches.servesAny()).toBe(false);
  }
  await pass(60_000);
  expect([confined.caches.servesAny(), unconfined.caches.servesAny()]).toEqual([true, false]);
});

test.each([
  ['a deletion', {}, { generation: 1, deletionTimestamp: 'now' }],
  ['an edit', { config: { 'retention.ms': 1 } }, { generation: 2 }],
])('%s that a restore has undone is not carried out, though no watch gives a sign', async (_, spec, metadata) => {
  const watched = new Watched();
  await pass(0);
  const seen: object[] = [];
  const reconcile = onCurrentKnowledge('Topic', async ({ caches }) => void seen.push(caches.topics.get(ORDERS)));
  const restore = watched.backUp();
  watched.send('MODIFIED', watched.store('orders', spec, metadata));
  await pass(0);
  restore();
  watched.version += 50;
  for (let waitMs: number | undefined = 0; waitMs !== undefined && Date.now() < 20_000; ) {
    await pass(waitMs);
    waitMs = await reconcile(watched, ORDERS);
  }
  expect(seen).toEqual([expect.objectContaining(watched.topics.get('orders'))]);
});

test('nothing is reconciled while any cache is stale', async () => {
  const watched = new Watched();
  let runs = 0;
  const reconcile = onCurrentKnowledge('Topic', async () => void runs++);
  await pass(0);
  watched.caches.nodes.distrust();
  expect([await reconcile(watched, ORDERS), runs]).toEqual([1000, 0]);
  await pass(1000);
  expect([await reconcile(watched, ORDERS), runs]).toEqual([undefined, 1]);
});
