import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { run } from './bed.ts';
import { Namespace } from './namespace.ts';

const CHART = fileURLToPath(new URL('../../../charts/tidemark', import.meta.url));

export const operatorNamespace = new Namespace('tidemark');
export const OPERATOR_USER = 'system:serviceaccount:tidemark:tidemark-operator';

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

/** Installs the chart, unless an earlier test file has. */
async function installOperator(): Promise<void> {
  const release = ['tidemark', '--namespace', operatorNamespace.name];
  if ((await run('helm', ['status', ...release], { mayFail: true })).status === 0) return;
  await operatorNamespace.create();
  const image = ['--set', 'image.repository=localhost/tidemark', '--set', 'image.tag=dev'];
  await run('helm', ['install', ...release, CHART, ...image, '--wait']);
}

export function cluster(name: string, spec: object = {}): object {
  const whole = { brokers: 1, storage: { size: '1Gi' }, ...spec };
  return { apiVersion: 'tidemark.dev/v1', kind: 'Cluster', metadata: { name }, spec: whole };
}

export function topic(name: string, spec: object = {}): object {
  return { apiVersion: 'tidemark.dev/v1', kind: 'Topic', metadata: { name }, spec: { cluster: 'events', ...spec } };
}
