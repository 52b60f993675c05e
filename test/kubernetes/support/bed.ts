import { spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { eventually } from '../../support/eventually.ts';
import { type Finished, finished } from '../../support/finished.ts';

const TESTBED = fileURLToPath(new URL('../testbed/testbed.sh', import.meta.url));
const PLUGIN = fileURLToPath(new URL('../../../dist/cli/kubectl.js', import.meta.url));
const POLL_MS = 200;

/** Outside the bed, kubectl would act on whatever cluster the developer's kubeconfig names. */
function bedDirectory(): string {
  const directory = process.env.TESTBED_INSIDE;
  if (!directory) throw new Error('These tests run inside the test bed: npm run test:kubernetes');
  return directory;
}

export function run(program: string, args: string[], options?: Parameters<typeof finished>[1]): Promise<Finished> {
  bedDirectory();
  return finished(spawn(program, args), options);
}

/** `kubectl tidemark`, as built. */
export function kubectlPlugin(namespace: string, words: string, input = ''): Promise<Finished> {
  return run(process.execPath, [PLUGIN, '-n', namespace, ...words.split(' ')], { input, mayFail: true });
}

export function testbed(...args: string[]): Promise<Finished> {
  return run(TESTBED, args);
}

/** The bed's commands take `2` for `node2`. */
export function nodeNumber(node: string): string {
  return node.replace('node', '');
}

/** Runs containerd's own client on a node. */
export async function ctr(node: string, ...args: string[]): Promise<void> {
  await testbed('node-run', nodeNumber(node), 'ctr', '-n', 'k8s.io', ...args);
}

/** Of the broker or the operator, among whatever else the Pod has. */
export function ownStatus({ status }: V1Pod): V1ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === 'broker' || name === 'operator');
}

export function killContainer(pod: V1Pod, signal = 'SIGKILL'): Promise<void> {
  const container = String(ownStatus(pod)?.containerID).replace('containerd://', '');
  return ctr(String(pod.spec?.nodeName), 'tasks', 'kill', '--signal', signal, container);
}

/** As `eventually`, at the pace of Kubernetes. */
export function until<Value>(check: () => Value | Promise<Value>, timeoutMs = 180_000): Promise<Value> {
  let attempts = 0;
  return eventually(async () => {
    if (attempts++ > 0) await sleep(POLL_MS);
    const value = await check();
    if (value === false) throw new Error(`this never held: ${check}`);
    return value;
  }, timeoutMs);
}

export interface AuditEvent {
  readonly verb: string;
  readonly user: { readonly username: string };
  readonly objectRef?: {
    readonly resource: string;
    readonly namespace?: string;
    readonly name?: string;
    readonly subresource?: string;
  };
  readonly responseStatus?: { readonly code: number };
  readonly stageTimestamp: string;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Every call that the operator and the brokers have made to the API server, in order. */
export async function auditLog(): Promise<AuditEvent[]> {
  const lines = (await readFile(`${bedDirectory()}/log/audit.log`, 'utf8')).split('\n');
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
