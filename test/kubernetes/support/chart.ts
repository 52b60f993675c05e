import { fileURLToPath } from 'node:url';
import type { V1Lease, V1Pod } from '@kubernetes/client-node';
import { ownStatus, run, until } from './bed.ts';
import { Namespace } from './namespace.ts';

export const CHART = fileURLToPath(new URL('../../../charts/tidemark', import.meta.url));
export const OPERATOR_USER = 'system:serviceaccount:tidemark:tidemark-operator';
export const operatorNamespace = new Namespace('tidemark');

const RELEASE = ['tidemark', '--namespace', operatorNamespace.name];

export async function helm(
  verb: 'install' | 'upgrade',
  { chart = CHART, tag = 'dev', values = {} } = {},
): Promise<void> {
  const image = ['--set', 'image.repository=localhost/tidemark', '--set', `image.tag=${tag}`];
  await run('helm', [verb, ...RELEASE, chart, ...image, '--values', '-', '--wait'], {
    input: JSON.stringify(values),
    timeoutMs: 300_000,
  });
}

/** Installs the chart, unless an earlier test file has. */
export async function installOperator(): Promise<void> {
  if ((await run('helm', ['status', ...RELEASE], { mayFail: true })).status === 0) return;
  await operatorNamespace.create();
  await helm('install');
}

export async function uninstallOperator(): Promise<void> {
  await run('helm', ['uninstall', ...RELEASE, '--wait']);
}

/** The Pod of the replica that works. */
export function leadingOperator(): Promise<V1Pod & { metadata: { name: string } }> {
  return until(async () => {
    const { spec } = await operatorNamespace.get<V1Lease>('lease/tidemark-operator');
    const pod = await operatorNamespace.get<V1Pod>(`pod/${spec?.holderIdentity}`);
    const isRunning = ownStatus(pod)?.state?.running && !pod.metadata.deletionTimestamp;
    if (!isRunning) throw new Error(`${pod.metadata.name} holds the Lease, but does not run`);
    return pod;
  });
}

export async function operatorMetrics(pod: V1Pod): Promise<string> {
  return (await fetch(`http://${pod.status?.podIP}:9644/metrics`, { signal: AbortSignal.timeout(5000) })).text();
}
