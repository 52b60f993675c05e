import { expect, test } from 'vitest';
import { slipsOf } from '../../../apply/slips.ts';
import { diagnose } from '../../../cli/doctor/diagnose.ts';
import { poolPatch } from '../../../cli/doctor/pools.ts';
import { brokerChanges, poolDifferences } from '../../../cli/jobs/check/compare-pools.ts';
import { judgeTogether } from '../../../cli/jobs/check/together.ts';
import { renderBrokers, withSurveys } from '../../../cli/views/brokers.ts';
import { describeProblems } from '../../../crds/problems.ts';
import { factsOf, summaryOf } from './facts.ts';

const SPEC = { brokers: 3, storage: { size: '1Gi' }, config: {}, deletionPolicy: 'Retain' };
const FAST = { name: 'fast', brokers: 3, storage: { className: 'ssd' } };
const layoutOf = (members: number[], leaving: object[]) => ({
  brokers: members.length,
  members,
  leaving,
  demoted: [],
  waitingForBrokers: [],
});

test('doctor misses a member of a pool, and not a drained broker that is down', () => {
  const kubernetes = { spec: { ...SPEC, drainedBrokers: [1] }, pods: { 1: 'its Pod cannot be scheduled' } };
  const facts = (members: number[], replicas: number) =>
    factsOf({
      brokers: { 1: { state: 'fenced', leaving: true, replicas, leaders: 0 } },
      layout: layoutOf(members, [{ id: 1, replicas, drained: replicas === 0 }]),
      kubernetes,
    });
  expect(summaryOf(facts([0, 2], 0))).toEqual(['BrokerDrained']);
  expect(summaryOf(facts([0, 2], 4))).toEqual(['BrokerDown 1', 'BrokerDraining']);
  expect(diagnose(facts([0, 2, 100], 0))[0].remedies[0].command).toBe('kubectl describe pod events-fast-100');
});

test("a remedy edits the broker's own pool, and keeps the rest of that", () => {
  const facts = factsOf({ kubernetes: { spec: { ...SPEC, pools: [{ name: 'other' }, FAST] } } });
  const grow = () => ({ storage: { size: '2Gi' } });
  expect(poolPatch(facts, 0, (count) => ({ brokers: count + 1 }))).toMatch(`'{"spec":{"brokers":4}}'`);
  expect(JSON.parse(poolPatch(facts, 101, grow).split("'")[1])).toEqual([
    { op: 'test', path: '/spec/pools/1/name', value: 'fast' },
    { op: 'add', path: '/spec/pools/1/storage', value: { className: 'ssd', size: '2Gi' } },
  ]);
  expect(poolPatch(factsOf(), 101, grow)).toBe('kubectl edit tmc/events');
});

test('the table of brokers has their pools only if there are any', () => {
  const table = (brokers: object) => {
    const facts = factsOf({ brokers });
    return renderBrokers({ brokers: withSurveys(facts.brokers, facts.survey, facts.place) }).join('\n');
  };
  expect(table({})).not.toMatch('POOL');
  expect(table({ 1: { leaving: true, replicas: 0 }, 2: { id: 100 } })).toMatch(
    /POOL.*\n.*\n1 +default .*drained.*\n100 +fast/,
  );
});

test('check tells what an edit would move and delete', () => {
  const claims = [0, 1, 2, 3].map((id) => ({ metadata: { name: `data-events-${id}` } }));
  const stored = { name: 'events', spec: SPEC, Cluster: [{ metadata: { name: 'events' } }], claims };
  const effects = (change: object) =>
    brokerChanges({ ...SPEC, ...change }, stored, factsOf()).differences.map(({ effect }) => effect);
  expect(effects({})).toEqual([]);
  expect(effects({ brokers: 1, pools: [{ ...FAST, brokers: 2 }] })).toEqual([
    'They are spread to events-fast-100 and events-fast-101.',
    '60 are moved off events-1 and events-2.',
    'Removed once they hold nothing: events-1 and events-2.',
    'Kept: data-events-1 and data-events-2.',
  ]);
  expect(effects({ drainedBrokers: [1, 7] })).toEqual(['30 are moved off events-1.', 'The Cluster has no broker 7.']);
  expect(effects({ deletionPolicy: 'Delete' })).toEqual(['Deleted once they hold nothing: data-events-3.']);
  const pools = [FAST, { name: 'large', brokers: 1 }];
  expect(poolDifferences({ ...SPEC, pools }, { ...SPEC, pools: pools.toReversed() })).toEqual([]);
});

test("check counts a pool's brokers, and finds a pool that has another Cluster's name", () => {
  const entry = (kind: string, name: string, spec: object) => ({
    kind,
    name,
    file: 'a.yaml',
    manifest: { lineOf: () => 1 },
    resource: { kind, metadata: { name }, spec },
  });
  const messages = (...entries: object[]) =>
    judgeTogether({ written: entries, entries }, undefined).map(({ message }) => message);
  const moved = (more = {}) => entry('Cluster', 'events', { ...SPEC, brokers: 0, pools: [FAST], ...more });
  const orders = entry('Topic', 'orders', { cluster: 'events', replicas: 3 });
  expect(messages(moved(), orders)).toEqual([]);
  expect(messages(moved({ drainedBrokers: [101] }), orders)).toEqual([expect.stringMatching(/the cluster has 2/)]);
  expect(messages(moved(), entry('Cluster', 'events-fast', SPEC))[0]).toMatch(
    /^spec.pools.*name is "fast": the Cluster events-fast has/,
  );
});

test('an id that no pool can have is a slip, and so is a tiny volume in a pool', () => {
  const slips = (change: object) =>
    describeProblems(slipsOf({ kind: 'Cluster', spec: { ...SPEC, brokers: 0, pools: [FAST], ...change } }));
  expect(slips({ demotedBrokers: [102], config: { 'default.replication.factor': 3 } })).toBe('');
  expect(slips({ drainedBrokers: [1] })).toMatch(/there is no broker 1: status.pools/);
  expect(slips({ pools: [{ ...FAST, storage: { size: '1Mi' } }] })).toMatch(/^spec.pools\[0\].storage.size is "1Mi"/);
});
