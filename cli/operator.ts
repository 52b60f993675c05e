import { type OperatorOptions, runOperator } from '../operator/main.ts';
import { whenAskedToStop } from './signals.ts';

export async function operator(options: OperatorOptions & { imagePullSecret?: string[] }): Promise<void> {
  const askedToStop = whenAskedToStop();
  const running = await runOperator({ ...options, imagePullSecrets: options.imagePullSecret });
  await askedToStop;
  await running.stop();
  process.exit(0);
}
