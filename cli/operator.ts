import type { OperatorOptions } from '../operator/main.ts';
import { requireNodeForKubernetes } from './terminal/node-version.ts';
import { whenAskedToStop } from './terminal/signals.ts';

export async function operator(options: OperatorOptions & { imagePullSecret?: string[] }): Promise<void> {
  requireNodeForKubernetes('The operator');
  const { runOperator } = await import('../operator/main.ts');
  const askedToStop = whenAskedToStop();
  const running = await runOperator({ ...options, imagePullSecrets: options.imagePullSecret });
  await askedToStop;
  await running.stop();
  process.exit(0);
}
