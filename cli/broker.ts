import { ADVERTISE_VARIABLE, readVariable } from '../broker/process/environment.ts';
import { advertising, givenSettings } from '../broker/process/given-settings.ts';
import { keptFromLastStart, keptSettingsFile, recordKeptSettings } from '../broker/process/kept-settings.ts';
import { LATER, receiveAddress } from '../broker/process/late-address.ts';
import { readPodNames } from '../broker/process/pod-names.ts';
import { type RunningBroker, runBroker } from '../broker/process/run-broker.ts';
import { type BrokerConfig, parseBrokerConfig } from '../broker/settings/broker-config.ts';
import { explainKept, valuesOf } from '../broker/settings/keeps-less.ts';
import type { ConfigValues } from '../broker/settings/setting.ts';
import { whenAskedToStop } from './terminal/signals.ts';

export async function broker(options: { config?: string; set?: string[] }): Promise<void> {
  const askedToStop = whenAskedToStop();
  const values = withPodsFacts(
    givenSettings({ file: options.config, env: process.env, flags: options.set }),
    options.config,
  );
  const address = readVariable(process.env, ADVERTISE_VARIABLE);
  const running =
    address === LATER
      ? await runOnceAdvertised(values, askedToStop)
      : await start(address ? advertising(values, address, ADVERTISE_VARIABLE) : values);
  await askedToStop;
  await running?.stop();
  process.exit(0);
}

/** The operator gives these in a variable and a file rather than as settings, which an older image would refuse. */
function withPodsFacts(values: ConfigValues, configFile: string | undefined): ConfigValues {
  if (values['store.type'] !== 'kubernetes') return values;
  const node = readVariable(process.env, 'NODE_NAME');
  const pods = configFile === undefined ? undefined : readPodNames(configFile);
  const ids = pods && Object.keys(pods).join(',');
  return { ...(node && { 'broker.node.name': node }), ...(ids && { 'cluster.broker.ids': ids }), ...values };
}

/** Undefined if it is asked to stop first. */
async function runOnceAdvertised(values: ConfigValues, askedToStop: Promise<void>): Promise<RunningBroker | undefined> {
  // Settings that no address can mend should fail now.
  configOf(advertising(values, 'localhost:0', ADVERTISE_VARIABLE));
  const told = await Promise.race([askedToStop, receiveAddress(() => console.error('waiting for tidemark-advertise'))]);
  if (!told) return undefined;
  try {
    const running = await start(advertising(values, told.address, 'the address'));
    void running.untilReady().then(told.confirm);
    return running;
  } catch (error) {
    await told.refuse((error as Error).message);
    throw error;
  }
}

async function start(values: ConfigValues): Promise<RunningBroker> {
  const kept = keptFromLastStart(keptSettingsFile(configOf(values)), values);
  for (const setting of kept) console.error(`${setting.key} is missing: ${explainKept(setting)}.`);
  const config = configOf({ ...values, ...valuesOf(kept) });
  const running = await runBroker(config);
  // Only once the volume has proved to be this broker's.
  await recordKeptSettings(config);
  // A supervisor that asked for a free port has no other way to learn it. If it is gone, this broker is about to stop.
  process.send?.({ adminPort: running.adminPort }, undefined, {}, () => undefined);
  return running;
}

function configOf(values: ConfigValues): BrokerConfig {
  const config = parseBrokerConfig(values);
  if (!config.ok) throw new Error(config.message);
  return config.value;
}
