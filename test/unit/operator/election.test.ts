import { pino } from 'pino';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KubeError } from '../../../kube/api.ts';
import type { Stored } from '../../../kube/objects.ts';
import { Election, type Lease, type LeaseApi } from '../../../operator/runtime/election.ts';

// Only the timing rules are checked here. test/kubernetes runs the election against a real API server.

let lease: Stored<Lease> | undefined;
let changes: { text: string; atMs: number }[];

beforeEach(() => {
  vi.useFakeTimers({ now: 0 });
  lease = undefined;
  changes = [];
});
afterEach(() => void vi.useRealTimers());

const pass = (ms: number): Promise<unknown> => vi.advanceTimersByTimeAsync(ms);
const history = (): string[] => changes.map(({ text }) => text);

function swap(next: Lease): Stored<Lease> {
  const version = lease?.metadata.resourceVersion;
  if (next.metadata?.resourceVersion !== version) throw new KubeError(409, 'conflict');
  const resourceVersion = String(Number(version ?? 0) + 1);
  lease = { ...next, metadata: { namespace: 'ns', name: 'lease', uid: 'uid', resourceVersion } };
  return lease;
}

function replica(identity: string) {
  const link = { state: 'up' as 'up' | 'refused' | 'silent' | 'dead', answerDelayMs: 0 };
  const call = async <Answer>(act: () => Answer): Promise<Answer> => {
    if (link.state === 'refused') throw new Error('connection refused');
    if (link.state === 'silent') await new Promise(() => {});
    if (link.state === 'dead') {
      link.state = 'up';
      await new Promise((_, reject) => setTimeout(reject, 5000, new Error('timed out')));
    }
    const answer = act();
    if (link.answerDelayMs > 0) await new Promise((resolve) => setTimeout(resolve, link.answerDelayMs));
    return answer;
  };
  const api: LeaseApi = {
    get: () => call(() => lease),
    create: (_kind, _namespace, object) => call(() => swap(object)),
    replace: (_kind, object) => call(() => swap(object)),
  };
  const election = new Election({
    api,
    identity,
    log: pino({ level: 'silent' }),
    lease: { namespace: 'ns', name: 'lease' },
    onChange: (leading) => changes.push({ text: `${identity} ${leading ? 'leads' : 'stops'}`, atMs: Date.now() }),
  });
  return { election, link };
}

test('of two that start together one leads, for as long as it renews', async () => {
  replica('a');
  replica('b');
  await pass(600_000);
  expect(history()).toEqual(['a leads']);
  expect(lease?.spec).toMatchObject({ holderIdentity: 'a', leaseTransitions: 0 });
});

test.each(['refused', 'silent'] as const)('a leader whose calls are %s stops before another starts', async (state) => {
  const a = replica('a');
  replica('b');
  await pass(5000);
  a.link.state = state;
  await pass(20_000);
  expect(history()).toEqual(['a leads', 'a stops', 'b leads']);
  expect(Number(changes[2]?.atMs) - Number(changes[1]?.atMs)).toBeGreaterThanOrEqual(5000);
  a.link.state = 'up';
  await pass(60_000);
  expect(changes).toHaveLength(3);
  expect(lease?.spec).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
});

test('a short outage changes nothing', async () => {
  const links = [replica('a').link, replica('b').link];
  await pass(5000);
  for (const link of links) link.state = 'refused';
  await pass(6000);
  for (const link of links) link.state = 'up';
  await pass(60_000);
  expect(history()).toEqual(['a leads']);
});

test('a call that times out on a dead connection does not cost the Lease, even if a new one is slow', async () => {
  const { link } = replica('a');
  await pass(4001);
  Object.assign(link, { state: 'dead', answerDelayMs: 1000 });
  await pass(60_000);
  expect(history()).toEqual(['a leads']);
});

test('an answer that arrives after the Lease could have been taken does not make a leader', async () => {
  const a = replica('a');
  await pass(1000);
  replica('b');
  a.link.answerDelayMs = 12_000;
  await pass(13_500);
  // Its write has landed, and from here on it is cut off.
  a.link.state = 'silent';
  await pass(60_000);
  expect(history()).toEqual(['a leads', 'a stops', 'b leads']);
});

test("the holder's clock is not believed", async () => {
  swap({ spec: { holderIdentity: 'gone', renewTime: '1960-01-01T00:00:00.000000Z' } });
  replica('a');
  await pass(14_999);
  expect(history()).toEqual([]);
  await pass(2000);
  expect(history()).toEqual(['a leads']);
});

test('a replica that restarts takes its own Lease back at once', async () => {
  swap({ spec: { holderIdentity: 'a' } });
  replica('a');
  await pass(0);
  expect(history()).toEqual(['a leads']);
});

test('a leader that is stopped releases the Lease, but only once its work has ended', async () => {
  const a = replica('a');
  replica('b');
  await pass(1000);
  const stopped = a.election.stop(() => new Promise((resolve) => setTimeout(resolve, 4000)));
  await pass(3999);
  expect(lease?.spec?.holderIdentity).toBe('a');
  await pass(2001);
  await stopped;
  expect(history().at(-1)).toBe('b leads');
});

test('a replica that only stands by leaves the Lease alone when it is stopped', async () => {
  replica('a');
  const b = replica('b');
  await pass(1000);
  const before = lease;
  await b.election.stop(async () => {});
  expect(lease).toBe(before);
});
