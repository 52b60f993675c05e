import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mayStop, whyAwaited } from '../../../broker/metadata/may-stop.ts';
import { Decisions } from './harness.ts';

test('while a replica catches up, the others may not stop, it is unready, and the answer names the partition', () => {
  const cluster = Decisions.withTopic();
  expect(mayStop(cluster.image, 0)).toEqual({ mayStop: true });
  cluster.restart(2, 'clean');
  expect(mayStop(cluster.image, 0)).toEqual({
    mayStop: false,
    reason: 't-0 has 2 replicas in sync and min ISR 2, and waits for broker 2',
  });
  expect([2, 3].map((id) => mayStop(cluster.image, id).mayStop)).toEqual([true, true]);
  expect([0, 1, 2, 3].filter((id) => whyAwaited(cluster.image, id))).toEqual([2]);
  cluster.add(2);
  expect([mayStop(cluster.image, 0).mayStop, whyAwaited(cluster.image, 2)]).toEqual([true, undefined]);
});

test('a partition that can never spare a replica warns, and blocks only while it lacks one', () => {
  const cluster = Decisions.withTopic({ 'min.insync.replicas': '3' });
  expect(mayStop(cluster.image, 0)).toEqual({ mayStop: true, warning: expect.stringContaining('t-0') });
  cluster.restart(2, 'clean');
  expect(mayStop(cluster.image, 0).mayStop).toBe(false);
});

test('a replica that is being moved in holds up nothing', () => {
  const cluster = Decisions.withTopic();
  cluster.ask('reassignPartitions', { ...cluster.id, replicas: [0, 1, 3] });
  expect([mayStop(cluster.image, 0).mayStop, whyAwaited(cluster.image, 3)]).toEqual([true, undefined]);
});

test('a budget of one unready Pod refuses whoever may not stop, and one broker is always ready', () => {
  const brokers = [0, 1, 2, 3];
  const partition = fc.record({
    replicas: fc.shuffledSubarray(brokers, { minLength: 1 }),
    inSync: fc.integer({ min: 1, max: 4 }),
    minIsr: fc.integer({ min: 1, max: 3 }),
  });
  let refusals = 0;
  fc.assert(
    fc.property(fc.array(partition, { maxLength: 6 }), (partitions) => {
      const cluster = new Decisions();
      for (const [index, { replicas, inSync, minIsr }] of partitions.entries()) {
        const config = { 'min.insync.replicas': String(minIsr) };
        cluster.ask('createTopics', { name: `t${index}`, assignment: [replicas], config });
        const { id: topicId, partitions: states } = [...cluster.image.topics.values()][index];
        const state = { ...states[0], isr: replicas.slice(0, inSync) };
        cluster.commit((commit) => commit.imageBuilder.setPartition({ topicId, partition: 0 }, state));
      }
      const unready = brokers.filter((id) => whyAwaited(cluster.image, id));
      expect(unready.length).toBeLessThan(brokers.length);
      for (const id of brokers.filter((each) => !mayStop(cluster.image, each).mayStop)) {
        expect(unready.filter((other) => other !== id)).not.toEqual([]);
        refusals++;
      }
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(refusals).toBeGreaterThan(100);
});
