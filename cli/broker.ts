import { parseBrokerConfig } from '../broker/metadata/broker-config.ts';
import { parseAssignment, parseProperties } from '../broker/process/properties.ts';
import { runBroker } from '../broker/process/run-broker.ts';
import { whenAskedToStop } from './signals.ts';
import { readText } from './text-file.ts';

export async function broker(options: { config?: string; set?: string[] }): Promise<void> {
  const fromFile = options.config === undefined ? {} : parseProperties(readText(options.config), options.config);
  const fromFlags = Object.fromEntries((options.set ?? []).map((text) => parseAssignment(text, '--set')));
  const config = parseBrokerConfig({ ...fromFile, ...fromFlags });
  if (!config.ok) throw new Error(config.message);
  const askedToStop = whenAskedToStop();
  const running = await runBroker(config.value);
  await askedToStop;
  await running.stop();
  process.exit(0);
}
