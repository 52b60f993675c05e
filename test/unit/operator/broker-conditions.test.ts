import { expect, test } from 'vitest';
import { brokerConditions } from '../../../operator/cluster/broker-conditions.ts';
import { changedStatus, noticesOf } from '../../../operator/runtime/status.ts';
import { MAP } from './desired.ts';

const SLOW = {
  reason: 'slow_link',
  evidence: 'Leaders waited 200ms for it.',
  sinceMs: 0,
  holdMs: 20_000,
  healthyMs: 0,
};
const NO_ROOM = { reason: 'no_room', message: 'No volume has room.' };

/** Reconciles one Cluster again and again. Each look gives its Events, or undefined if it wrote nothing. */
function watcher() {
  const cluster = { metadata: { name: 'events', generation: 1 }, status: undefined };
  const look = (brokers?: Record<number, object>) => {
    const view = {
      serving: brokers !== undefined,
      brokers: [0, 1, 2].map((id) => ({ id, replicas: 9, ...brokers?.[id] })),
    };
    const report = { conditions: brokerConditions(cluster, MAP, view) };
    const [status, notices] = [changedStatus(cluster, report, new Date()), noticesOf(cluster, report)];
    cluster.status = status ?? cluster.status;
    return status && notices.map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
  };
  expect(look({})).toEqual([]);
  return look;
}

test('each probation and its end is one Event, and nothing is written in between', () => {
  const look = watcher();
  expect(look({ 1: { probation: SLOW } })).toEqual([
    'Warning OnProbation: events-1 has been on probation for a slow or lossy link since 1970-01-01 00:00:00 UTC. ' +
      'Leaders waited 200ms for it. It returns by itself once it has been healthy for 20s. ' +
      '"kubectl tidemark doctor" gives the remedy.',
  ]);
  expect(look({ 1: { probation: { ...SLOW, healthyMs: 5000 } } })).toBeUndefined();
  expect(look(undefined)).toBeUndefined();
  expect(look({ 2: { probation: SLOW } })).toEqual([expect.stringMatching(/^Warning OnProbation: events-2 /)]);
  expect(look({})).toEqual(['Normal Responsive: No broker is on probation.']);
  expect(look({})).toBeUndefined();
});

test('a broker that stays down is told of at each stage, and not as its replicas move', () => {
  const look = watcher();
  const down = (state: object, replicas = 9) => look({ 2: { replicas, down: { overdue: true, moving: 0, ...state } } });
  expect(down({ overdue: false, obstacle: NO_ROOM })).toBeUndefined();
  expect(down({ obstacle: NO_ROOM })).toEqual([
    expect.stringMatching(/^Warning CannotRebuild: events-2 .* No volume has room\.$/),
  ]);
  expect(down({ moving: 4 })).toEqual([expect.stringMatching(/^Warning Rebuilding: events-2 /)]);
  expect(down({ moving: 2 }, 5)).toBeUndefined();
  expect(down({}, 0)).toEqual([expect.stringMatching(/^Normal Rebuilt: events-2 /)]);
});

test('a volume that is filling is told of, and not each percent of it', () => {
  const look = watcher();
  expect(look({ 0: { filling: { usedPercent: 86, moving: 2 } } })).toEqual([
    expect.stringMatching(/^Warning Shedding: .*events-0/),
  ]);
  expect(look({ 0: { filling: { usedPercent: 87, moving: 1 } } })).toBeUndefined();
  expect(look({ 0: { filling: { usedPercent: 88, moving: 0, obstacle: NO_ROOM } } })).toEqual([
    expect.stringMatching(/^Warning CannotShed: .* No volume has room\. Raise spec\.storage\.size\.$/),
  ]);
  expect(look({})).toEqual([expect.stringMatching(/^Normal HasRoom/)]);
});
