import { expect, test } from 'vitest';
import { type ClusterHealth, healthFields, readiness } from '../../../operator/cluster/health.ts';
import { changedStatus, met, noticesOf, notReady, type Report, underway } from '../../../operator/runtime/status.ts';
import { MAP } from './desired.ts';
import { info, notServing, pod, serving } from './fixtures.ts';

const HEALTHY: ClusterHealth = { map: MAP, needed: [0, 1], pods: [pod(0), pod(1)], view: serving(info(2)) };
const UNSCHEDULED = {
  ...pod(1),
  status: { conditions: [{ type: 'PodScheduled', status: 'False', message: 'no volume' }] },
};
const UNREGISTERED = notServing(
  info(2, { servedBy: { id: 0, registered: false, ready: false, reason: 'no controller' } }),
);

test('a Cluster is Ready even while replicas catch up, and counts them', () => {
  const health = { ...HEALTHY, view: serving(info(2, { partitions: { underReplicated: 2, offline: 0 } })) };
  expect(readiness(health, []).holds).toBe(true);
  expect(healthFields(health)).toMatchObject({ readyBrokers: 2, controller: 'events-1', underReplicatedPartitions: 2 });
});

test.each<[string, string, Partial<ClusterHealth>]>([
  ['BrokersNotReady', 'events-1 (not created)', { pods: [pod(0)] }],
  ['BrokersNotReady', 'events-1 (not scheduled: no volume)', { pods: [pod(0), UNSCHEDULED] }],
  ['BrokersNotReady', 'events-0 says: no controller', { pods: [pod(0, 'unready')], view: UNREGISTERED }],
  ['BrokersNotReady', 'events-4 (not created) and 995 more', { pods: [], needed: [...Array(1000).keys()] }],
  ['BrokersNotReady', 'hears 1 of 2', { view: serving(info(1)) }],
  ['Unreachable', 'timed out', { view: notServing() }],
  ['PartitionsOffline', 'leader: 3', { view: serving(info(2, { partitions: { offline: 3 } })) }],
])('%s says "%s"', (reason, text, change) => {
  expect(readiness({ ...HEALTHY, ...change }, [])).toMatchObject({
    holds: false,
    reason,
    message: expect.stringContaining(text),
  });
});

test('while no broker has current metadata, only the cluster id is kept, and the time is noted', () => {
  const last = { clusterId: 'id', underReplicatedPartitions: 0 };
  expect(healthFields({ ...HEALTHY, view: UNREGISTERED }, last, new Date('2001'))).toEqual({
    brokers: 2,
    readyBrokers: 2,
    clusterId: 'id',
    underReplicatedSince: '2001-01-01T00:00:00Z',
  });
});

test('the time since which replicas are out of sync stands until all are in sync', () => {
  const last = { underReplicatedSince: '2001-01-01T00:00:00Z' };
  const lagging = serving(info(2, { partitions: { underReplicated: 2 } }));
  expect(healthFields({ ...HEALTHY, view: lagging }, last)).toMatchObject(last);
  expect(healthFields(HEALTHY, last).underReplicatedSince).toBeUndefined();
});

test('Ready tells a fault before a roll, and a missing Pod before any other change', () => {
  const [rolling, draining, refused] = [underway('Rolling', ''), underway('Draining', ''), notReady('Refused', '')];
  const short = { ...HEALTHY, pods: [pod(0)] };
  const verdicts = [
    readiness(short, [rolling, refused]),
    readiness(short, [rolling]),
    readiness(short, [draining]),
    readiness(HEALTHY, [draining]),
  ];
  expect(verdicts.map(({ reason }) => reason)).toEqual(['Refused', 'Rolling', 'BrokersNotReady', 'Draining']);
});

test('each new reason is one Event', () => {
  const object = { status: { conditions: ['Ready', 'UpToDate'].map((type) => ({ type, reason: 'Fine' })) } };
  const [rolling, Sized] = [underway('Rolling', 'a'), met('Sized', 'b')];
  expect(noticesOf(object, { conditions: { Ready: rolling, UpToDate: rolling, Sized } })).toEqual([
    { type: 'Normal', reason: 'Rolling', message: 'a' },
  ]);
  expect(noticesOf(object, { conditions: { Ready: met('Fine', 'c') } })).toEqual([]);
  expect(noticesOf({}, { conditions: { Ready: notReady('Wrong', 'd') } })).toMatchObject([{ type: 'Warning' }]);
});

test('a status is written only if it differs, and a condition keeps its date until it flips', () => {
  const write = (status: object | undefined, generation: number, next: Report, year: number): object | undefined =>
    changedStatus({ metadata: { name: 'a', namespace: 'b', uid: 'c', generation }, status }, next, new Date(`${year}`));
  const waiting = { conditions: { Ready: notReady('Waiting', 'one') }, fields: { controller: undefined } };
  const first = write(undefined, 1, waiting, 2001);
  expect(write(first, 1, waiting, 2002)).toBeUndefined();
  expect(write(first, 2, { conditions: { Ready: notReady('Waiting', 'two') } }, 2002)).toMatchObject({
    observedGeneration: 2,
    conditions: [
      { type: 'Ready', message: 'two', observedGeneration: 2, lastTransitionTime: '2001-01-01T00:00:00Z' },
      { type: 'Reconciling', status: 'True', message: 'two', lastTransitionTime: '2001-01-01T00:00:00Z' },
    ],
  });
  expect(write(first, 1, { conditions: { Ready: met('Running', '') } }, 2002)).toMatchObject({
    conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: '2002-01-01T00:00:00Z' }],
  });
});
