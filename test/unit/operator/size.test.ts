import { expect, test } from 'vitest';
import { AdminError } from '../../../admin-api/client.ts';
import { describeProblems } from '../../../crds/problems.ts';
import { brokersToRun } from '../../../operator/cluster/pools/running.ts';
import { balanceVerdict } from '../../../operator/cluster/pools/status.ts';
import { confirmLayout, syncMetadata } from '../../../operator/cluster/sync-metadata.ts';
import { MAP } from './desired.ts';
import { info, notServing, serving } from './fixtures.ts';

const below = (count = 0) => [...Array(count).keys()];
const podsToRun = ({ wanted, running, inherited, ...rest }) =>
  brokersToRun({ map: MAP, declared: below(wanted), present: below(running), inherited: below(inherited), ...rest })
    .length;

const leaving = (...drained: boolean[]) =>
  drained.map((each, index) => ({ id: 3 + index, replicas: each ? 0 : 7, drained: each }));

test.each([
  ['growth needs no answer', 5, 3, notServing(), 5],
  ['shrinking does', 3, 5, notServing(undefined), 5],
  ['a size that was refused', 2, 5, serving(info(5)), 5],
  ['a cluster that was never told its size', 3, 5, serving(info(5), { brokers: null }), 5],
  ['one broker is not drained', 3, 5, serving(info(5), { brokers: 3, leaving: leaving(true, false) }), 5],
  ['all are drained', 3, 5, serving(info(5), { brokers: 3, leaving: leaving(true, true) }), 3],
  ['they are stopped, and not yet forgotten', 3, 3, serving(info(5), { brokers: 3, leaving: leaving(true, true) }), 3],
  ['new Pods never started', 3, 5, serving(info(3)), 3],
  ['old volumes know more brokers', 3, 3, notServing(info(0), info(5), undefined), 5],
  [
    'the metadata has replicas on brokers without a Pod',
    3,
    3,
    serving(info(5), { brokers: 3, leaving: leaving(false, false) }),
    5,
  ],
  ['every volume in sight is empty', 3, 5, notServing(info(0)), 5],
])('how many Pods run: %s', (_, wanted, running, view, expected) => {
  expect(podsToRun({ wanted, running, hasFormed: true, view })).toBe(expected);
});

test('a cluster that has never formed shrinks at once, unless a broker knows better or is silent', () => {
  const size = (view) => podsToRun({ wanted: 3, running: 5, hasFormed: false, view });
  expect([notServing(info(0)), notServing(info(0), info(5)), notServing(info(0), undefined)].map(size)).toEqual([
    3, 5, 5,
  ]);
});

test('a Cluster that is applied over old claims starts them all, until its brokers say how many are needed', () => {
  const size = (view) => podsToRun({ wanted: 1, running: 0, hasFormed: false, inherited: 5, view });
  expect([notServing(), notServing(info(0)), serving(info(1), { brokers: 1 })].map(size)).toEqual([5, 5, 1]);
});

test("a stale broker's word that nothing is left to drain gives way to the controller's", async () => {
  const admin = { changeLayout: async () => ({ brokers: 5, leaving: [] }), cluster: async () => info(5) };
  const stale = serving(info(3), { brokers: 3 });
  const sizes = [stale, (await confirmLayout(admin, stale)).view].map((view) =>
    podsToRun({ wanted: 3, running: 5, hasFormed: true, view }),
  );
  expect(sizes).toEqual([3, 5]);
});

test('a drain says what is left and what it waits for', () => {
  const view = serving(info(5), { brokers: 3, leaving: leaving(true, false), reassigning: 2, waitingForBrokers: [1] });
  expect(balanceVerdict({ map: MAP, declared: below(3), members: below(3), surplusPods: [] }, view).message).toBe(
    'Replicas left: 7 on events-4. Partitions being moved: 2. Waiting for events-1.',
  );
});

async function sync(spec: object, topics: object[] = [], settings = {}) {
  const calls: object[] = [];
  const view = serving(info(3));
  const admin = {
    replaceConfig: async (config) => calls.push({ config }),
    changeLayout: async (change) => {
      if (change.brokers === 1) throw new AdminError('INVALID_REPLICATION_FACTOR', 'topic "logs" has 2', 400);
      calls.push(change);
      return { ...view.layout, ...change };
    },
  };
  const { refused } = await syncMetadata(
    admin,
    { spec: { brokers: 3, ...spec }, members: below(spec.brokers ?? 3), settings, topics, onChange: async () => {} },
    view,
  );
  return { calls, refused: describeProblems(refused) };
}

test('brokers are told only what differs, and no static setting', async () => {
  expect(await sync({}, [], { 'num.partitions': '2' })).toEqual({ calls: [], refused: '' });
  expect((await sync({ brokers: 4 }, [], { 'log.retention.ms': '5' })).calls).toEqual([
    { config: { 'log.retention.ms': '5' } },
    { brokers: 4 },
  ]);
});

test('balancing by load is switched only if the spec says so', async () => {
  expect((await sync({ autoBalance: true })).calls).toEqual([{ autoBalance: true }]);
  expect((await sync({ autoBalance: false })).calls).toEqual([]);
});

test("a size that the brokers or a Topic's replicas forbid stops no demotion", async () => {
  expect(await sync({ brokers: 1, demotedBrokers: [2, 0, 2] })).toEqual({
    calls: [{ demoted: [0, 2] }],
    refused: 'spec.brokers is 1: topic "logs" has 2.',
  });
  const topic = (replicas: number) => ({ metadata: { name: 'orders' }, spec: { replicas } });
  expect(await sync({ brokers: 2 }, [topic(3)])).toEqual({
    calls: [],
    refused: expect.stringContaining('"orders" has 3'),
  });
  expect((await sync({ brokers: 2 }, [topic(2), topic(9)])).calls).toEqual([{ brokers: 2 }]);
});
