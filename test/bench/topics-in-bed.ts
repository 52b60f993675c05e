// Applies 1,000 Topics at once to a cluster of three brokers, and prints its figures as one line of JSON.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { run, until } from '../kubernetes/support/bed.ts';
import { installOperator, leadingOperator, operatorNamespace } from '../kubernetes/support/chart.ts';
import { Namespace } from '../kubernetes/support/namespace.ts';

const TOPICS = 1000;
const TIMEOUT_MS = 600_000;

function resource(kind: string, name: string, spec: object): object {
  return { apiVersion: 'tidemark.dev/v1', kind, metadata: { name }, spec };
}

const namespace = new Namespace('bench');
await installOperator();
await namespace.create();
await namespace.apply(resource('Cluster', 'events', { brokers: 3, storage: { size: '10Gi' } }));
await namespace.condition('tmc/events', 'Running');

// A watch, because listing a thousand objects again and again would take the cores from what is measured.
const columns = 'jsonpath={.metadata.name} {.status.conditions[?(@.type=="Ready")].status}{"\\n"}';
const watch = spawn('kubectl', ['-n', namespace.name, 'get', 'topics', '--watch', '-o', columns]);
const ready = new Set<string>();
createInterface(watch.stdout).on('line', (line) => {
  const [name, status] = line.split(' ');
  if (status === 'True') ready.add(name);
  else ready.delete(name);
});

try {
  const spec = { cluster: 'events', partitions: 3, replicas: 3, config: { 'retention.ms': '7d' } };
  const items = Array.from({ length: TOPICS }, (_, index) => resource('Topic', `topic-${index}`, spec));
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const startMs = performance.now();
  await run('kubectl', ['-n', namespace.name, 'apply', '-f', '-'], { input, timeoutMs: TIMEOUT_MS });
  const appliedMs = performance.now() - startMs;
  await until(() => ready.size === TOPICS, TIMEOUT_MS);
  const readyMs = performance.now() - startMs;

  const { metadata } = await leadingOperator();
  const status = await operatorNamespace.kubectl('exec', metadata.name, '--', 'cat', '/proc/1/status');
  const figures = [
    ['`kubectl apply` returns', 's', appliedMs / 1000],
    ['all are Ready', 's', readyMs / 1000],
    ["the operator's peak memory", 'MB', (Number(/^VmHWM:\s+(\d+) kB/m.exec(status)?.[1]) * 1024) / 1e6],
  ];
  console.log(JSON.stringify(figures));
} finally {
  watch.kill();
}
