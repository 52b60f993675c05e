import { afterEach, expect, test, vi } from 'vitest';
import { OPERATOR_METRICS } from '../../../operator/metrics/catalogue.ts';
import { OperatorMetrics } from '../../../operator/metrics/operator-metrics.ts';
import { info } from './fixtures.ts';

const EVENTS = { namespace: 'shop', name: 'events' };

afterEach(() => vi.useRealTimers());

function leader(): OperatorMetrics {
  const metrics = new OperatorMetrics();
  metrics.setLeading(true);
  return metrics;
}

async function values(metrics: OperatorMetrics, pattern: string): Promise<number[]> {
  return [...(await metrics.render()).matchAll(new RegExp(`^tidemark_${pattern}\\S* (.+)$`, 'gm'))].map(([, value]) =>
    Number(value),
  );
}

function reading(...runs: ([incarnation: string, shrinks: number] | undefined)[]) {
  const brokers = runs.map((run, id) => {
    const [incarnation, isrShrinks] = run ?? [];
    return {
      id,
      answered: run !== undefined,
      incarnation,
      isrShrinks,
      isrExpands: 0,
      maxLagRecords: id,
      maxLagSeconds: 0,
    };
  });
  return async () => ({ info: info(2), survey: { brokers } });
}

test('every metric of the catalogue has a series', async () => {
  const metrics = leader();
  await metrics.observeCluster(EVENTS, reading(['a', 0]));
  const pools = [{ name: 'fast', brokers: 3, readyBrokers: 2, replicas: 9 }];
  metrics.observePools(EVENTS, { pools, replicasToDrain: 0, drained: [101] });
  metrics.markUnsettled('Cluster', EVENTS);
  metrics.watchCaches([{ kind: 'Pod', staleMs: undefined, size: 3, lists: { start: 1 } }]);
  for (const name of Object.keys(OPERATOR_METRICS)) expect(await metrics.render()).toMatch(new RegExp(`^${name}`, 'm'));
});

test('churn never falls or counts twice, whether a broker is silent, restarts, or the cluster is unreachable', async () => {
  const metrics = leader();
  const unreachable = () => Promise.reject(new Error('timed out'));
  const totals = [];
  for (const read of [
    reading(['a', 5], ['b', 1]),
    reading(undefined, ['b', 2]),
    unreachable,
    reading(['a', 6], ['b', 2]),
    reading(['c', 7], ['b', 2]),
  ]) {
    await metrics.observeCluster(EVENTS, read);
    totals.push(await values(metrics, 'cluster_isr_shrinks_total'));
  }
  expect(totals).toEqual([[6], [7], [], [8], [15]]);
  await metrics.observeCluster(EVENTS, unreachable);
  expect(await values(metrics, 'cluster_')).toEqual([0]);
});

test.each([
  ['its resource', (metrics) => metrics.forget('Cluster', EVENTS)],
  ['the Lease', (metrics) => metrics.setLeading(false)],
])('a series goes with %s', async (_, lose) => {
  const metrics = leader();
  await metrics.observeCluster(EVENTS, reading(['a', 0]));
  metrics.markUnsettled('Cluster', EVENTS);
  lose(metrics);
  expect(await metrics.render()).not.toContain('events');
});

test('a resource is unsettled since its last progress, and an error is no progress', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const metrics = leader();
  const seconds = [];
  for (const progress of [{ left: 2 }, { left: 2 }, undefined, { left: 1 }]) {
    metrics.markUnsettled('Topic', EVENTS, progress);
    vi.advanceTimersByTime(10_000);
    seconds.push(...(await values(metrics, 'operator_unsettled')));
  }
  expect(seconds).toEqual([10, 20, 30, 10]);
  metrics.markSettled('Topic', EVENTS);
  expect(await values(metrics, 'operator_unsettled')).toEqual([]);
});
