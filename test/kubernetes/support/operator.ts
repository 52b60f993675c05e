import { afterAll, afterEach, beforeAll } from 'vitest';
import { killContainer, until } from './bed.ts';
import { installOperator, leadingOperator, operatorNamespace } from './chart.ts';
import { exampleResources } from './examples.ts';
import { Namespace } from './namespace.ts';

/** On a busy machine a broker can go unheard for the default 2 s, and tests would see failovers that they did not cause. */
export const PATIENT = { 'broker.session.timeout.ms': '8s' };

/** A namespace for this test file, with the operator watching it. */
export function useNamespace(name: string): Namespace {
  const namespace = new Namespace(name);
  beforeAll(async () => {
    await installOperator();
    await namespace.create();
  });
  afterEach(async ({ task }) => {
    if (task.result?.state === 'fail') for (const each of [operatorNamespace, namespace]) await each.printState();
  });
  afterAll(() => namespace.delete());
  return namespace;
}

/** From examples/: the Cluster `events` of three brokers, and its Topic `orders`. */
export async function startExample(namespace: Namespace, spec: object = {}): Promise<void> {
  const [events] = exampleResources('minimal.yaml');
  const [orders] = exampleResources('topics.yaml');
  await namespace.apply(orders);
  await namespace.apply({ ...events, spec: { ...events.spec, config: PATIENT, ...spec } });
  await namespace.kubectl('wait', '--for=condition=Ready', '--timeout=110s', 'tmc/events', 'tmt/orders');
}

/** Begins a change, and kills the working operator with SIGKILL once `begin` has seen that it is under way. */
export async function killOperatorAfter(begin: () => Promise<unknown>): Promise<void> {
  await begin();
  // A Pod's status may still name the container that was killed last.
  await until(async () => killContainer(await leadingOperator()));
}

export function cluster(name: string, spec: object = {}): object {
  const whole = { brokers: 1, storage: { size: '1Gi' }, ...spec };
  return { apiVersion: 'tidemark.dev/v1', kind: 'Cluster', metadata: { name }, spec: whole };
}

export function topic(name: string, spec: object = {}): object {
  return { apiVersion: 'tidemark.dev/v1', kind: 'Topic', metadata: { name }, spec: { cluster: 'events', ...spec } };
}
