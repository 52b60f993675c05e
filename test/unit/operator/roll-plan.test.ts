import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planRoll, type RollState } from '../../../operator/cluster/roll-plan.ts';
import { MAP } from './desired.ts';
import { broker, POD_STATES, pod, withSidecar } from './fixtures.ts';

const old = (id: number, state = 'ready') => pod(id, state, 'old');
const down = (id: number) => broker(id, { state: 'fenced' });
const UP = [broker(0), broker(1), broker(2, { controller: true })];

function step(pods: RollState['pods'], brokers: RollState['brokers'] = UP, rest: Partial<RollState> = {}): string {
  const wanted = {
    places: MAP.placesIn('default', 3),
    idle: [],
    revisions: new Map([['default', 'new']]),
    exposure: { listeners: [], addresses: {} },
    zonesByNode: {},
  };
  const next = planRoll({ ...wanted, pods, brokers, ...rest });
  if (next.step === 'delete') return `delete ${next.pods.map(({ metadata }) => metadata.name)}`;
  if (next.step === 'evict') return `evict ${next.id}`;
  return next.step === 'done' ? 'done' : `${next.step}: ${next.awaited}`;
}

test('brokers go one by one, the controller last', () => {
  expect(step([old(0), old(1), old(2)])).toBe('evict 1');
  expect(step([old(0), pod(1), old(2)])).toBe('evict 0');
  expect(step([pod(0), pod(1), old(2)])).toBe('evict 2');
  expect(step([pod(0), pod(1), pod(2)])).toBe('done');
});

test.each([
  ['is on its way down', old(1, 'terminating'), broker(1), 'wait: events-1 (terminating)'],
  ['is gone', undefined, down(1), 'wait: events-1 (not created)'],
  ['is not ready', pod(1, 'unready'), broker(1), 'wait: events-1 (not ready)'],
  ['is known by its last run', pod(1), broker(1, { peerAddress: { host: '10.9.9.9' } }), 'wait: events-1 to register'],
  ['is behind', pod(1), broker(1, { outOfSync: 4 }), 'wait: events-1 to catch up (replicas out of sync: 4)'],
  ['does not lead yet', pod(1), broker(1, { dueToLead: 2 }), 'electLeaders: events-1 to lead again'],
])('no other goes while the last one %s', (_, restarted, info, expected) => {
  expect(step([old(0), old(2), ...(restarted ? [restarted] : [])], [UP[0], info, UP[2]])).toBe(expected);
});

test('an outdated broker that is down or behind goes first, and still by eviction', () => {
  expect(step([old(0, 'unready'), old(1), old(2)], [down(0), UP[1], UP[2]])).toBe('evict 0');
  expect(step([old(0), old(1), old(2, 'unready')])).toBe('evict 2');
});

test('an outdated Pod that does not run is deleted, unless the controller hears it', () => {
  for (const state of ['pending', 'crashed']) {
    expect(step([pod(0), old(1, state), pod(2)], [UP[0], down(1), UP[2]])).toBe('delete events-1');
  }
  expect(step([pod(0), old(1, 'crashed'), pod(2)])).toBe('evict 1');
  expect(step([old(0, 'crashed'), old(1, 'pending'), old(2, 'crashed')], 'unknown')).toBe(
    'delete events-0,events-1,events-2',
  );
});

test('reverting repairs a Pod while another is stuck on a lost node, and new ones that cannot register', () => {
  expect(step([pod(0), pod(1, 'terminating'), old(2, 'crashed')], [UP[0], down(1), down(2)])).toBe('delete events-2');
  const grown = [pod(0), pod(1), pod(2), old(3, 'unready'), old(4, 'unready')];
  expect(step(grown, UP, { places: MAP.placesIn('default', 5) })).toBe('delete events-3,events-4');
});

test('a bad image does not spread to a broker that crashes meanwhile', () => {
  expect(step([old(0, 'crashed'), pod(1, 'pending'), old(2)], [down(0), down(1), UP[2]])).toMatch(/^wait: events-1/);
});

test('with nobody to ask, a running broker is restarted only if the whole cluster is down', () => {
  const unready = [old(0, 'unready'), old(1, 'unready'), old(2, 'unready')];
  expect(step(unready, 'unknown')).toBe('wait: a broker to answer');
  expect(step([old(0), ...unready.slice(1)], 'halted')).toBe('wait: a broker to answer');
  expect(step(unready, 'halted')).toBe('delete events-2');
  expect(step([...unready.slice(0, 2), pod(2, 'pending')], 'halted')).toBe('wait: a broker to answer');
});

test('a drained broker is restarted too, and never waited for', () => {
  const [idle, brokers] = [{ idle: [1] }, [UP[0], UP[2]]];
  for (const state of ['pending', 'terminating', 'unready'])
    expect(step([old(0), pod(1, state), old(2)], brokers, idle)).toBe('evict 0');
  expect(step([pod(0), old(1, 'terminating'), pod(2)], brokers, idle)).toBe('done');
  expect(step([pod(0), old(1), pod(2)], UP, idle)).toBe('evict 1');
});

test('a smaller size restarts only brokers that still wait to form a cluster', () => {
  expect(step([pod(0, 'unready')], 'unformed', { places: [MAP.place(0)] })).toBe('delete events-0');
  expect(step([pod(0)], [UP[0]], { places: [MAP.place(0)] })).toBe('done');
});

test('a broker is restarted when its external address is known and it advertises another', () => {
  const exposure = {
    listeners: [{ listener: { name: 'external' } }],
    addresses: { 'node.n1': '1.2.3.4', 'port.events-0': '30001' },
  };
  const advertising = (port: number) => [
    broker(0, { listeners: { EXTERNAL: { host: '1.2.3.4', port } } }),
    UP[1],
    UP[2],
  ];
  const pods = [pod(0), pod(1), pod(2)];
  expect(step(pods, UP, { exposure })).toBe('evict 0');
  expect(step(pods, advertising(30002), { exposure })).toBe('evict 0');
  expect(step(pods, advertising(30001), { exposure })).toBe('done');
});

test('in no state is an active broker deleted, or evicted while another is down', () => {
  const member = fc.record({
    state: fc.constantFrom('ready', 'ready', 'ready', ...Object.keys(POD_STATES), undefined),
    revision: fc.constantFrom('old', 'new'),
    active: fc.constantFrom(true, true, false),
  });
  fc.assert(
    fc.property(fc.tuple(member, member, member), (members) => {
      const pods = members.flatMap(({ state, revision }, id) => (state ? [pod(id, state, revision)] : []));
      const next = step(
        pods,
        members.map(({ active }, id) => (active ? broker(id) : down(id))),
      );
      const stopped = /^(delete|evict)/.test(next) ? members.filter((_, id) => next.includes(String(id))) : [];
      if (!stopped.some(({ active }) => active)) return;
      expect(next).toMatch(/^evict/);
      expect(members.filter(({ state, active }) => !active || !state || state === 'terminating')).toEqual([]);
    }),
    { numRuns: 2000 },
  );
});

test("a broker is restarted to take up its node's zone, and not when the node loses it", () => {
  const pods = [pod(0), pod(1), pod(2)];
  const inZones = (...zones: (string | null)[]) => zones.map((zone, id) => broker(id, { zone }));
  const zonesByNode = { n1: 'a' };
  expect(step(pods, inZones('a', null, 'a'), { zonesByNode })).toBe('evict 1');
  expect(step(pods, inZones('b', 'a', 'a'), { zonesByNode })).toBe('evict 0');
  expect(step(pods, inZones('a', 'a', 'a'), { zonesByNode })).toBe('done');
  expect(step(pods, inZones('a', 'a', 'a'))).toBe('done');
});

test('a roll stops at a Pod whose sidecar does not work, and a corrected spec replaces that one first', () => {
  expect(step([old(0), withSidecar(pod(1)), old(2)])).toBe('wait: events-1 (sidecar a: not ready)');
  expect(step([withSidecar(old(0)), old(1), old(2)])).toBe('evict 0');
  // The eviction's verdict lets the highest go first too.
  expect(step([0, 1, 2].map((id) => withSidecar(old(id))))).toBe('evict 2');
});

test('brokers whose sidecars are all unready are not taken for a cluster that is down', () => {
  expect(
    step(
      [0, 1, 2].map((id) => withSidecar(old(id))),
      'halted',
    ),
  ).toBe('wait: a broker to answer');
});
